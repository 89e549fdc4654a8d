"""Store what a watch has read. Each batch is saved together with the note of it, so a crash stores nothing twice."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from django.db import transaction
from django.db.models import QuerySet

from inspector.conversations.ingest.intake import in_batches
from inspector.conversations.ingest.saving import CallWriter
from inspector.conversations.models import SourceRecord, Upload, WatchedFile
from inspector.conversations.storage import sources
from inspector.conversations.storage.deleting import delete_calls
from inspector.conversations.storage.store import Store
from inspector.conversations.storage.write_lock import WriteLock
from inspector.conversations.storage.writing import rewrite_calls
from inspector.conversations.watch.changes import Change
from inspector.engine.calls.call import Call
from inspector.formats.identity import merged
from inspector.formats.labels import labelled

_FATES = {"added": "new", "merged": "merged with another log", "repeated": "imported before"}


class Keeper:
    def __init__(self, upload: Upload) -> None:
        self.upload, self._lock = upload, WriteLock(upload.project)
        self._writer = CallWriter(upload, self._lock)
        self._counts: Counter[str] = Counter()

    def take_counts(self) -> Counter[str]:
        """What became of the calls since this was last asked."""
        counts, self._counts = +self._counts, Counter()
        return counts

    def keep(self, changes: Iterable[tuple[WatchedFile, Change]]) -> None:
        waiting: dict[Call, tuple[WatchedFile, Change]] = {}

        def calls() -> Iterator[Call]:
            for row, change in changes:
                waiting[change.call] = row, change
                yield change.call

        for batch in in_batches(calls()):
            with self._lock.held(), transaction.atomic():
                self._save([waiting.pop(call) for call in batch])

    def _save(self, batch: Sequence[tuple[WatchedFile, Change]]) -> None:
        self.upload.refresh_from_db(fields=list(_FATES))  # Raises if it has been deleted.
        new = [change for _, change in batch if not (change.replaces and self._replace(change.replaces, change))]
        self._counts.subtract({fate: getattr(self.upload, name) for name, fate in _FATES.items()})
        self._writer.save([change.call for change in new], [change.fingerprint for change in new])
        self._counts.update({fate: getattr(self.upload, name) for name, fate in _FATES.items()})
        for row, change in batch:
            row.calls += not change.replaces
            if change.place:
                row.noted[change.place] = change.noted
        for row in {row for row, _ in batch}:
            row.save(update_fields=["calls", "noted"])

    def _replace(self, old: bytes, change: Change) -> bool:
        """The call keeps its id, and what other logs have told of it. False if it has been deleted meanwhile."""
        if (record := self._records(old).first()) is None:
            return False
        call = change.call
        if _is_in_another_log(record):
            call = merged(call, Store(self.upload.project).call(record.call_id))
        rewrite_calls(self._lock, {record.call_id: labelled(call, self.upload.labels)})
        told = dict(zip(sources.TEXT_COLUMNS, sources.text_in(change.call), strict=True))
        SourceRecord.objects.filter(pk=record.pk).update(fingerprint=change.fingerprint, **told)
        self._counts["updated"] += 1
        return True

    def take_back(self, fingerprints: Collection[bytes]) -> None:
        """Such as a response that was stored alone, and has now been joined with its request."""
        for fingerprint in fingerprints:
            with self._lock.held():
                if (record := self._records(fingerprint).first()) is None:
                    continue
                if _is_in_another_log(record):
                    record.delete()
                    sources.recount([self.upload.pk])
                else:
                    delete_calls(self.upload.project, [record.call_id])

    def _records(self, fingerprint: bytes) -> QuerySet[SourceRecord]:
        return self.upload.records.filter(project=self.upload.project, fingerprint=fingerprint).order_by("pk")


def _is_in_another_log(record: SourceRecord) -> bool:
    return SourceRecord.objects.filter(call=record.call_id).exclude(pk=record.pk).exists()
