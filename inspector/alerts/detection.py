"""Look for regressions whenever a project's analysis has changed. Workers do it unasked."""

import time
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from inspector.alerts.models import Alert, Look
from inspector.alerts.raising import MISSING_FOR, update_alerts
from inspector.alerts.stamps import stamp_of
from inspector.conversations.ingest.analysing import is_outdated
from inspector.conversations.models import AnalysisVersion
from inspector.conversations.storage.regressions import stored_regressions
from inspector.conversations.storage.store import Store
from inspector.jobs.models import Job
from inspector.projects.models import Project

KIND = "detect"
_REST_FOR_EACH_SECOND = 10  # So a busy project's looks take at most a tenth of a core.
_LIVE_CALLS = timedelta(hours=1)


def projects_to_look_at() -> list[Project]:
    now = timezone.now()
    looks = {look.pk: look for look in Look.objects.all()}
    withdrawing = set(Alert.objects.filter(missing_since__lte=now - MISSING_FOR).values_list("project", flat=True))

    def is_due(project: Project) -> bool:
        look = looks.get(project.pk)
        return not look or project.pk in withdrawing or (look.rests_until <= now and look.stamp != stamp_of(project))

    analysed = Project.objects.filter(Exists(AnalysisVersion.objects.filter(project=OuterRef("pk"))))
    return [project for project in analysed if is_due(project) and _is_caught_up(project)]


def look(job: Job) -> None:
    project, began = job.project, time.thread_time()
    stamp = stamp_of(project)  # First, so that calls that arrive meanwhile get a look of their own.
    regressions = stored_regressions(Store(project))
    rest = timedelta(seconds=_REST_FOR_EACH_SECOND * (time.thread_time() - began))
    with transaction.atomic():
        if _is_caught_up(project):
            update_alerts(project, regressions)
            Look(project=project, stamp=stamp, rests_until=timezone.now() + rest).save()
        project.jobs.filter(kind=KIND, ended_at__isnull=False).delete()


def _is_caught_up(project: Project) -> bool:
    """Half a log, or half a rebuild, can show what the whole does not. Live calls always wait, and do not count."""
    earlier = Q(started__lt=timezone.now() - _LIVE_CALLS)
    return not (is_outdated(project) or project.calls.filter(earlier, analysed=False).exists())
