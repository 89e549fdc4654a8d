"""Add, pause and remove destinations. Every change is logged, by name and never by address."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, QuerySet

from inspector.alerts.models import Destination
from inspector.alerts.sending import webhook
from inspector.conversations.models import StoredCall
from inspector.projects.activity import ActivityKind, name_of, record_activity
from inspector.projects.models import Project
from inspector.projects.sealing import seal

MOST = 10  # In one project.


@transaction.atomic
def add(
    project: Project, kind: Destination.Kind, name: str, address: str, site: str, actor: User | None
) -> tuple[Destination, str]:
    """It gives a webhook's signing secret too, which cannot be had again."""
    secret = webhook.new_secret() if kind == Destination.Kind.WEBHOOK else ""
    destination = project.destinations.create(
        kind=kind,
        name=name,
        sealed_address=seal(address.encode()),
        sealed_secret=seal(secret.encode()) if secret else b"",
        site=site,
        after_call=StoredCall.objects.aggregate(last=Max("pk"))["last"] or 0,
        made_by=name_of(actor),
    )
    record_activity(project, actor, ActivityKind.SETTINGS, f"Added the alert destination {name}")
    return destination, secret


@transaction.atomic
def remove(destination: Destination, actor: User | None) -> None:
    destination.delete()
    record_activity(destination.project, actor, ActivityKind.SETTINGS, f"Removed the alert destination {destination}")


@transaction.atomic
def resume(destination: Destination, actor: User | None) -> None:
    """Whoever resumes it answers for it from then on."""
    if Destination.objects.filter(pk=destination.pk, paused=True).update(paused=False, made_by=name_of(actor)):
        summary = f"Resumed the alert destination {destination}"
        record_activity(destination.project, actor, ActivityKind.SETTINGS, summary)


def made_by(project: Project, owner: User) -> QuerySet[Destination]:
    """As with tokens, one that was made before there were accounts may be any owner's."""
    return project.destinations.filter(paused=False, made_by__in=[name_of(owner), ""])


def pause_those_of(project: Project, user: User, actor: User | None, **signal_arguments: object) -> None:
    """Only they know where it leads, which may be a channel that they can still read."""
    for destination in made_by(project, user):
        Destination.objects.filter(pk=destination.pk).update(paused=True)
        summary = f"Paused the alert destination {destination}, since {user} is no longer an owner"
        record_activity(project, actor, ActivityKind.SETTINGS, summary)
