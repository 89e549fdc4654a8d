"""Turn the batches that wait in the database into stored calls."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from inspector.conversations.ingest.analysing import Analyser
from inspector.conversations.ingest.importing import LINES_REPORTED
from inspector.conversations.ingest.intake import in_batches
from inspector.conversations.ingest.saving import CallWriter
from inspector.conversations.models import Upload
from inspector.conversations.storage.order import Timeline
from inspector.conversations.storage.write_lock import WriteLock
from inspector.engine.calls.call import Call, Loss
from inspector.engine.jsondata import printable
from inspector.formats import reader
from inspector.formats.reader import Skipped
from inspector.projects.models import Project
from inspector.projects.sealing import SealError, unpack
from inspector.recorder import spool
from inspector.recorder.storing import DAYS_FOR_THE_RIGHT_KEY, Report
from inspector.sources import limits, lines
from inspector.sources.growing import GrowingWriter
from inspector.sources.models import Batch, Parts
from inspector.sources.otlp import joining
from inspector.sources.receiving import waiting_batches

_BATCHES_A_ROUND = 400
# A call that joins another log's record of it may take that one's earlier start.
_EARLIER_START = timedelta(minutes=15)


def store_waiting(project: Project, report: Report) -> None:
    """Raises `SealError` if batches wait for another secret key."""
    waiting, lock = waiting_batches(project).order_by("pk"), WriteLock(project)
    reached, newest, wrong_key = 0, waiting.values_list("pk", flat=True).last() or 0, None
    while reached < newest:
        report(0, 0, "Storing")
        with lock.held():  # Chosen only now, so that what came while an import had the lock does not wait for it again.
            sizes = waiting.filter(pk__gt=reached).values_list("pk", "size")[:_BATCHES_A_ROUND]
            ids = next(spool.in_batches(sizes, _BATCHES_A_ROUND), [newest])
            wrong_key, reached = _Round(lock).store(waiting.filter(pk__in=ids)) or wrong_key, ids[-1]
    for rows in outdated():
        rows.filter(source__project=project).delete()
    if wrong_key:
        raise wrong_key


def outdated() -> tuple[QuerySet[Batch], QuerySet[Parts]]:
    cutoff = timezone.now() - limits.REMEMBERED_FOR
    return Batch.objects.filter(size=0, received_at__lt=cutoff), Parts.objects.filter(kept_at__lt=cutoff)


class _Round:
    """Several sources' calls interleave in time, so all are stored before any is judged. Hold the lock."""

    def __init__(self, lock: WriteLock) -> None:
        self._lock, self._analyser, self._reading = lock, Analyser(lock), reader.Upload()
        self._starts: list[datetime] = []
        self._wrong_key: SealError | None = None

    def store(self, batches: QuerySet[Batch]) -> SealError | None:
        rows = batches.select_related("source__upload__project").order_by("source_id", "pk")
        for upload, own in groupby(rows, lambda batch: batch.source.upload):
            self._store(upload, list(own))
        timeline = Timeline(self._lock.project, "")
        while self._starts and self._analyser.judge_next(timeline, min(self._starts) - _EARLIER_START):
            pass
        return self._wrong_key

    def _store(self, upload: Upload, batches: list[Batch]) -> None:
        """A batch is emptied last. Storing its calls again after a crash changes nothing."""
        latest: dict[bytes, Call] = {}
        skipped: list[Skipped] = []
        done = [batch for batch in batches if self._read(batch, latest, skipped)]
        fingerprints = {call: fingerprint for fingerprint, call in latest.items()}
        writer = (GrowingWriter if upload.origin == Upload.Origin.OTLP else CallWriter)(upload, self._lock)
        for calls in in_batches(fingerprints):
            self._analyser.take(writer.save(calls, [fingerprints[call] for call in calls]))
        self._starts += [call.started for call in fingerprints if call.started]
        with transaction.atomic():
            _note_skipped(upload, skipped)
            Batch.objects.filter(pk__in=[batch.pk for batch in done]).update(size=0, packed=b"")

    def _read(self, batch: Batch, calls: dict[bytes, Call], skipped: list[Skipped]) -> bool:
        """Adds to `calls`, by fingerprint, and to `skipped`. False if the batch has to wait."""
        name = f"Batch of {batch.received_at.day} {batch.received_at:%b, %H:%M:%S} UTC"
        try:
            data = unpack(batch.packed)
        except SealError as error:
            if timezone.now() - batch.received_at < timedelta(days=DAYS_FOR_THE_RIGHT_KEY):
                self._wrong_key = error
                return False
            skipped.append(Skipped(name, None, str(error)))
            return True
        is_otlp = batch.source.upload.origin == Upload.Origin.OTLP
        outcomes = joining.read(data, batch.source, self._reading) if is_otlp else lines.read(data, self._reading)
        try:
            for fingerprint, outcome in outcomes:
                if isinstance(outcome, Call):
                    calls[fingerprint] = _timed(outcome, batch.received_at)
                elif isinstance(outcome, Skipped):
                    skipped.append(Skipped(name, None if is_otlp else outcome.line, outcome.reason))
        except reader.BAD_RECORD as error:  # Or it would fail again and again, and hold up every later batch.
            skipped.append(Skipped(name, None, f"{reader.reason_for(error)} The rest of the batch was not read."))
        return True


def _timed(call: Call, received_at: datetime) -> Call:
    """Without a time it would stand apart from the source's other calls, and retention could not tell its age."""
    return call if call.started else replace(call, started=received_at, timeline="", lost=call.lost | {Loss.TIMES})


def _note_skipped(upload: Upload, skipped: list[Skipped]) -> None:
    """A source lives long, so it lists the latest."""
    if skipped:
        latest = [{"file": one.file, "line": one.line, "reason": printable(one.reason)} for one in skipped]
        upload.skipped_count = min(upload.skipped_count + len(skipped), 2**31 - 1)
        upload.skipped = [*upload.skipped, *latest][-LINES_REPORTED:]
        upload.save(update_fields=["skipped_count", "skipped"])
