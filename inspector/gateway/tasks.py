from django.core.exceptions import ObjectDoesNotExist

from inspector.gateway.checking import run_check
from inspector.gateway.models import CheckChunk, GatewayCheck
from inspector.jobs.handlers import handler
from inspector.jobs.models import Job, JobStopped


def _discard_logs(job: Job) -> None:
    CheckChunk.objects.filter(gateway_check__job=job).delete()
    GatewayCheck.objects.filter(job=job).update(pending_files=[])


@handler("gateway-check", queue="imports", repeatable=True, on_end=_discard_logs)
def run_gateway_check(job: Job) -> None:
    try:
        run_check(job.gateway_check, job)
    except ObjectDoesNotExist:  # The check was deleted meanwhile, which also cancels its job.
        raise JobStopped from None
