"""When each application's releases first appeared."""

from typing import NamedTuple

from django.db.models import Min

from inspector.conversations.storage.findings import HAS_TIME
from inspector.conversations.storage.labels import label_sets
from inspector.conversations.storage.selected import summed_rows
from inspector.engine.calls.call import APP_LABEL
from inspector.engine.reports.selection import Selection
from inspector.projects.models import Project


class Release(NamedTuple):
    hour: int
    of: str  # An `app` label, a client, or nothing.
    version: str

    def __str__(self) -> str:
        return f"{self.of} {self.version}".strip()


def releases(project: Project, selection: Selection) -> list[Release]:
    """In order. Calls without a `release` label go by their client's version. What ran at first is no release."""
    rows = summed_rows(project, selection).filter(HAS_TIME)
    firsts = dict(rows.values_list("labels").annotate(Min("hour")))
    members = label_sets(firsts)
    began: dict[str, int] = {}
    found: dict[tuple[str, str], int | None] = {}
    for pk in sorted(firsts, key=firsts.__getitem__):
        labels, hour = members[pk], firsts[pk]
        app, client = labels.get(APP_LABEL, ""), labels.get("client", "")
        if "release" in labels:
            owner, name = app, (app, labels["release"])
        else:
            owner, name = app or client, (client, labels.get("client_version", ""))
        is_new = hour > began.setdefault(owner, hour)
        found.setdefault(name, hour if is_new and name[1] else None)
    return sorted(Release(hour, *name) for name, hour in found.items() if hour is not None)
