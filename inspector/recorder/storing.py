"""Turn the recordings that wait in the database into stored calls."""

from collections.abc import Callable, Iterable, Iterator

import zstandard
from django.db.models import Q
from django.db.models.functions import Length

from inspector.conversations.ingest.intake import Intake
from inspector.conversations.models import Upload
from inspector.conversations.storage.write_lock import WriteLock
from inspector.engine.calls.call import Call, Source
from inspector.formats import native
from inspector.formats.exchange import CallBuilder
from inspector.formats.labels import header_labels
from inspector.formats.limits import parse
from inspector.jobs.locks import project_lock
from inspector.projects.models import Project
from inspector.projects.sealing import SealError
from inspector.recorder import spool
from inspector.recorder.models import WaitingCall
from inspector.recorder.recording import Recording

Report = Callable[[int, int, str], None]

SOURCE = "recorder"
LOCK_SECONDS = 1.0
# A wrong secret key is usually put right. After this long it is taken to be lost.
DAYS_FOR_THE_RIGHT_KEY = 7
_MOST_SKIPPED_LISTED = 200
_BAD_LABEL = "The call is stored, but not all of its `X-Prefix-Labels`."


def store_waiting(project: Project, report: Report) -> None:
    """Raises `Busy` if another writer keeps the project, and `SealError` if calls wait for another secret key."""
    with project_lock(project, timeout=LOCK_SECONDS):
        if project.waiting_calls.exists():
            waiting = _Waiting(_upload_of(project), report)
            _store(waiting.upload, waiting.batches())
            if waiting.wrong_key:
                raise waiting.wrong_key


def _store(upload: Upload, batches: Iterable[list[Call]]) -> None:
    """The recorder's one way into storage. A batch must be committed before the next is asked for."""
    intake = Intake(upload, WriteLock(upload.project))
    for batch in batches:
        intake.add(batch, more_to_come=False)


def _upload_of(project: Project) -> Upload:
    return project.uploads.get_or_create(origin=Upload.Origin.RECORDER, name="Recorder")[0]


class _Waiting:
    def __init__(self, upload: Upload, report: Report) -> None:
        self.upload, self._report = upload, report
        self.wrong_key: SealError | None = None
        self._rows, self._builder = upload.project.waiting_calls, CallBuilder()
        self._kept: set[int] = set()

    def batches(self) -> Iterator[list[Call]]:
        """Asking for the next batch deletes the rows of the last."""
        sizes, done = list(self._rows.order_by("pk").values_list("pk", Length("packed"))), 0
        for ids in spool.in_batches(sizes):
            self._report(done, len(sizes), "Storing")
            yield [call for row in self._rows.filter(pk__in=ids).order_by("pk") if (call := self._call_in(row))]
            self._rows.filter(pk__in=set(ids) - self._kept).delete()
            done += len(ids)
        self._builder = CallBuilder()  # The old one remembers megabytes, and the analysis needs the room.

    def _call_in(self, row: WaitingCall) -> Call | None:
        packed, source = bytes(row.packed), Source(SOURCE, row.pk)
        try:
            if packed.startswith(zstandard.FRAME_HEADER):  # Left waiting by 0.1.0, as a line of the native log.
                return native.call_of(parse(zstandard.decompress(packed)), source, self._builder)
            recording, body = spool.read(packed)
            if self._was_allowed(recording):
                self._check_labels(row, recording)
                return recording.call(body, source, self._builder)
        except SealError as error:
            if spool.age_in_days(row.name) < DAYS_FOR_THE_RIGHT_KEY:
                self.wrong_key = error
                self._kept.add(row.pk)
            else:
                self._skip(row, str(error))
        except zstandard.ZstdError:
            self._skip(row, spool.DAMAGED)
        except ValueError as error:
            self._skip(row, str(error))
        return None

    def _was_allowed(self, recording: Recording) -> bool:
        """A server that had lost the database may not have known that the token had ended."""
        ended = Q(replaced_at__lte=recording.started) | Q(revoked_at__lte=recording.started)
        return self.upload.project.tokens.filter(pk=recording.token_id).exclude(ended).exists()

    def _check_labels(self, row: WaitingCall, recording: Recording) -> None:
        """No call is refused for a bad label. The next ones will have it too, so only the latest is listed."""
        if problem := header_labels(recording.label_headers)[1]:
            others = [one for one in self.upload.skipped if not one["reason"].startswith(_BAD_LABEL)]
            self.upload.skipped_count -= len(self.upload.skipped) - len(others)
            self.upload.skipped = others
            self._skip(row, f"{_BAD_LABEL} {problem}")

    def _skip(self, row: WaitingCall, reason: str) -> None:
        latest = {"file": SOURCE, "line": row.pk, "reason": reason}
        self.upload.skipped_count += 1
        self.upload.skipped = [*self.upload.skipped[: _MOST_SKIPPED_LISTED - 1], latest]
        self.upload.save(update_fields=["skipped_count", "skipped"])
