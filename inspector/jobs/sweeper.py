"""What every worker does on a timer, so that no job waits or runs for ever."""

from collections.abc import Iterable

from django.db.models import Q
from django.db.models.functions import Now

from inspector.jobs.broker import send
from inspector.jobs.handlers import HANDLERS
from inspector.jobs.lifecycle import abandon, running_here
from inspector.jobs.models import ITS_TIME_HAS_COME, Heartbeat, Job, lease


def beat(worker: str, queues: Iterable[str]) -> None:
    """Renew the leases of this process's jobs, and show that the worker lives."""
    for job in running_here():
        job.unchanged().filter(state=Job.State.RUNNING).update(lease_until=Now() + lease())
    if not Heartbeat.objects.filter(worker=worker).update(at=Now()):
        Heartbeat.objects.filter(at__lt=Now() - lease()).delete()
        Heartbeat.objects.bulk_create(Heartbeat(worker=worker, queue=queue, at=Now()) for queue in queues)


def recover_lapsed() -> None:
    lapsed = Job.objects.filter(state=Job.State.RUNNING, lease_until__lt=Now(), kind__in=HANDLERS)
    for job in lapsed.exclude(pk__in=[job.pk for job in running_here()]):
        abandon(job, crash="The worker stopped before the job ended.")


def resend_queued() -> None:
    """Send what was never sent, and what has waited so long that its message may be lost."""
    overdue = (Q(sent_at=None) | Q(sent_at__lt=Now() - lease())) & ITS_TIME_HAS_COME
    for job in Job.objects.filter(overdue, state=Job.State.QUEUED, waits_for="", kind__in=HANDLERS).order_by("pk"):
        if not send(job):
            break
