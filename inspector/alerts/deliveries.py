"""A delivery's way from queued to delivered or given up. Each has a job, which rests between its tries."""

import uuid
from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from inspector.alerts import messages
from inspector.alerts.models import Alert, Delivery, Destination
from inspector.alerts.sending import NotDelivered, mail, webhook
from inspector.conversations.storage.acceptances import accepted_keys
from inspector.jobs.lifecycle import enqueue
from inspector.jobs.models import Job, TryLater
from inspector.projects.models import Project
from inspector.projects.sealing import SealError, unseal

KIND = "deliver"
# The seconds between tries: a little over a day in all.
RESTS = (5, 60, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 10 * 3600)


def queue(alert: Alert, event: Delivery.Event, destinations: Iterable[Destination]) -> None:
    """Call it in the transaction that changes the alert."""
    for destination in destinations:
        # Worked out, not drawn, so that a server restored from a backup gives the same news the same id.
        identity = uuid.uuid5(alert.uid, f"{alert.times_raised} {event} {destination.pk}")
        _queue(destination, alert, identity, messages.about(alert, event, destination))


@transaction.atomic
def queue_test(destination: Destination) -> None:
    """Only the latest test is kept, and none is added while one waits."""
    tests = destination.deliveries.filter(alert=None)
    if not tests.filter(state=Delivery.State.WAITING).exists():
        tests.delete()
        _queue(destination, None, uuid.uuid4(), messages.for_a_test(destination))


def _queue(destination: Destination, alert: Alert | None, identity: uuid.UUID, message: messages.Message) -> None:
    job = enqueue(destination.project, KIND)
    destination.deliveries.create(
        alert=alert, job=job, event=message["type"], message_id=f"msg_{identity.hex}", message=message
    )


def deliver(job: Job) -> None:
    waiting = Delivery.objects.filter(job=job, state=Delivery.State.WAITING)
    if not (delivery := waiting.select_related("destination", "alert").first()):
        return  # It was delivered just before a crash, or its destination is gone.
    if reason := _why_not_to_send(delivery, job.project):
        waiting.update(state=Delivery.State.DROPPED, problem=reason)
        return
    _wait_for_earlier(delivery)
    job.report(0, 1)  # It raises if the job has passed to another worker meanwhile.
    tries = delivery.tries + 1
    waiting.update(tries=tries, tried_at=timezone.now())
    try:
        _send(delivery)
    except NotDelivered as failure:
        if failure.final or tries > len(RESTS) or not delivery.alert:
            waiting.update(state=Delivery.State.FAILED, problem=str(failure))
            return
        waiting.update(problem=str(failure))
        raise TryLater(timedelta(seconds=max(RESTS[tries - 1], min(failure.retry_after, RESTS[-1])))) from None
    waiting.update(state=Delivery.State.DELIVERED, problem="")


def settle(job: Job) -> None:
    """For a job that ended while its delivery still waited."""
    waiting = Delivery.objects.filter(job=job, state=Delivery.State.WAITING)
    if job.state == Job.State.CANCELLED:
        waiting.update(state=Delivery.State.DROPPED, problem="It waited in a restored backup, and may have been sent.")
    else:
        waiting.update(state=Delivery.State.FAILED, problem=job.error[:300])


def latest_of_each(project: Project) -> QuerySet[Delivery]:
    """Each destination's latest delivery, which tells whether it works."""
    latest = Delivery.objects.filter(destination__project=project).values("destination").annotate(last=Max("pk"))
    return Delivery.objects.filter(pk__in=latest.values("last"))


def _why_not_to_send(delivery: Delivery, project: Project) -> str:
    if not delivery.alert:
        return ""
    if delivery.destination.paused:
        return "The destination was paused."
    return "The finding was accepted." if delivery.alert.finding in accepted_keys(project) else ""


def _wait_for_earlier(delivery: Delivery) -> None:
    """Or a receiver that was down could hear of an end before its beginning."""
    earlier = delivery.destination.deliveries.filter(alert=delivery.alert, pk__lt=delivery.pk)
    if first := earlier.filter(state=Delivery.State.WAITING).exclude(job=None).values("job__not_before").first():
        now = timezone.now()
        raise TryLater(max(first["job__not_before"] or now, now) - now + timedelta(seconds=1))


def _send(delivery: Delivery) -> None:
    destination = delivery.destination
    try:
        address = unseal(destination.sealed_address).decode()
        if destination.kind == Destination.Kind.EMAIL:
            mail.send(address, delivery.message_id, delivery.message)
        else:
            webhook.post(address, unseal(destination.sealed_secret).decode(), delivery.message_id, delivery.message)
    except SealError:
        raise NotDelivered("Its address was encrypted with another secret key. Remove it, and add it again.") from None
