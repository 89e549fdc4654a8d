"""Import logs. The page, the commands and the API all come through here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, NamedTuple

from django.conf import settings
from django.db import transaction
from django.dispatch import Signal

from inspector.conversations.ingest import pending
from inspector.conversations.ingest.intake import Intake, in_batches
from inspector.conversations.models import Upload
from inspector.conversations.storage.write_lock import WriteLock
from inspector.engine.calls.call import Call
from inspector.engine.calls.readable import one_line
from inspector.engine.figures import counted
from inspector.engine.jsondata import printable
from inspector.engine.remember import collecting_rarely
from inspector.engine.usage_reports.buckets import Bucket
from inspector.formats.labels import Labels
from inspector.formats.reading import Event, LogFile, Skipped, read_logs
from inspector.jobs.lifecycle import enqueue
from inspector.jobs.models import JobError
from inspector.projects.models import Project

Report = Callable[[int, int, str], None]

TOO_LARGE = "An upload may hold at most 1 GB. Compress it with gzip or zip, or send it in parts."
LINES_REPORTED = 200

reports_read = Signal()  # With `upload` and `buckets`. Usage reports arrive among logs, but another app keeps them.


class UploadRefused(Exception):
    """The message is for the person who uploaded."""


class Incoming(NamedTuple):
    name: str
    size: int
    file: IO[bytes]


@transaction.atomic
def queue_upload(
    project: Project,
    files: Sequence[Incoming],
    origin: Upload.Origin = Upload.Origin.FILES,
    labels: Labels | None = None,
) -> Upload:
    """Keep the files safe and hand them to a worker."""
    if not files:
        raise UploadRefused("Choose a file, or paste a request.")
    if sum(file.size for file in files) > settings.MAX_UPLOAD_BYTES:
        raise UploadRefused(TOO_LARGE)
    upload = Upload.objects.create(
        project=project,
        origin=origin,
        labels=labels or {},
        name=upload_name([file.name for file in files]),
        pending_files=[[printable(file.name), file.size] for file in files],
        job=enqueue(project, "import"),
    )
    pending.keep(upload, (file.file for file in files))
    return upload


def upload_name(names: Sequence[str]) -> str:
    first = one_line(names[0].replace("\\", "/").rpartition("/")[2], 100)[:150]
    return first if len(names) == 1 else f"{first} and {counted(len(names) - 1, 'more file')}"


@collecting_rarely()
def import_logs(upload: Upload, files: Sequence[LogFile], report: Report = lambda done, total, stage: None) -> None:
    """Store and analyse. Running it again after a crash finishes the work and stores nothing twice."""
    upload.skipped_count, upload.skipped, upload.unread, upload.files = 0, [], [], []
    lock = WriteLock(upload.project, waiting=lambda: report(0, 0, "Waiting for another import"))
    intake = Intake(upload, lock)
    buckets: list[Bucket] = []
    items = read_logs(files, lambda done, total: report(done, total, "Reading"))
    try:
        for batch in in_batches(_calls_among(items, upload, buckets)):
            intake.add(batch)
        if any(bucket.rows for bucket in buckets):
            _hand_over(buckets, upload, lock)
    except Upload.DoesNotExist:
        raise JobError("The upload was deleted while it was being imported.") from None
    upload.save(update_fields=["skipped_count", "skipped", "unread", "files"])
    intake.analyser.finish(lambda done, total: report(done, total, "Analysing"))


def _hand_over(buckets: list[Bucket], upload: Upload, lock: WriteLock) -> None:
    upload.report_rows = sum(len(bucket.rows) for bucket in buckets)
    with lock.held(), transaction.atomic():
        if not Upload.objects.filter(pk=upload.pk).update(report_rows=upload.report_rows):
            raise Upload.DoesNotExist
        reports_read.send(Upload, upload=upload, buckets=buckets)


def _calls_among(items: Iterable[Event], upload: Upload, buckets: list[Bucket]) -> Iterator[Call]:
    """Usage reports go into `buckets`, and everything else into the upload's report."""
    for item in items:
        if isinstance(item, Call):
            yield item
        elif isinstance(item, Bucket):
            buckets.append(item)
        elif isinstance(item, Skipped):
            upload.skipped_count += 1
            entry = {"file": printable(item.file), "line": item.line, "reason": printable(item.reason)}
            if len(upload.skipped) < LINES_REPORTED:
                upload.skipped.append(entry)
            if item.unread and len(upload.unread) < LINES_REPORTED:
                upload.unread = [*(one for one in upload.unread if one["file"] != entry["file"]), entry]
        elif len(upload.files) < LINES_REPORTED:
            counts = {"calls": item.calls, "ignored": item.ignored, "report_rows": item.report_rows}
            upload.files.append(
                {"file": printable(item.file), "format": item.format, "lost": sorted(item.lost)} | counts
            )
