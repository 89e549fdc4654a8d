"""When each source had calls, and which have fallen silent."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone
from pyroaring import BitMap

from inspector.conversations.models import Upload
from inspector.engine.calls.call import Call
from inspector.projects.models import Project
from inspector.sources import rhythm
from inspector.sources.models import Source


class Status(NamedTuple):
    id: int  # Also that of its upload.
    name: str  # Chosen by the sender, and never taken from a prompt.
    kind: str
    last_call: datetime | None
    is_silent: bool


def statuses(project: Project, now: datetime | None = None) -> list[Status]:
    sources = project.sources.select_related("upload").defer("upload__skipped", "upload__files", "upload__unread")
    return [status_of(source, now) for source in sources.order_by("upload__name", "pk")]


def status_of(source: Source, now: datetime | None = None) -> Status:
    now, last = now or timezone.now(), source.last_call
    is_silent = last is not None and now - last > rhythm.SLOT and rhythm.is_silent(list(_active_slots(source)), now)
    return Status(source.pk, source.upload.name, source.kind, last, is_silent)


def note_calls(upload: Upload, calls: Sequence[Call], **signal: Any) -> None:
    """It goes by the calls' own times, so a backlog teaches the rhythm too. Retention leaves this note alone."""
    if not (calls and (upload.watch_key or upload.origin not in (Upload.Origin.FILES, Upload.Origin.DEMO))):
        return
    source, _ = Source.objects.get_or_create(upload=upload, defaults={"project": upload.project, "key": upload.pk})
    now = timezone.now()
    times = [min(call.started or now, now) for call in calls]  # A clock that runs ahead must not hide a silence.
    slots = _active_slots(source) | BitMap(map(rhythm.slot_of, times))
    slots.remove_range(0, max(0, slots.max() - rhythm.KEPT_SLOTS))
    slots.run_optimize()
    source.last_call, source.active_slots = max(*times, source.last_call or times[0]), slots.serialize()
    source.save(update_fields=["last_call", "active_slots"])


def _active_slots(source: Source) -> BitMap:
    return BitMap.deserialize(bytes(source.active_slots)) if source.active_slots else BitMap()
