import time
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models.functions import Now

from inspector.projects.models import Project
from inspector.projects.text import storable

REPORT_EVERY_SECONDS = 0.25
ITS_TIME_HAS_COME = models.Q(not_before=None) | models.Q(not_before__lte=Now())


class JobError(Exception):
    """Fail a job with a message written for the person who started it."""


class JobStopped(BaseException):
    """The job was cancelled or taken from this worker. Like KeyboardInterrupt, it passes `except Exception`."""


class TryLater(Exception):
    """Start the job again after a delay, during which it holds no thread."""

    def __init__(self, delay: timedelta) -> None:
        self.delay = delay


def lease() -> timedelta:
    """How long a silent worker is believed alive. It is added to the database's clock, as machines' clocks differ."""
    return timedelta(seconds=settings.JOB_LEASE_SECONDS)


class Job(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        INTERRUPTED = "interrupted"
        CANCELLED = "cancelled"

    project = models.ForeignKey(Project, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=40)
    state = models.CharField(max_length=12, choices=State, default=State.QUEUED, db_index=True)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    stage = models.CharField(max_length=200, blank=True)
    error = models.TextField(blank=True)
    cancel_requested = models.BooleanField(default=False)
    attempt = models.PositiveIntegerField(default=0)
    crashes = models.PositiveIntegerField(default=0)
    is_long = models.BooleanField(default=False)
    waits_for = models.CharField(max_length=60, blank=True)  # The lock for which it gave its thread back.
    not_before = models.DateTimeField(null=True)  # See `TryLater`.
    lease_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    sent_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    stopping = False  # Set when this process is shutting down.
    expects_long = False  # Its handler may set this before a report, to move to the long jobs' threads at once.
    on_report: Callable[[], None] | None = None
    _next_report = 0.0

    def __str__(self) -> str:
        return f"{self.kind} job {self.pk}"

    @property
    def is_active(self) -> bool:
        return self.state in (Job.State.QUEUED, Job.State.RUNNING)

    @property
    def percent(self) -> int:
        if self.state == Job.State.DONE:
            return 100
        return min(100, 100 * self.done // self.total) if self.total else 0

    def unchanged(self) -> "models.QuerySet[Job]":
        """This job's row, unless it has since ended or passed to another worker."""
        return Job.objects.filter(pk=self.pk, state=self.state, attempt=self.attempt)

    def report(self, done: int, total: int, stage: str = "") -> None:
        """Show progress. Call it often, outside transactions, and only where it is safe to stop.

        It writes a few times a second at most, and at once for a new stage. It raises `JobStopped` when the job
        was cancelled, its worker is stopping, or it has to give its thread back.
        """
        if self.stopping:
            raise JobStopped
        stage = storable(stage)[:200] or self.stage
        due = stage != self.stage or time.monotonic() >= self._next_report
        self.done, self.total, self.stage = done, total, stage
        if due:
            if not self.unchanged().filter(cancel_requested=False).update(done=done, total=total, stage=stage):
                raise JobStopped
            self._next_report = time.monotonic() + REPORT_EVERY_SECONDS
            if self.on_report:
                self.on_report()


class Heartbeat(models.Model):
    """A worker's last sign of life on one queue."""

    worker = models.CharField(max_length=32)
    queue = models.CharField(max_length=20)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.worker} on {self.queue}"


def worker_alive(queue: str | None = None) -> bool:
    """Whether some worker takes jobs from this queue, or from any."""
    recent = Heartbeat.objects.filter(at__gt=Now() - lease())
    return (recent.filter(queue=queue) if queue else recent).exists()
