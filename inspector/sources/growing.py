"""Save calls that come more than once, each time perhaps with more of their parts."""

from django.db import transaction
from django.db.models import Exists, F, Max, OuterRef

from inspector.conversations.ingest.saving import CallWriter
from inspector.conversations.models import SourceRecord, Upload
from inspector.conversations.storage import rows
from inspector.conversations.storage.sources import TEXT_COLUMNS, text_in
from inspector.conversations.storage.store import Store
from inspector.conversations.storage.write_lock import WriteLock
from inspector.conversations.storage.writing import rewrite_calls
from inspector.engine.calls.call import Call
from inspector.formats import native
from inspector.formats.identity import merged


class GrowingWriter:
    """Like `CallWriter`, but a fingerprint that it has seen stands for a newer version of that call."""

    def __init__(self, upload: Upload, lock: WriteLock) -> None:
        self._upload, self._lock, self._writer = upload, lock, CallWriter(upload, lock)

    @transaction.atomic
    def save(self, calls: list[Call], fingerprints: list[bytes]) -> dict[int, Call]:
        versions = dict(zip(fingerprints, calls, strict=True))
        columns, project = "id, call_id, fingerprint, upload_id", self._upload.project_id
        found = rows.with_digest(SourceRecord, columns, project, "fingerprint", fingerprints)
        known = {bytes(mark): (record, call) for record, call, mark, upload in found if upload == self._upload.pk}
        self._rewrite([(record, call, versions.pop(mark)) for mark, (record, call) in known.items()])
        newest = SourceRecord.objects.aggregate(pk=Max("pk", default=0))["pk"]
        new = self._writer.save(list(versions.values()), list(versions))
        if len(new) < len(versions):
            self._count_once(newest)
        return new

    def _rewrite(self, versions: list[tuple[int, int, Call]]) -> None:
        """Each has its record's and its call's id. What other logs have told of a call stays."""
        stored = dict(Store(self._upload.project).calls([pk for _, pk, _ in versions]))
        changed = {}
        for record, pk, version in versions:
            _note_text(record, text_in(version))
            if native.write(call := merged(version, stored[pk])) != native.write(stored[pk]):
                changed[pk] = call
        rewrite_calls(self._lock, changed)

    def _count_once(self, newest: int) -> None:
        """A call that the source told twice keeps one record, since its upload counts records."""
        earlier = self._upload.records.filter(call=OuterRef("call"), pk__lt=OuterRef("pk"))
        for record in self._upload.records.filter(Exists(earlier), pk__gt=newest).order_by("-pk"):
            same_call = SourceRecord.objects.filter(call=record.call_id, pk__lt=record.pk)
            count = "repeated" if same_call.filter(fingerprint=record.fingerprint).exists() else "merged"
            first = same_call.filter(upload=self._upload).earliest("pk")
            _note_text(first.pk, (record.has_request, record.has_reply, record.has_said))
            record.delete()
            Upload.objects.filter(pk=self._upload.pk, **{f"{count}__gt": 0}).update(**{count: F(count) - 1})
        self._upload.refresh_from_db(fields=["merged", "repeated"])


def _note_text(record: int, told: tuple[bool, bool, bool]) -> None:
    if columns := {name: True for name, is_told in zip(TEXT_COLUMNS, told, strict=True) if is_told}:
        SourceRecord.objects.filter(pk=record).update(**columns)
