"""The totals of a project's selected calls."""

from collections.abc import Container, Iterable
from typing import Any

from django.db.models import Q, Sum

from inspector.conversations.charts.time_axis import moment
from inspector.conversations.models import GroupSums, from_nano
from inspector.conversations.storage.findings import time_span
from inspector.conversations.storage.selected import summed_rows
from inspector.conversations.storage.store import Store
from inspector.engine.regressions.regression import Regression
from inspector.engine.reports.finding_keys import finding_id
from inspector.engine.reports.selection import EVERYTHING, Selection
from inspector.projects.models import Project

_SHOWN = (
    *("calls", "errors", "priced", "unpriced", "estimated", "uncached", "read", "written"),
    *("cost_nano", "avoidable_nano", "hour_offset_nano"),
)


def totals(project: Project, selection: Selection = EVERYTHING) -> dict[str, Any]:
    """From hourly sums, which also hold calls that have expired."""
    found = summed_rows(project, selection).aggregate(*[Sum(name) for name in _SHOWN])
    sums = {name: int(found[f"{name}__sum"] or 0) for name in _SHOWN}
    span = time_span(Store(project), selection)
    return sums | {
        "prompt": sums["uncached"] + sums["read"] + sums["written"],
        "cost": from_nano(sums["cost_nano"]) if sums["priced"] else None,
        "avoidable": from_nano(max(0, sums["avoidable_nano"] - sums["hour_offset_nano"])) if sums["priced"] else None,
        "first": span and moment(span[0]),
        "last": span and moment(span[1]),
    }


def kept(project: Project) -> dict[str, int]:
    """How many calls and conversations can be browsed, and how many of the latter are the demo's."""
    found = GroupSums.objects.filter(project=project, finding="").aggregate(
        demos=Sum("conversations", filter=Q(synthetic=True), default=0),
        conversations=Sum("conversations", default=0),
        calls=Sum("calls", default=0),
    )
    return {name: int(value) for name, value in found.items()}


def headlines(regressions: Iterable[Regression], accepted: Container[str]) -> list[tuple[Regression, str]]:
    """Each with its finding's id. Those that go on come first, the dearest leading, and then the latest to end."""

    def order(one: Regression) -> tuple[bool, float]:
        return (True, -one.ended.timestamp()) if one.ended else (False, -float(one.monthly or 0))

    return [(one, finding_id(one.finding)) for one in sorted(regressions, key=order) if one.finding not in accepted]
