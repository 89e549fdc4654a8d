"""Expiring one-time links: the first owner's, invitations and password resets. No mail server is needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from inspector.projects.access import may_reset_password
from inspector.projects.activity import ActivityKind, record_activity
from inspector.projects.members import ownerless_projects, set_role
from inspector.projects.models import Link, Project, Role
from inspector.projects.tokens import digest_of, new_secret

Purpose = Link.Purpose
LIFETIMES = {
    Purpose.FIRST_OWNER: timedelta(days=1),
    Purpose.INVITATION: timedelta(days=7),
    Purpose.PASSWORD_RESET: timedelta(days=1),
}


class DeadLinkError(Exception):
    """The link is unknown, used, withdrawn or expired. A visitor is not told which."""


def first_owner_path() -> str | None:
    """A link for whoever can read the server's output, while some project has no owner."""
    return _new_path("first-owner", Purpose.FIRST_OWNER) if ownerless_projects().exists() else None


def invitation_path(project: Project, role: str, note: str, made_by: User) -> str:
    record_activity(project, made_by, ActivityKind.MEMBERS, f"Invited {note or 'someone'} as {role}")
    return _new_path("join", Purpose.INVITATION, project=project, role=role, note=note, made_by=made_by)


def reset_path(user: User, made_by: User | None) -> str:
    """A link that sets this person's password. It replaces any earlier one."""
    withdraw_resets(user)
    for project in Project.objects.filter(memberships__user=user):
        record_activity(project, made_by, ActivityKind.MEMBERS, f"Made a password reset link for {user}")
    return _new_path("reset-password", Purpose.PASSWORD_RESET, user=user, made_by=made_by)


def withdraw_resets(user: User) -> None:
    Link.objects.filter(purpose=Purpose.PASSWORD_RESET, user=user).delete()


def open_links(purpose: Purpose) -> QuerySet[Link]:
    return Link.objects.filter(purpose=purpose, expires_at__gt=timezone.now()).order_by("pk")


def find(purpose: Purpose, secret: str) -> Link:
    link = open_links(purpose).filter(digest=digest_of(secret)).first()
    if link is None or (purpose == Purpose.FIRST_OWNER and not ownerless_projects().exists()):
        raise DeadLinkError
    if link.user and link.made_by and not may_reset_password(link.made_by, link.user):
        raise DeadLinkError  # The person has since gained access that the link's maker lacks.
    return link


@contextmanager
def spending(link: Link) -> Iterator[None]:
    """Do the link's work in the transaction that uses it up, so that of two visitors only one succeeds."""
    same = {"purpose": link.purpose} if link.purpose == Purpose.FIRST_OWNER else {"pk": link.pk}
    with transaction.atomic():
        if not Link.objects.filter(**same).delete()[0]:
            raise DeadLinkError
        yield


def admit(link: Link, user: User) -> None:
    """Give someone what an invitation, or the first owner's link, offers."""
    if link.project:
        set_role(link.project, user, link.role, actor=link.made_by)
    else:
        for project in ownerless_projects():
            set_role(project, user, Role.OWNER, actor=user)


def _new_path(route: str, purpose: Purpose, **details: Any) -> str:
    Link.objects.filter(expires_at__lt=timezone.now()).delete()
    secret, expiry = new_secret(purpose), timezone.now() + LIFETIMES[purpose]
    Link.objects.create(purpose=purpose, digest=digest_of(secret), expires_at=expiry, **details)
    return reverse(route, args=[secret])
