import uuid
from decimal import Decimal

from django.db import models
from django.urls import reverse

from inspector.conversations.models import from_nano
from inspector.engine.reports.finding_keys import finding_id
from inspector.jobs.models import Job
from inspector.projects.models import Project


class Destination(models.Model):
    """Where a project's alerts go."""

    class Kind(models.TextChoices):
        WEBHOOK = "webhook", "Webhook"
        EMAIL = "email", "E-mail"

    project = models.ForeignKey(Project, models.CASCADE, related_name="destinations")
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=254)
    sealed_address = models.BinaryField()  # Whoever has a webhook's URL can post to it.
    sealed_secret = models.BinaryField(default=b"")
    site = models.CharField(max_length=300)  # Where its owner opened us, for links without INSPECTOR_PUBLIC_URL.
    after_call = models.BigIntegerField()  # Calls up to this id were stored before it, and are no news to it.
    made_by = models.CharField(max_length=150, blank=True)  # A name. Empty if it was made without an account.
    paused = models.BooleanField(default=False)  # Since its maker is no longer an owner.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class Alert(models.Model):
    """A regression as it was last found, and what people have been told of it. It holds no text of any prompt."""

    class State(models.TextChoices):
        OPEN = "open"
        ENDED = "ended"
        WITHDRAWN = "withdrawn"  # It was open, and the calls no longer show it.

    class Quiet(models.TextChoices):
        HISTORY = "history", "It was history when it was found, so nobody was told."
        DEMO = "demo", "It is part of the demo, so nobody was told."
        ACCEPTED = "accepted", "Its finding is accepted, so nobody is told."

    project = models.ForeignKey(Project, models.CASCADE, related_name="alerts")
    uid = models.UUIDField(default=uuid.uuid4)  # Unlike the id, it is the same on no other server.
    state = models.CharField(max_length=10, choices=State)
    quiet = models.CharField(max_length=10, choices=Quiet, blank=True)
    times_raised = models.PositiveIntegerField(default=0)  # Over 1 if it came back after its end.
    missing_since = models.DateTimeField(null=True)  # It is open, but was not found at the latest look.
    last_miss = models.DateTimeField()

    # These follow the `Regression`.
    finding = models.CharField(max_length=120)
    application = models.BigIntegerField()
    application_name = models.TextField()
    cause = models.CharField(max_length=60)
    path = models.TextField(blank=True)
    started = models.DateTimeField()
    ended = models.DateTimeField(null=True)
    labels = models.JSONField(default=dict)
    caller = models.TextField(blank=True)
    calls = models.PositiveIntegerField()
    avoidable_nano = models.BigIntegerField(null=True)
    monthly_nano = models.BigIntegerField(null=True)
    summary = models.TextField()

    def __str__(self) -> str:
        return f"Alert {self.pk}"

    @property
    def avoidable(self) -> Decimal | None:
        return from_nano(self.avoidable_nano)

    @property
    def monthly(self) -> Decimal | None:
        return from_nano(self.monthly_nano)

    @property
    def label_pairs(self) -> list[tuple[str, str]]:
        return sorted(self.labels.items())

    @property
    def finding_path(self) -> str:
        return reverse("finding", args=[self.project.slug, finding_id(self.finding)])


class Delivery(models.Model):
    """One message to one destination."""

    class Event(models.TextChoices):
        BEGAN = "regression.began", "Beginning"
        ENDED = "regression.ended", "End"
        TEST = "test", "Test"

    class State(models.TextChoices):
        WAITING = "waiting"
        DELIVERED = "delivered"
        FAILED = "failed"
        DROPPED = "dropped"  # Not sent, on purpose.

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="deliveries")
    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="deliveries")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="delivery")
    event = models.CharField(max_length=20, choices=Event)
    message_id = models.CharField(max_length=40, unique=True)
    message = models.JSONField()  # A `Message`, as it was at the event, so that every try says the same.
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    tries = models.PositiveIntegerField(default=0)
    tried_at = models.DateTimeField(null=True)
    problem = models.CharField(max_length=300, blank=True)  # In our own words: a library's may quote the URL.

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return self.message_id


class Look(models.Model):
    """The latest look for a project's regressions."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    stamp = models.CharField(max_length=32)
    rests_until = models.DateTimeField()

    def __str__(self) -> str:
        return self.stamp
