from datetime import timedelta

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

DEFAULT_SLUG = "default"


class TeamMode(models.Model):
    """One row, present once the server requires sign-in."""

    since = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Sign-in required since {self.since:%Y-%m-%d}"


class MaskingKey(models.Model):
    """What the digests of masked secrets are keyed with. It is encrypted, so a database alone confirms no guess."""

    sealed = models.BinaryField()

    def __str__(self) -> str:
        return f"Masking key {self.pk}"


class _NotDeleted(models.Manager["Project"]):
    def get_queryset(self) -> "models.QuerySet[Project]":
        return super().get_queryset().filter(deleted_at=None)


class Project(models.Model):
    class LiveSenders(models.TextChoices):
        OWNERS = "owners", "Owners only"
        EDITORS = "editors", "Owners and editors"

    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=80)
    created_at = models.DateTimeField(auto_now_add=True)
    sealed_api_key = models.BinaryField(default=b"")
    workspace_id = models.CharField(max_length=100, blank=True, db_default="", default="")
    monthly_cap_usd = models.DecimalField(max_digits=10, decimal_places=2, null=True, blank=True)
    live_senders = models.CharField(max_length=10, choices=LiveSenders, default=LiveSenders.OWNERS)
    retention_days = models.PositiveIntegerField(null=True, blank=True)
    deleted_at = models.DateTimeField(null=True, blank=True)  # From then until a worker has removed its rows.

    objects = _NotDeleted()
    with_deleted = models.Manager["Project"]()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("overview", kwargs={"project": self.slug})

    @classmethod
    def default(cls) -> "Project":
        return cls.objects.get_or_create(slug=DEFAULT_SLUG, defaults={"name": "Default"})[0]


class CloudCredentials(models.Model):
    """A sealed `Account`: see `clouds.py`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="clouds")
    cloud = models.CharField(max_length=10)
    sealed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "cloud"], name="one_account_per_cloud")]

    def __str__(self) -> str:
        return f"Credentials for {self.cloud}"


class Role(models.TextChoices):
    OWNER = "owner"
    EDITOR = "editor"
    REVIEWER = "reviewer"


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_per_member")]

    def __str__(self) -> str:
        return f"{self.user} is {self.role} of {self.project}"


class Link(models.Model):
    """An expiring address that works once. Only a digest of its secret is stored."""

    class Purpose(models.TextChoices):
        FIRST_OWNER = "owner"
        INVITATION = "invite"
        PASSWORD_RESET = "reset"

    purpose = models.CharField(max_length=10, choices=Purpose)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    made_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    # An invitation's project, role and addressee.
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="links")
    role = models.CharField(max_length=10, choices=Role, blank=True)
    note = models.CharField(max_length=80, blank=True)
    # Members who opened an invitation that was meant for someone else.
    seen_by = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="+")
    # Whose password a reset link sets.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")

    def __str__(self) -> str:
        return f"{self.get_purpose_display()} link"


class Scope(models.TextChoices):
    RECORD = "record", "Add calls"
    API = "api", "Add calls and read"
    METRICS = "metrics", "Read metrics"


class ProjectToken(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=80)
    scope = models.CharField(max_length=10, choices=Scope)
    digest = models.CharField(max_length=64, unique=True)
    sealed_secret = models.BinaryField(default=b"")  # Kept only for recording tokens, which a page shows again.
    created_at = models.DateTimeField(auto_now_add=True)
    made_by = models.CharField(max_length=150, blank=True)  # A name. Empty if it was made without an account.
    replaced_at = models.DateTimeField(null=True)  # From then on it only forwards calls, and stores and reads nothing.
    forwarded_at = models.DateTimeField(null=True)  # Its last call since it was replaced.
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_still_in_use(self) -> bool:
        """Although it was replaced. A day covers the jobs that run by night."""
        return self.forwarded_at is not None and timezone.now() - self.forwarded_at < timedelta(days=1)


class Activity(models.Model):
    """A line of a project's activity log. It holds names as text, so that it outlives what it speaks of."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="activities")
    at = models.DateTimeField(auto_now_add=True)
    actor = models.CharField(max_length=150, blank=True)
    kind = models.CharField(max_length=20)
    summary = models.TextField()
    url = models.CharField(max_length=500, blank=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.summary
