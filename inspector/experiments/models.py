from functools import cached_property

import msgspec
from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from inspector.experiments.plan import Plan
from inspector.jobs.models import Job
from inspector.projects.models import Project


class Experiment(models.Model):
    """Logged calls, and variants of them. It keeps a copy of the calls, so it outlives their deletion by hand."""

    class Kind(models.TextChoices):
        DRAFT = "draft", "Draft"  # Two calls: one that warms the cache, and the one being edited.
        TRAFFIC = "traffic", "Replay"

    project = models.ForeignKey(Project, models.CASCADE, related_name="experiments")
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=200)
    author = models.CharField(max_length=150, blank=True)
    editors = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True, related_name="+")  # Who changed its steps.
    created_at = models.DateTimeField(auto_now_add=True)
    call_ids = models.JSONField()  # Permanent ids, in replay order.
    left_out = models.PositiveIntegerField(default=0)  # Calls beyond the most that an experiment holds.
    finding = models.CharField(max_length=120, blank=True)
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="experiment")  # The latest simulation.
    layout_base = models.BinaryField(null=True)  # The steps after which to search for layouts, once that is asked for.
    layouts = models.BinaryField(null=True)
    outcome = models.BinaryField(null=True)  # Of simulating the calls as they were.
    logged_at = models.DateTimeField(default=timezone.now)  # Of its oldest text. Retention counts from it.
    after_expiry = models.BinaryField(null=True)  # What is left once retention has taken its text: see `expiry.py`.

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("experiment", kwargs={"project": self.project.slug, "experiment": self.pk})

    @property
    def has_expired(self) -> bool:
        return self.after_expiry is not None


class Copy(models.Model):
    """An experiment's calls, packed. They are large and never change, so they have a row of their own."""

    experiment = models.OneToOneField(Experiment, models.CASCADE, primary_key=True, related_name="copy")
    calls = models.BinaryField()

    def __str__(self) -> str:
        return f"Calls of experiment {self.pk}"


class Variant(models.Model):
    """A list of steps. Every change raises its version, and is refused unless it was made on the latest one."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="variants")
    name = models.CharField(max_length=40)
    version = models.PositiveIntegerField(default=1)
    steps = models.BinaryField(default=b"")
    all_along = models.BooleanField(default=True)  # A draft's edits also apply to the call that warms the cache.
    # The box last typed in, and how many steps there were before. More typing there replaces the rest.
    box = models.CharField(max_length=80, blank=True)
    box_start = models.PositiveIntegerField(default=0)
    # What the worker made of the steps at `simulated_version`.
    simulated_version = models.PositiveIntegerField(default=0)
    outcome = models.BinaryField(null=True)
    rewritten = models.BinaryField(null=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_simulated(self) -> bool:
        return self.simulated_version == self.version


class Run(models.Model):
    """The original and its variants, sent or simulated side by side. A live one waits for its confirmation."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="runs")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="run")
    live = models.BooleanField()
    # A script sends it, with its user's credentials. It has no job, and importing its result confirms it.
    elsewhere = models.BooleanField(default=False, db_default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    stored_plan = models.BinaryField()
    calls = models.BinaryField()
    predictions = models.BinaryField(null=True)  # A simulated run's verdicts.
    destination = models.CharField(max_length=500, blank=True)
    confirmed_at = models.DateTimeField(null=True)
    confirmed_by = models.CharField(max_length=150, blank=True)
    cap_nano = models.BigIntegerField(null=True)
    cap_tokens = models.BigIntegerField(null=True)  # In place of the other, where a model has no prices.

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{'Live' if self.live else 'Simulated'} run {self.pk}{' (run elsewhere)' if self.elsewhere else ''}"

    def get_absolute_url(self) -> str:
        return reverse("run", kwargs={"project": self.experiment.project.slug, "run": self.pk})

    @cached_property
    def plan(self) -> Plan:
        return msgspec.json.decode(self.stored_plan, type=Plan)

    @property
    def is_active(self) -> bool:
        return bool(self.job and self.job.is_active)


class Attempt(models.Model):
    """One request to the API, recorded before it leaves. It outlives its run, since it counts for the monthly cap."""

    class State(models.TextChoices):
        SENDING = "sending"
        ANSWERED = "answered"
        REFUSED = "refused"  # The API found fault with the request.
        TURNED_AWAY = "turned_away"  # Not billed, and it may work later.
        UNSURE = "unsure"  # It may have been billed.

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="attempts")
    position = models.PositiveIntegerField()  # Among the plan's sends.
    state = models.CharField(max_length=12, choices=State, default=State.SENDING)
    skipped = models.BooleanField(default=False)  # A person chose to go on without it.
    started = models.DateTimeField(auto_now_add=True)
    # The most that it can use, until the API says what it did.
    cost_nano = models.BigIntegerField()
    tokens = models.BigIntegerField()
    duration_ms = models.PositiveIntegerField(null=True)
    first_byte_ms = models.PositiveIntegerField(null=True)
    problem = models.TextField(blank=True)
    response = models.BinaryField(null=True)
    verdict = models.BinaryField(null=True)

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["project", "started"], name="spending_by_time")]

    def __str__(self) -> str:
        return f"Attempt {self.pk}"

    @property
    def reason(self) -> str:
        """The API's own words, where it gave any."""
        return self.problem.partition(" It said: ")[2] or self.problem
