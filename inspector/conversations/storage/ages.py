"""How old logged text is, and when retention takes it."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import Min
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce
from django.utils import timezone

from inspector.conversations.models import StoredCall
from inspector.conversations.storage.rows import listed
from inspector.projects.models import Project


def oldest(project: Project, call_ids: Collection[int]) -> datetime:
    """The earliest start among these calls. One without a time goes by its upload."""
    calls = StoredCall.objects.filter(pk__in=RawSQL(listed(call_ids), ()), project=project)
    return calls.aggregate(first=Min(Coalesce("started", "upload__created_at")))["first"] or timezone.now()


def cutoff(days: int) -> datetime:
    """What is older has expired. It moves once a day, so that calls go a whole day at a time."""
    return _midnight(timezone.now()) - timedelta(days=days)


def expires_on(logged_at: datetime | None, project: Project) -> datetime | None:
    if logged_at is None or not project.retention_days:
        return None
    return _midnight(min(logged_at, timezone.now())) + timedelta(days=project.retention_days + 1)


def _midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)
