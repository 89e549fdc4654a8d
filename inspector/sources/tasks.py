"""The job that stores received batches. A project has one at a time, however many batches come."""

from django.db.models import Q, QuerySet

from inspector.jobs.handlers import handler
from inspector.jobs.models import Job
from inspector.projects.models import Project
from inspector.recorder.tasks import ask_for_storing
from inspector.sources.models import Batch
from inspector.sources.receiving import JOB, waiting_batches
from inspector.sources.storing import outdated, store_waiting


def _with_work() -> QuerySet[Project]:
    kinds = (Batch.objects.filter(size__gt=0), *outdated())
    return Project.objects.filter(Q(*(Q(pk__in=rows.values("source__project")) for rows in kinds), _connector=Q.OR))


def _go_on(job: Job) -> None:
    if job.state == Job.State.DONE and waiting_batches(job.project).exists():
        ask_for_storing(job.project, JOB)


@handler(JOB, queue="recorder", repeatable=True, on_end=_go_on, due=_with_work)
def store_received(job: Job) -> None:
    store_waiting(job.project, job.report)
