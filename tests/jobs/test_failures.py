"""Real processes, killed and cut off."""

import time

import httpx2
import psycopg
import pytest

from inspector.jobs import broker
from inspector.jobs.lifecycle import enqueue
from inspector.jobs.locks import Busy, project_lock
from inspector.jobs.models import Job, worker_alive
from inspector.jobs.worker import THREADS
from tests.jobs.samples import PROGRAM, let_go, trail
from tests.support.services import PostgresServer
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("same_database")
LEASE = 2


@pytest.fixture(autouse=True)
def short_lease(process_env):
    process_env["INSPECTOR_LEASE_SECONDS"] = str(LEASE)


@pytest.fixture
def own_redis(redis_server, process_env, settings):
    settings.REDIS_URL = process_env["REDIS_URL"] = redis_server.url
    broker._sender.cache_clear()
    yield redis_server
    broker._sender.cache_clear()


@pytest.fixture(params=["serve", "worker"])
def start_either(request, start):
    """Start a server with its own worker, or a separate worker on Redis."""
    if request.param == "serve":
        return lambda: start("serve", "--port", "0", program=PROGRAM)
    request.getfixturevalue("own_redis")
    return lambda: start("worker", program=PROGRAM)


def wait_for(job, *events):
    wait_until(lambda: len(trail(job)) >= len(events), events)
    assert trail(job) == list(events)


def state_of(job):
    return Job.objects.get(pk=job.pk).state


def test_after_a_kill_an_import_is_repeated_and_a_paid_job_is_not(start_either, project):
    first = start_either()
    importing, paid = enqueue(project, "sample-import"), enqueue(project, "sample-paid")
    wait_for(importing, "started")
    wait_for(paid, "started")

    first.kill()
    let_go(importing)
    let_go(paid)
    start_either()

    wait_for(importing, "started", "started", "done")
    wait_for(paid, "started", "interrupted")


def test_imports_never_hold_up_a_resend(start_either, project):
    start_either()
    imports = [enqueue(project, "sample-import") for _ in range(THREADS["imports"] + 3)]
    wait_until(lambda: sum(bool(trail(job)) for job in imports) == THREADS["imports"])

    paid = enqueue(project, "sample-paid")
    let_go(paid)
    wait_for(paid, "started", "done")

    for job in imports:
        let_go(job)
    for job in imports:
        wait_for(job, "started", "done")


def test_ctrl_c_hands_back_an_import_and_does_not_wait_for_a_hung_call(serve, project):
    server = serve(program=PROGRAM)
    importing, hung = enqueue(project, "sample-import"), enqueue(project, "sample-hung")
    wait_for(importing, "started")
    wait_for(hung, "started")

    assert server.interrupt() == 0
    assert (state_of(importing), state_of(hung)) == ("queued", "interrupted")
    assert not worker_alive()
    assert "Traceback" not in server.output


def test_with_two_workers_a_long_job_delivered_many_times_runs_once(own_redis, start, project):
    start("worker", program=PROGRAM)
    start("worker", program=PROGRAM)
    job = enqueue(project, "sample-paid")
    assert all(broker.send(job) for _ in range(10))
    wait_for(job, "started")

    time.sleep(2 * LEASE)  # Only the heartbeat keeps the other worker from calling it dead.
    let_go(job)

    wait_for(job, "started", "done")


def test_a_job_queued_while_redis_is_down_runs_when_it_is_back(own_redis, start, project):
    start("worker", program=PROGRAM)
    wait_for(enqueue(project, "sample-quick"), "started", "done")
    own_redis.stop()

    job = enqueue(project, "sample-quick")
    assert Job.objects.get(pk=job.pk).sent_at is None
    own_redis.start()

    wait_for(job, "started", "done")


def test_a_job_whose_message_redis_lost_still_runs(own_redis, start, project):
    job = enqueue(project, "sample-quick")
    assert Job.objects.get(pk=job.pk).sent_at is not None
    own_redis.stop()
    own_redis.start()

    start("worker", program=PROGRAM)

    wait_for(job, "started", "done")


def test_a_rediss_address_is_never_used_without_tls(own_redis, settings):
    assert broker.broker_reachable()

    settings.REDIS_URL = own_redis.url.replace("redis:", "rediss:")  # This server speaks no TLS.
    broker._sender.cache_clear()

    assert not broker.broker_reachable()


def test_a_project_is_locked_until_its_holder_is_killed(serve, project, other_project):
    server = serve(program=PROGRAM)
    wait_for(enqueue(project, "sample-locking"), "started")

    with project_lock(other_project, timeout=0), pytest.raises(Busy), project_lock(project, timeout=0.2):
        pass
    server.kill()

    with project_lock(project, timeout=30), project_lock(project, timeout=0):
        pass


def test_jobs_of_one_project_take_turns_within_a_process(serve, project):
    serve(program=PROGRAM)
    first = enqueue(project, "sample-locking")
    wait_for(first, "started")
    second = enqueue(project, "sample-locking")
    wait_until(lambda: state_of(second) == "running")

    time.sleep(0.3)
    assert trail(second) == []
    let_go(first)

    wait_for(second, "started")


def test_a_server_and_its_jobs_outlive_a_restart_of_postgresql(serve, request):
    postgres = PostgresServer()
    postgres.start()
    request.addfinalizer(postgres.remove)
    server = serve(program=PROGRAM, env={"DATABASE_URL": postgres.url})

    def sql(statement):
        with psycopg.connect(postgres.url) as connection:
            return connection.execute(statement).fetchone()

    sql(
        "INSERT INTO jobs_job (project_id, kind, state, done, total, stage, error, cancel_requested, attempt, crashes,"
        " created_at) VALUES (1, 'sample-import', 'queued', 0, 0, '', '', false, 0, 0, now()) RETURNING id"
    )
    wait_until(lambda: sql("SELECT stage FROM jobs_job") == ("Waiting",))
    postgres.stop()
    assert httpx2.get(f"{server.url}/healthz").status_code == 503
    server.wait_for("lost the database")
    postgres.start()

    wait_until(lambda: sql("SELECT state, attempt FROM jobs_job") == ("running", 2))
    assert httpx2.get(f"{server.url}/readyz").status_code == 200
