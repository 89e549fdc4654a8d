"""Real workers on Redis, a real receiver, and a kill at each moment that matters."""

import signal
import threading

import pytest
from django.conf import settings

from inspector.alerts import deliveries
from inspector.alerts.models import Alert, Delivery
from inspector.jobs.lifecycle import enqueue
from inspector.jobs.models import Job
from inspector.jobs.worker import THREADS
from tests.alerts.conftest import add_webhook
from tests.alerts.dying import PROGRAM
from tests.alerts.regressions import raised
from tests.alerts.traffic import BROKEN, HEALTHY, log
from tests.conversations.logs import ingest
from tests.support.visitor import Visitor
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def short_lease(same_database, process_env):
    process_env["INSPECTOR_LEASE_SECONDS"] = "1"


def wait_for_delivery():
    wait_until(Delivery.objects.filter(state="delivered", job__state="done").exists, "the delivery")


@pytest.mark.parametrize(
    ("moment", "heard_before", "heard"),
    [
        ("before the alert is committed", 0, 1),
        ("before the broker is told", 0, 1),
        ("before the request leaves", 0, 1),
        ("before the answer is recorded", 1, 2),  # Only the id tells the receiver that this is a repeat.
        ("before the job has ended", 1, 1),
    ],
)
def test_a_killed_worker_loses_no_alert(project, webhook, receiver, worker, moment, heard_before, heard):
    ingest(project, log(HEALTHY, BROKEN))
    assert worker(program=PROGRAM, env={"DIE_AT": moment}, ready="").popen.wait(60) == -signal.SIGKILL
    assert len(receiver.posted) == heard_before

    worker()
    wait_for_delivery()

    assert receiver.events == ["began"] * heard
    assert len({(one.headers["webhook-id"], one.body) for one in receiver.posted}) == 1
    assert (Alert.objects.count(), Delivery.objects.count()) == (1, 1)


def test_a_retry_outlives_the_server(project, webhook, receiver, serve):
    receiver.answers = [503]
    ingest(project, log(HEALTHY, BROKEN))
    first = serve()
    wait_until(Job.objects.exclude(not_before=None).exists, "the first try")
    first.kill()
    second = serve()
    wait_for_delivery()
    assert receiver.ids == [Delivery.objects.get().message_id] * 2
    assert "pelican" not in first.output + second.output


def test_receivers_that_hang_hold_up_no_import(project, receiver, worker):
    let_go = threading.Event()
    receiver.answers = [lambda out: let_go.wait(30)] * (THREADS["alerts"] + 1)
    for number in range(len(receiver.answers)):
        deliveries.queue_test(add_webhook(project, receiver, f"Slow {number}"))
    worker("--queue", "imports")
    wait_until(lambda: len(receiver.posted) == THREADS["alerts"])

    job = enqueue(project, "analyse")
    wait_until(Job.objects.filter(pk=job.pk, state="done").exists)
    assert set(Delivery.objects.values_list("state", flat=True)) == {"waiting"}
    let_go.set()


def test_a_restored_backup_sends_nothing_that_waited_in_it(project, webhook, receiver, command, serve, tmp_path):
    raised(project)
    target = {"INSPECTOR_DATA_DIR": str(tmp_path / "new"), "DATABASE_URL": ""}
    target["INSPECTOR_SECRET_KEY"] = settings.SECRET_KEY
    command("backup", tmp_path / "backup.gz")
    assert command("restore", tmp_path / "backup.gz", env=target).returncode == 0

    visitor = Visitor(serve(env=target))
    wait_until(lambda: "waited in a restored backup" in visitor.get("/p/default/alerts/").text)
    assert receiver.posted == []

    page = "/p/default/alerts/destinations/"
    visitor.post(f"{page}{webhook.pk}/test/", form_at=page)
    assert wait_until(lambda: receiver.events) == ["test"]
