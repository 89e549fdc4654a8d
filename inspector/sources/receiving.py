"""Keep a batch safe until a worker stores it. It is not masked yet, so it is encrypted as an upload is."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, QuerySet, Sum

from inspector.conversations.models import Deletion, Upload
from inspector.engine.calls.readable import one_line
from inspector.engine.jsondata import digest, dumps
from inspector.formats.masking import mask_label
from inspector.jobs.locks import exclusive
from inspector.projects.models import Project
from inspector.projects.sealing import pack
from inspector.recorder.tasks import ask_for_storing
from inspector.sources import limits
from inspector.sources.limits import Refused
from inspector.sources.models import Batch, Source

JOB = "receive"
UNNAMED = "Unnamed"
TOO_MANY = f"a project may have {limits.SOURCES} sources. Use the name of one that it has, or delete one on Add logs."
_LONGEST_NAME = 200


class Share(NamedTuple):
    """One source's part of a request."""

    name: str
    items: int
    data: bytes


def waiting_batches(project: Project) -> QuerySet[Batch]:
    return Batch.objects.filter(source__project=project, size__gt=0)


def receive(project: Project, origin: str, shares: Sequence[Share], batch_id: str = "", dropped: int = 0) -> int:
    """Keep all of them or none, but for the items of sources past the limit, whose number it returns."""
    if not shares:
        return 0
    if waiting_batches(project).aggregate(size=Sum("size", default=0))["size"] >= limits.WAITING_BYTES:
        raise Refused(429, "too many calls of this project wait to be stored. Is a worker running?")
    sources = _sources_named(project, origin, [share.name for share in shares])
    if Deletion.objects.filter(upload__in=[source.pk for source in sources.values()], job__ended_at=None).exists():
        raise Refused(503, "this source is being deleted. Afterwards it begins anew.")
    batches = [_batch(sources[share.name], share, batch_id) for share in shares if share.name in sources]
    with transaction.atomic():
        Batch.objects.bulk_create(batches, batch_size=1, ignore_conflicts=True)
        if batches and dropped:
            _count_dropped(batches[0], dropped)
        if batches:
            ask_for_storing(project, JOB)
    return sum(share.items for share in shares if share.name not in sources)


def _batch(source: Source, share: Share, batch_id: str) -> Batch:
    key = digest(dumps(batch_id) + digest(share.data)).hex()
    return Batch(source=source, key=key, size=len(share.data), packed=pack(share.data))


def _count_dropped(batch: Batch, dropped: int) -> None:
    """A retry tells the same calls again, and perhaps more."""
    row = Batch.objects.filter(source=batch.source, key=batch.key)
    told = row.select_for_update().values_list("dropped", flat=True).first() or 0
    if dropped > told:
        row.update(dropped=dropped)
        Source.objects.filter(pk=batch.source_id).update(dropped=F("dropped") + dropped - told)


def _sources_named(project: Project, origin: str, names: Iterable[str]) -> dict[str, Source]:
    shown = {name: one_line(mask_label(name), _LONGEST_NAME) or UNNAMED for name in names}
    keys = {name: digest(dumps([origin, shown[name]])).hex() for name in shown}

    def stored() -> dict[str, Source]:
        rows = project.sources.only("key", "project")
        return {source.key: source for source in (rows.filter(key__in=keys.values()) if len(keys) == 1 else rows)}

    if not (known := stored()).keys() >= set(keys.values()):
        with exclusive(f"new-source-{project.pk}"), transaction.atomic():
            known, room = stored(), limits.SOURCES - project.sources.count()
            for name, key in keys.items():
                if key not in known and room > 0:
                    upload = project.uploads.create(origin=Upload.Origin(origin), name=shown[name])
                    known[key], room = project.sources.create(upload=upload, key=key), room - 1
    return {name: known[key] for name, key in keys.items() if key in known}
