"""What pages show of sources."""

from datetime import timedelta
from typing import Any, NamedTuple

from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db.models import Exists, OuterRef
from django.utils import timezone

from inspector.conversations.models import Deletion, Upload
from inspector.engine.jsondata import key_of
from inspector.jobs.models import worker_alive
from inspector.projects.models import Project
from inspector.sources.activity import Status, status_of, statuses
from inspector.sources.models import Source
from inspector.sources.receiving import JOB, waiting_batches

# A source that was retired on purpose leaves the overview without its calls having to be deleted.
_NEWS_FOR = timedelta(days=30)
_MINUTE = timedelta(minutes=1)


class Row(NamedTuple):
    source: Source
    is_silent: bool
    last_call: str
    is_waiting: bool
    is_being_deleted: bool


def listing(project: Project) -> dict[str, Any]:
    """`seen` changes whenever anything else in it does."""
    waiting = Exists(waiting_batches(project).filter(source=OuterRef("pk")))
    deleting = Exists(Deletion.objects.filter(upload=OuterRef("pk"), job__ended_at=None))
    sources = project.sources.select_related("upload").annotate(waiting=waiting, deleting=deleting)
    rows = [Row(one, status_of(one).is_silent, _last_call(one), one.waiting, one.deleting) for one in sources]
    rows.sort(key=lambda row: (not row.is_silent, row.source.upload.name.casefold(), row.source.pk))
    any_wait = any(row.is_waiting for row in rows)
    trouble = {
        "no_worker": any_wait and not worker_alive("recorder"),
        "failure": any_wait and project.jobs.filter(kind=JOB).order_by("pk").values_list("error", flat=True).last(),
    }
    counts = [(source.pk, source.dropped, *_counts(source.upload), *rest) for source, *rest in rows]
    return trouble | {"project": project, "rows": rows, "seen": str(key_of([trouble, counts]))}


def _counts(upload: Upload) -> tuple[object, ...]:
    return upload.calls_read, upload.deleted, upload.skipped_count, upload.files, upload.unread


def _last_call(source: Source) -> str:
    if not source.last_call:
        return ""
    return "just now" if timezone.now() - source.last_call < _MINUTE else str(naturaltime(source.last_call))


def lately_silent(project: Project) -> list[Status]:
    since = timezone.now() - _NEWS_FOR
    return [one for one in statuses(project) if one.is_silent and one.last_call and one.last_call > since]
