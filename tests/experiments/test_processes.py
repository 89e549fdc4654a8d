"""Resends through real Redis and worker processes, and what becomes of them when a worker dies."""

from decimal import Decimal

import pytest
import redis

from inspector.experiments.comparison import Comparison
from inspector.experiments.live.spending import spent_this_month
from inspector.experiments.models import Attempt, Run
from inspector.jobs import broker
from inspector.jobs.models import Job
from tests.experiments.traffic import KEY
from tests.support import stand_in as answers
from tests.support.waiting import wait_until


@pytest.fixture(autouse=True)
def quick_leases(same_database, process_env):
    process_env["INSPECTOR_LEASE_SECONDS"] = "3"


@pytest.fixture
def on_redis(draft, redis_url, settings):
    """This process queues its jobs there too."""
    settings.REDIS_URL = redis_url
    broker._sender.cache_clear()
    yield redis.Redis.from_url(redis_url)
    broker._sender.cache_clear()


def end_of(run):
    return wait_until(lambda: Job.objects.filter(run=run).exclude(ended_at=None).first(), "the run's end").state


def states(run):
    return list(run.attempts.values_list("state", flat=True))


def test_a_resend_goes_through_redis_to_a_worker_without_its_key(draft, api, person, on_redis, worker):
    person.post("resend-simulated", draft.pk)
    simulated = Run.objects.get()
    live = person.confirms(person.prepares(draft))
    messages = on_redis.lrange("inspector:live", 0, -1)
    assert [len(message) < 1500 and KEY.encode() not in message for message in messages] == [True, True]
    process = worker(env={"ANTHROPIC_LOG": "debug"})
    assert (end_of(simulated), end_of(live)) == ("done", "done")
    assert "Simulated: the edit saves" in person.reads(simulated)
    assert "Measured: the edit saves" in person.reads(live)
    assert len(api.received) == 4
    assert KEY not in process.output
    assert "/v1/messages" not in process.output


def test_after_kill_9_the_call_under_way_waits_for_a_person(draft, api, person, worker):
    api.script(answers.hang())
    run, first = person.confirms(person.prepares(draft)), worker()
    wait_until(lambda: api.received, "the first call")
    assert states(run) == ["sending"]
    first.kill()
    worker()
    assert (end_of(run), states(run), len(api.received)) == ("interrupted", ["unsure"], 1)
    assert "may have been billed" in person.reads(run)
    person.post("go-on-with-run", run.pk, job=run.job_id)
    assert (end_of(run), len(api.received)) == ("done", 5)
    assert Comparison(run).best.saved > 0


def test_cancel_ends_a_run_whose_upstream_hangs(draft, api, person, worker):
    api.script(answers.hang())
    run = person.confirms(person.prepares(draft))
    worker()
    wait_until(lambda: api.received, "the first call")
    assert "call 1 of 4" in person.reads(run)
    person.post("cancel-run", run.pk)
    assert (end_of(run), states(run), len(api.received)) == ("cancelled", ["unsure"], 1)


def test_runs_at_once_cannot_pass_the_monthly_cap_together(draft, api, person, project, worker):
    api.script(*[answers.hang()] * 4)
    runs = [person.confirms(person.prepares(draft)) for _ in range(4)]
    project.monthly_cap_usd = round(runs[0].plan.sends[0].most_cost * Decimal("1.5"), 2)
    project.save()
    worker()
    wait_until(lambda: Job.objects.filter(state="failed", error__contains="monthly cap").count() == 3, "three refusals")
    assert Attempt.objects.count() == 1
    assert 0 < spent_this_month(project) <= project.monthly_cap_usd
