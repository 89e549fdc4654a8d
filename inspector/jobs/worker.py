"""Celery workers in threads, one for each queue, with the sweeper. `serve` and `worker` run the same thing."""

import logging
import threading
import time
import uuid
from collections.abc import Iterable
from typing import Any, Self

from django.db import Error as DatabaseError
from django.db import connection

from inspector.jobs import broker, lifecycle, schedule, sharing, sweeper
from inspector.jobs.handlers import LONG_IMPORTS
from inspector.jobs.models import Heartbeat, lease

logger = logging.getLogger(__name__)

# Each queue has threads of its own: imports never hold up a resend or recorded calls, nor a slow webhook an import.
THREADS = {"imports": 2, "live": 4, "recorder": 2, "alerts": 4}
LONG_THREADS = 2  # Beside those of `imports`.
WAKE_SECONDS = 0.25
GRACE_SECONDS = 5
BEATS_PER_LEASE = 10


class Worker:
    def __init__(self, queues: Iterable[str] = THREADS) -> None:
        self.queues = sorted(set(queues))
        self._id = uuid.uuid4().hex
        self._stopping = threading.Event()
        self._job_ended = threading.Event()
        self._threads = [
            threading.Thread(target=self._keep_waking, name="waker", daemon=True),
            threading.Thread(target=self._keep_sweeping, name="sweeper", daemon=True),
            threading.Thread(target=self._keep_scheduling, name="scheduler", daemon=True),
        ]

    def start(self) -> Self:
        consumers = [self._consumer(queue, THREADS[queue]) for queue in self.queues]
        if "imports" in self.queues:
            consumers.append(self._consumer(LONG_IMPORTS, LONG_THREADS))
        self._threads += [threading.Thread(target=consumer.start, daemon=True) for consumer in consumers]
        broker.worker_in_process.set()
        sweeper.beat(self._id, self.queues)
        for thread in self._threads:
            thread.start()
        return self

    def is_running(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def stop(self) -> None:
        """Take no more jobs, and give the running ones a moment to stop. The process must exit afterwards."""
        self._stopping.set()
        deadline = time.monotonic() + GRACE_SECONDS
        while (jobs := lifecycle.running_here()) and time.monotonic() < deadline:
            for job in jobs:
                job.stopping = True
            time.sleep(0.05)
        for job in jobs:
            lifecycle.abandon(job)
        Heartbeat.objects.filter(worker=self._id).delete()

    def _consumer(self, queue: str, threads: int) -> Any:
        # Celery keeps the choice of queues on the app, so each consumer has its own.
        app = broker.new_celery_app()

        @app.task(name=broker.TASK, shared=False, bind=True)
        def run_job(task: Any, job_id: int) -> None:
            try:
                if not self._stopping.is_set():
                    lifecycle.run(job_id, task.request.delivery_info["routing_key"])
            finally:
                self._job_ended.set()
                connection.close()

        app.set_default()  # The pool's threads look the task up there.
        return app.WorkController(
            hostname=f"{queue}@{self._id}",
            queues=[queue],
            pool_cls="threads",
            concurrency=threads,
            use_eventloop=False,  # A process has only one event loop.
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        )

    def _keep_sweeping(self) -> None:
        in_touch = True
        while not self._stopping.is_set():
            try:
                sweeper.beat(self._id, self.queues)
                if in_touch:  # After an outage every lease has lapsed: let the other workers renew theirs first.
                    sweeper.recover_lapsed()
                sweeper.resend_queued()
                in_touch = True
            except DatabaseError as error:
                if in_touch:
                    logger.warning("The worker cannot use the database, and keeps trying: %s", error)
                in_touch = False
                connection.close()
            self._stopping.wait(lease().total_seconds() / BEATS_PER_LEASE)

    def _keep_waking(self) -> None:
        while not self._stopping.is_set():
            self._job_ended.clear()
            try:
                sharing.wake()
            except (DatabaseError, OSError):  # The sweeper and the scheduler log these.
                connection.close()
            self._job_ended.wait(WAKE_SECONDS)

    def _keep_scheduling(self) -> None:
        """Apart from the sweeper, so that a slow question never delays a heartbeat."""
        while not self._stopping.is_set():
            try:
                schedule.queue_due()
            except (DatabaseError, OSError) as error:
                logger.warning("The worker could not look for work that is due: %s", error)
            finally:
                connection.close()
            self._stopping.wait(lease().total_seconds())
