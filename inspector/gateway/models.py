from functools import cached_property

import msgspec
from django.db import models
from django.urls import reverse

from inspector.engine.gateway.report import Report
from inspector.formats.reading import Skipped
from inspector.jobs.models import Job
from inspector.projects.models import Project


class LogRead(msgspec.Struct):
    calls: int = 0
    formats: list[str] = []
    skipped_count: int = 0
    skipped: list[Skipped] = []  # The first few.


class Result(msgspec.Struct):
    client: LogRead
    outgoing: LogRead
    report: Report


class GatewayCheck(models.Model):
    """The client's log compared with the log of what left the gateway."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="gateway_checks")
    job = models.OneToOneField(Job, models.CASCADE, related_name="gateway_check")
    client_name = models.CharField(max_length=200)
    outgoing_name = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)
    pending_files = models.JSONField(default=list)  # [name, size] of each file in the chunks.
    client_files = models.PositiveIntegerField()  # So many of them, at the start, are the client's.
    stored_result = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"{self.client_name} against {self.outgoing_name}"

    def get_absolute_url(self) -> str:
        return reverse("gateway-check", kwargs={"project": self.project.slug, "check": self.pk})

    @cached_property
    def result(self) -> Result | None:
        return msgspec.json.decode(self.stored_result, type=Result) if self.stored_result else None


class CheckChunk(models.Model):
    """A piece of the two logs that waits for a worker, encrypted as an upload's is."""

    gateway_check = models.ForeignKey(GatewayCheck, models.CASCADE, related_name="chunks")
    number = models.PositiveIntegerField()
    sealed = models.BinaryField()

    def __str__(self) -> str:
        return f"Chunk {self.number} of gateway check {self.gateway_check_id}"
