"""How logs came in, and the deletions that wait."""

from django.db import models

from inspector.jobs.models import Job
from inspector.projects.models import Project


class Upload(models.Model):
    """Files that arrived together, with the report of their import."""

    class Origin(models.TextChoices):
        FILES = "files"
        RECORDER = "recorder"
        DEMO = "demo"
        CAPTURE = "capture"
        OTLP = "otlp"

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="upload")
    name = models.CharField(max_length=200)
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.FILES)
    created_at = models.DateTimeField(auto_now_add=True)
    watch_key = models.CharField(max_length=32, blank=True, db_default="")  # A digest of the paths that fill it.
    agent = models.CharField(max_length=20, blank=True, db_default="")  # Whose folders fill it: see `agents/`.
    labels = models.JSONField(default=dict)  # Given by whoever added it, for all of its calls.
    pending_files = models.JSONField(default=list)  # [name, size] of each file in the chunks.
    added = models.PositiveIntegerField(default=0)
    merged = models.PositiveIntegerField(default=0)  # Calls already known from another log.
    repeated = models.PositiveIntegerField(default=0)  # Records imported before.
    deleted = models.PositiveIntegerField(default=0)  # Calls that it held once. The three counts above leave them out.
    report_rows = models.PositiveIntegerField(default=0)  # Of usage reports, which are no calls.
    skipped_count = models.PositiveIntegerField(default=0)
    skipped = models.JSONField(default=list)  # The first few: file, line and reason.
    unread = models.JSONField(default=list)  # Like `skipped`: the first few files that were not read to their end.
    files = models.JSONField(default=list)  # The first few: file, format, calls, ignored and lost.

    def __str__(self) -> str:
        return self.name

    @property
    def calls_read(self) -> int:
        return self.added + self.merged + self.repeated

    @property
    def label_pairs(self) -> list[tuple[str, str]]:
        """A template would take a label named `items` for the method."""
        return sorted(self.labels.items())

    @property
    def is_being_deleted(self) -> bool:
        return self.deletions.filter(job__ended_at=None).exists()


class UploadChunk(models.Model):
    """A piece of an upload that waits for a worker. It may hold credentials, so it is encrypted."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="chunks")
    number = models.PositiveIntegerField()
    sealed = models.BinaryField()

    def __str__(self) -> str:
        return f"Chunk {self.number} of upload {self.upload_id}"


class WatchedFile(models.Model):
    """How far `ingest --watch` has read a file. It holds nothing of the file's text."""

    class Reading(models.TextChoices):
        UNKNOWN = "unknown"
        LINES = "lines"
        JOINED_LINES = "joined"  # Its calls depend on earlier lines, so a restart reads it from its beginning.
        WHOLE = "whole"

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="watched_files")
    path_key = models.CharField(max_length=32)
    inode = models.CharField(max_length=64)
    size = models.BigIntegerField(default=-1)
    modified_ns = models.BigIntegerField(default=0)
    offset = models.BigIntegerField(default=0)
    line = models.BigIntegerField(default=1)  # The number of the one at that offset.
    mark = models.CharField(max_length=32, blank=True)  # A digest of bytes before it.
    reading = models.CharField(max_length=10, choices=Reading, default=Reading.UNKNOWN)
    format = models.CharField(max_length=100, blank=True)
    needs_others = models.BooleanField(default=False)  # It may belong together with other files of its folder.
    calls = models.BigIntegerField(default=0)
    noted = models.JSONField(default=dict)  # The calls that may still change, by line: see `watch/changes.py`.

    def __str__(self) -> str:
        return f"Watched file {self.pk}"


class Deletion(models.Model):
    """Calls that a job is about to delete: those of an upload, or a list."""

    job = models.OneToOneField(Job, models.CASCADE, related_name="deletion")
    upload = models.ForeignKey(Upload, models.SET_NULL, null=True, related_name="deletions")
    call_ids = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Deletion {self.pk}"
