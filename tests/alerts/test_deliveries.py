from datetime import timedelta

from django.utils import timezone

from inspector.alerts import deliveries, destinations
from inspector.alerts.models import Delivery
from inspector.alerts.raising import update_alerts
from inspector.conversations.storage.acceptances import accept
from inspector.jobs import lifecycle, sweeper
from inspector.jobs.models import Job
from tests.alerts.regressions import over, raised


def try_as_a_worker(delivery):
    lifecycle.run(delivery.job_id, "alerts")
    delivery.refresh_from_db()
    return Job.objects.get(pk=delivery.job_id)


def test_it_rests_longer_after_each_failure_and_then_gives_up(project, webhook, receiver):
    receiver.answers = [503] * 20
    raised(project)
    delivery, rests = Delivery.objects.get(), []
    while (job := try_as_a_worker(delivery)).is_active:
        rests.append((job.not_before - job.started_at).total_seconds())
        Job.objects.update(not_before=timezone.now() - timedelta(seconds=1))

    assert all(wanted <= rest < wanted + 60 for wanted, rest in zip(deliveries.RESTS, rests, strict=True))
    assert (delivery.state, delivery.problem) == ("failed", "It answered 503.")
    assert len(receiver.posted) == 9
    assert len({(one.headers["webhook-id"], one.body) for one in receiver.posted}) == 1


def test_a_resting_job_is_neither_sent_nor_started_before_its_time(project, webhook, receiver, monkeypatch):
    receiver.answers, sent = [(429, {"Retry-After": "900"})], []
    monkeypatch.setattr(sweeper, "send", sent.append)
    raised(project)
    job = try_as_a_worker(delivery := Delivery.objects.get())
    assert job.not_before - job.started_at >= timedelta(seconds=900)

    sweeper.resend_queued()
    try_as_a_worker(delivery)
    assert (sent, len(receiver.posted)) == ([], 1)

    Job.objects.update(not_before=timezone.now() - timedelta(seconds=1))
    sweeper.resend_queued()
    try_as_a_worker(delivery)
    assert (sent, delivery.state, delivery.tries, delivery.problem) == ([job], "delivered", 2, "")


def test_an_end_never_overtakes_its_beginning(project, webhook, receiver, run_jobs):
    receiver.answers = [503]
    update_alerts(project, [over(raised(project))])
    for delivery in Delivery.objects.all():
        try_as_a_worker(delivery)
    assert receiver.events == ["began"]
    run_jobs()
    assert receiver.events == ["began", "began", "ended"]


def test_what_waits_is_not_sent_once_the_finding_is_accepted(project, webhook, receiver, run_jobs):
    accept(project, None, raised(project).finding, "a clock", "It is needed.")
    run_jobs()
    assert (Delivery.objects.get().state, receiver.posted) == ("dropped", [])


def test_what_waits_is_not_sent_once_the_destination_is_removed(project, webhook, receiver, run_jobs):
    raised(project)
    destinations.remove(webhook, None)
    run_jobs()
    assert (Job.objects.get().state, receiver.posted) == ("done", [])


def test_a_lost_secret_key_is_named(project, webhook, run_jobs, settings):
    raised(project)
    settings.SECRET_KEY = "another"
    run_jobs()
    assert "another secret key" in Delivery.objects.get(state="failed").problem
