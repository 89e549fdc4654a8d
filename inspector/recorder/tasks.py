"""The job that stores recorded calls. A project has one at a time, however many calls come."""

from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet

from inspector.jobs.handlers import handler
from inspector.jobs.lifecycle import enqueue
from inspector.jobs.locks import Busy
from inspector.jobs.models import Job
from inspector.projects.models import Project
from inspector.recorder.models import WaitingCall
from inspector.recorder.storing import store_waiting

KIND = "record"


@transaction.atomic
def ask_for_storing(project: Project, kind: str = KIND) -> None:
    """Queue a job unless one is under way, which looks again as it ends. The row lock keeps it from ending unseen."""
    jobs = project.jobs.filter(kind=kind)
    # Senders that race can queue two. Locking only the first of them keeps the next senders from a deadlock.
    if not jobs.filter(state__in=(Job.State.QUEUED, Job.State.RUNNING)).order_by("pk").select_for_update().first():
        ended = jobs.exclude(ended_at=None).select_for_update(skip_locked=True)
        jobs.filter(pk__in=list(ended.values_list("pk", flat=True))).delete()
        enqueue(project, kind)


def projects_with_waiting_calls() -> QuerySet[Project]:
    return Project.objects.filter(pk__in=WaitingCall.objects.values("project"))


def _go_on(job: Job) -> None:
    """After a failure the schedule or the next call asks again, so that a lasting fault makes no jobs without end."""
    if job.state == Job.State.DONE and job.project.waiting_calls.exists():
        ask_for_storing(job.project)


@handler(KIND, queue="recorder", repeatable=True, on_end=_go_on, due=projects_with_waiting_calls)
def store_recorded(job: Job) -> None:
    with suppress(Busy):  # The next job tries again, behind those of other projects.
        store_waiting(job.project, job.report)
