"""A job's way from queued to ended. Every step is a conditional update, so that only one process takes it."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.db import InterfaceError, OperationalError, close_old_connections, connection, transaction
from django.db.models import F
from django.db.models.functions import Now

from inspector.jobs.broker import send
from inspector.jobs.disk import disk_is_full
from inspector.jobs.handlers import HANDLERS, LONG_IMPORTS
from inspector.jobs.models import ITS_TIME_HAS_COME, Job, JobError, JobStopped, TryLater, lease
from inspector.jobs.sharing import GivesWay, put_back, sharing_thread
from inspector.projects.models import Project
from inspector.projects.sealing import SealError
from inspector.projects.text import storable

logger = logging.getLogger(__name__)

MAX_CRASHES = 3
WAITING_FOR_ROOM = "The server's disk is full. This goes on by itself once there is room."
_running: dict[tuple[int, int], Job] = {}


def enqueue(project: Project, kind: str) -> Job:
    """Queue a job. Call it in the transaction that makes the row pointing at the job: it is sent on commit."""
    if kind not in HANDLERS:
        raise LookupError(f"No handler is registered for {kind!r}.")
    job = Job.objects.create(project=project, kind=kind)
    transaction.on_commit(lambda: send(job), robust=True)
    return job


def cancel(job: Job) -> None:
    """End a queued job now, and a running one at its next report."""
    Job.objects.filter(pk=job.pk, ended_at=None).update(cancel_requested=True)
    job.refresh_from_db()
    if job.state == Job.State.QUEUED:
        _end(job, Job.State.CANCELLED)


def running_here() -> list[Job]:
    return list(_running.values())


def run(job_id: int, queue: str | None = None) -> None:
    """Run a job if it is still queued. A second delivery of its message does nothing.

    A worker names the queue that the message came by. Without one the thread is the job's own, and is not given back,
    and a job that asked to be tried later runs now.
    """
    with _claimed(job_id, queue) as job:
        if job is None:
            return
        try:
            if job.cancel_requested:
                raise JobStopped
            with sharing_thread(job) if queue else nullcontext():
                HANDLERS[job.kind].run(job)
        except GivesWay as pause:
            put_back(job, pause.waits_for)
        except TryLater as rest:
            job.unchanged().update(
                state=Job.State.QUEUED, not_before=Now() + rest.delay, sent_at=None, lease_until=None, crashes=0
            )
        except JobStopped:
            abandon(job)
        except (JobError, SealError) as error:
            _end(job, Job.State.FAILED, str(error))
        except (OperationalError, InterfaceError) as error:
            _survive(job, error)
        except Exception as error:
            logger.exception("The %s failed.", job)
            reason = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
            _end(job, Job.State.FAILED, f"Something unexpected went wrong ({reason}). The server's log has details.")
        else:
            _end(job, Job.State.DONE)


def abandon(job: Job, crash: str = "") -> None:
    """Settle a running job that will not finish: queue it again if that is safe, or else end it.

    `crash` says what went wrong, unless the job was stopped on purpose. Only crashes count towards giving up.
    """
    crashes = job.crashes + bool(crash)
    if job.unchanged().filter(cancel_requested=True).exists():
        _end(job, Job.State.CANCELLED)
    elif not HANDLERS[job.kind].repeatable:
        _end(job, Job.State.INTERRUPTED, f"{crash or 'The worker was stopped.'} The job was not repeated.")
    elif crashes >= MAX_CRASHES:
        _end(job, Job.State.INTERRUPTED, f"{crash} The job was given up after {crashes} tries.")
    else:
        job.unchanged().update(
            state=Job.State.QUEUED, crashes=crashes, sent_at=None, lease_until=None, done=0, stage=""
        )


def _survive(job: Job, error: Exception) -> None:
    """Settle a job whose database failed. If even that fails, the job's lease lapses."""
    if not connection.in_atomic_block:
        close_old_connections()
    if disk_is_full(error) and HANDLERS[job.kind].repeatable:
        logger.warning("The %s waits, because the disk is full.", job)
        _wait_for_room(job)
    else:
        logger.error("The %s lost the database.", job, exc_info=error)
        abandon(job, crash=f"The database failed: {str(error).partition(chr(10))[0]}.")


def _wait_for_room(job: Job) -> None:
    """Queue the job for after a lease. It counts no crash, since giving up would discard an upload."""
    while not job.stopping:
        try:
            job.unchanged().update(state=Job.State.QUEUED, sent_at=Now(), lease_until=None, stage=WAITING_FOR_ROOM)
        except OperationalError as error:
            if not disk_is_full(error):
                raise
            time.sleep(1)  # There is no room even to say so.
        else:
            return


@contextmanager
def _claimed(job_id: int, queue: str | None) -> Iterator[Job | None]:
    # A kind that this version doesn't know is left for a worker that does.
    queued = Job.objects.filter(pk=job_id, state=Job.State.QUEUED, kind__in=HANDLERS)
    if queue:
        queued = queued.filter(ITS_TIME_HAS_COME, is_long=queue == LONG_IMPORTS)
    if not queued.update(
        state=Job.State.RUNNING, attempt=F("attempt") + 1, started_at=Now(), lease_until=Now() + lease(), waits_for=""
    ):
        yield None
        return
    job = Job.objects.select_related("project").get(pk=job_id)
    _running[job_id, job.attempt] = job
    try:
        yield job
    finally:
        del _running[job_id, job.attempt]


@transaction.atomic
def _end(job: Job, state: Job.State, error: str = "") -> None:
    ending = {"state": state, "error": storable(error), "ended_at": Now(), "lease_until": None}
    if not job.unchanged().update(done=job.done, total=job.total, **ending):
        return
    job.refresh_from_db()
    if on_end := HANDLERS[job.kind].on_end:
        try:
            with transaction.atomic():
                on_end(job)
        except (OperationalError, InterfaceError):
            raise  # The end is undone with it, and both are tried again when the lease lapses.
        except Exception:
            logger.exception("Tidying up after the %s failed.", job)
