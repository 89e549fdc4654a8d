"""Layouts, reviews and comments. An author is null for what was written alone, until the first account adopts it."""

from functools import cached_property

from django.conf import settings
from django.db import models
from django.urls import reverse

from inspector.conversations.models import StoredCall
from inspector.engine.layouts.prompt import PromptLayout
from inspector.engine.layouts.simulation import BreakpointSavings
from inspector.jobs.models import Job
from inspector.projects.models import Project
from inspector.reviews.content import Content, Figures, decode


class Survey(models.Model):
    """Derived: the state of the calls when a project's layouts were last found."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    stamp = models.CharField(max_length=100, blank=True)
    last_record = models.BigIntegerField(default=0)  # Later source records are new to it.
    left_out = models.PositiveIntegerField(default=0)  # Calls of kinds and versions too rare to be kept.
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Survey of project {self.pk}"


class SurveyPeriod(models.Model):
    """Derived: what was found in the calls from this one up to the next period's. It holds none of their text."""

    survey = models.ForeignKey(Survey, models.CASCADE, related_name="periods")
    started = models.FloatField()  # With `call`, a place in the order of verdicts. That call may be gone.
    call = models.BigIntegerField()
    hours_stamp = models.CharField(max_length=32, blank=True)  # While it holds, the calls need no look.
    calls_stamp = models.CharField(max_length=32, blank=True)  # While it holds, they need not be read again.
    calls = models.PositiveIntegerField(default=0)  # Those that have a layout.
    stored_kinds = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"Period from call {self.call}"


class VersionPart(models.Model):
    """Derived: the calls of one version in one period. One that lost its period serves until the survey ends."""

    survey = models.ForeignKey(Survey, models.CASCADE, related_name="parts")
    period = models.ForeignKey(SurveyPeriod, models.SET_NULL, null=True, related_name="parts")
    version = models.BigIntegerField(null=True, db_index=True)  # Null until the survey ends, or if it is left out.
    first_call = models.BigIntegerField(db_index=True)
    # These four bound its calls, so that a call's part is found without reading the lists.
    lowest_call = models.BigIntegerField()
    highest_call = models.BigIntegerField()
    started = models.FloatField()
    ended = models.FloatField()
    call_ids = models.JSONField()  # In replay order.
    stored_details = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"Calls from {self.first_call}"


class LayoutVersion(models.Model):
    """Derived. Its text is its first call's, so it is deleted with that call. The next survey makes it anew."""

    first_call = models.OneToOneField(StoredCall, models.CASCADE, primary_key=True, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="layout_versions")
    kind = models.BigIntegerField()  # The id of the first call of its kind of traffic.
    number = models.PositiveIntegerField()  # Within the kind, by first use.
    title = models.CharField(max_length=800)
    model = models.CharField(max_length=800)
    change = models.CharField(max_length=800, blank=True)  # From the version before.
    tools = models.PositiveIntegerField()
    tokens = models.BigIntegerField()
    breakpoints = models.PositiveIntegerField()
    volatile = models.PositiveIntegerField()
    calls = models.PositiveIntegerField()
    conversations = models.PositiveIntegerField()
    started = models.DateTimeField(null=True)
    ended = models.DateTimeField(null=True)
    calls_stamp = models.CharField(max_length=32, blank=True)  # While it holds, so do the savings.
    stored_layout = models.BinaryField()
    stored_savings = models.BinaryField(null=True)
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")  # Works out the savings.

    def __str__(self) -> str:
        return f"Version {self.number} of {self.title}"

    def get_absolute_url(self) -> str:
        return reverse("layout", kwargs={"project": self.project.slug, "call": self.pk})

    @cached_property
    def layout(self) -> PromptLayout:
        return decode(self.stored_layout, PromptLayout)

    @cached_property
    def savings(self) -> BreakpointSavings | None:
        return decode(self.stored_savings, BreakpointSavings) if self.stored_savings else None


class Review(models.Model):
    class State(models.TextChoices):
        OPEN = "open", "In review"
        CHANGES = "changes", "Changes requested"
        APPROVED = "approved", "Approved"

    project = models.ForeignKey(Project, models.CASCADE, related_name="reviews")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    reviewers = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True, related_name="+")
    closed = models.BooleanField(default=False)
    version = models.PositiveIntegerField(default=1)  # Raised by each edit of the four fields above.
    latest = models.PositiveIntegerField(default=0)  # The number of its latest revision.
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("review", kwargs={"project": self.project.slug, "review": self.pk})


class Revision(models.Model):
    """What was proposed. It owns its text, which only retention changes: see `expiry.py`."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    co_writers = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True, related_name="+")  # Of its experiment.
    created_at = models.DateTimeField(auto_now_add=True)
    call_ids = models.JSONField()  # The logged calls that it is priced on.
    quoted_ids = models.JSONField()  # The logged calls whose tools and system prompt it may hold.
    quoted_ranges = models.JSONField(default=list)  # The same for a version too large to list: [lowest, highest] ids.
    stored_content = models.BinaryField()
    logged_at = models.DateTimeField(null=True)  # Retention counts from it. Null if it holds no logged text to remove.
    unchanged = models.BooleanField(default=False)  # It proposes what the one before did, so its author wrote nothing.
    needs_rereading = models.BooleanField(default=False)  # A paste, in which an earlier release judged what varies.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["review", "number"], name="one_revision_per_number")]

    def __str__(self) -> str:
        return f"Revision {self.number}"

    def get_absolute_url(self) -> str:
        arguments = {"project": self.review.project.slug, "review": self.review_id, "revision": self.number}
        return reverse("revision", kwargs=arguments)

    @cached_property
    def content(self) -> Content:
        return decode(self.stored_content, Content)


class Estimate(models.Model):
    """A revision's simulation on logged traffic. Its figures stay when the calls are deleted."""

    revision = models.OneToOneField(Revision, models.CASCADE, primary_key=True, related_name="estimate")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")
    stored_figures = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"Estimate of revision {self.pk}"

    @cached_property
    def figures(self) -> Figures | None:
        return decode(self.stored_figures, Figures) if self.stored_figures else None


class Decision(models.Model):
    """A person's latest decision is the one that counts, and only on the revision that they saw. See `approval.py`."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="decisions")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    approves = models.BooleanField()
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return "Approved" if self.approves else "Requested changes"


class Visit(models.Model):
    """When a person last opened a review. What came later is new to them."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="+", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["review", "user"], name="one_visit_per_person")]

    def __str__(self) -> str:
        return f"Visit to review {self.review_id}"


class Thread(models.Model):
    """Comments on a call, or on a row of a revision."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="threads")
    call = models.ForeignKey(StoredCall, models.CASCADE, null=True, related_name="threads")
    revision = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="threads")
    expired_call = models.BigIntegerField(null=True)  # In place of `call`, once retention has deleted that,
    call_started = models.DateTimeField(null=True)  # and when it began.
    anchor = models.CharField(max_length=20, blank=True)
    path = models.CharField(max_length=40, blank=True)  # Where the block stood in that revision.
    digest = models.CharField(max_length=40, blank=True)  # And what it was.
    resolved = models.BooleanField(default=False)
    resolved_by = models.CharField(max_length=150, blank=True)

    def __str__(self) -> str:
        return f"Thread {self.pk}"

    def get_absolute_url(self) -> str:
        page = self.revision.review if self.revision else self.call
        url = page.get_absolute_url() if page else reverse("expired-comments", args=[self.project.slug])
        return f"{url}#thread-{self.pk}"


class Comment(models.Model):
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="comments")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    text = models.TextField()
    version = models.PositiveIntegerField(default=1)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Comment {self.pk}"
