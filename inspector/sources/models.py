"""A source's name is its upload's. These tables hold no other text, except encrypted and for a short while."""

from django.db import models
from django.utils import timezone

from inspector.conversations.models import Upload
from inspector.projects.models import Project

_KINDS: dict[str, str] = {
    Upload.Origin.CAPTURE: "Capture",
    Upload.Origin.OTLP: "OpenTelemetry",
    Upload.Origin.RECORDER: "Recorder",
}


class Source(models.Model):
    """An upload that keeps growing."""

    upload = models.OneToOneField(Upload, models.CASCADE, primary_key=True, related_name="source")
    project = models.ForeignKey(Project, models.CASCADE, related_name="sources", db_index=False)
    key = models.CharField(max_length=32)  # A digest of what tells it from the project's others.
    last_call = models.DateTimeField(null=True)
    active_slots = models.BinaryField(default=b"")  # A bitmap: see `rhythm.py`.
    dropped = models.BigIntegerField(default=0)  # Calls that its senders say they could not deliver.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_row_per_source")]

    def __str__(self) -> str:
        return self.upload.name

    @property
    def kind(self) -> str:
        return _KINDS.get(self.upload.origin, "Watch")

    @property
    def is_sent(self) -> bool:
        return self.upload.origin in (Upload.Origin.CAPTURE, Upload.Origin.OTLP)


class Batch(models.Model):
    """What one request brought from one source. Once it is stored the row stays a while, empty, to know a retry by."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="batches", db_index=False)
    key = models.CharField(max_length=32)
    received_at = models.DateTimeField(default=timezone.now, db_index=True)
    dropped = models.BigIntegerField(default=0)
    size = models.PositiveIntegerField()  # Unpacked, and 0 once it is stored.
    packed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "key"], name="one_row_per_batch")]
        indexes = [models.Index(fields=["source", "size"], condition=models.Q(size__gt=0), name="waiting_batches")]

    def __str__(self) -> str:
        return f"Batch {self.pk}"


class Parts(models.Model):
    """Spans and log events of one batch, which a later batch may complete."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="parts", db_index=False)
    key = models.CharField(max_length=32)  # A digest of the span or the session that they belong to.
    kept_at = models.DateTimeField(default=timezone.now, db_index=True)
    packed = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["source", "key"], name="parts_by_key")]

    def __str__(self) -> str:
        return f"Parts {self.pk}"
