import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F

from inspector.jobs import lifecycle
from inspector.jobs.handlers import HANDLERS, Handler
from inspector.jobs.locks import project_lock
from inspector.jobs.models import Job, JobError, lease
from inspector.jobs.schedule import queue_due


@pytest.fixture
def always_due(project, monkeypatch):
    def register(run=lambda job: None):
        monkeypatch.setitem(HANDLERS, "test", Handler(run, "imports", True, None, lambda: [project]))

    return register


def leases_until_queued_again():
    lifecycle.run(Job.objects.get(state="queued").pk)
    for leases in range(20):
        queue_due()
        if Job.objects.filter(state="queued").exists():
            return leases
        Job.objects.update(ended_at=F("ended_at") - lease() - timedelta(seconds=1))
    return None


def test_a_due_job_is_queued_once_and_rests_after_it_ran(always_due):
    always_due()
    queue_due()
    queue_due()

    assert Job.objects.count() == 1
    assert leases_until_queued_again() == 1


def test_a_due_job_that_keeps_failing_rests_longer_each_time(always_due):
    def fail(job):
        raise JobError("No.")

    always_due(fail)
    queue_due()

    assert [leases_until_queued_again() for _ in range(3)] == [2, 4, 8]


def test_nothing_is_queued_for_a_project_that_someone_is_changing(transactional_db, always_due, project):
    always_due()
    other = threading.Thread(target=lambda: (queue_due(), connection.close()))
    with project_lock(project):
        other.start()
        other.join()
    assert not Job.objects.exists()

    queue_due()
    assert Job.objects.exists()
