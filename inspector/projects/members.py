"""Who belongs to a project. Every change is logged, and a project that has an owner never loses its last."""

from itertools import count

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils.text import slugify

from inspector.projects.activity import ActivityKind, record_activity
from inspector.projects.models import Membership, Project, Role


class LastOwnerError(Exception):
    def __init__(self) -> None:
        super().__init__("A project needs an owner. Make someone else an owner first.")


@transaction.atomic
def create_project(name: str, owner: User | None) -> Project:
    stem = slugify(name)[:40].strip("-") or "project"
    for number in count(1):
        slug = stem if number == 1 else f"{stem}-{number}"
        project, created = Project.objects.get_or_create(slug=slug, defaults={"name": name})
        if created:
            break
    if owner:
        set_role(project, owner, Role.OWNER, actor=owner)
    return project


def ownerless_projects() -> QuerySet[Project]:
    """Those made while working alone. The first owner takes them over."""
    return Project.objects.exclude(memberships__role=Role.OWNER)


def members_of(project: Project) -> QuerySet[Membership]:
    return project.memberships.select_related("user").order_by("user__username")


@transaction.atomic
def set_role(project: Project, user: User, role: str, actor: User | None) -> None:
    if role != Role.OWNER:
        _step_down(project, user)
    _, joined = project.memberships.update_or_create(user=user, defaults={"role": role})
    summary = f"Added {user} as {role}" if joined else f"Changed the role of {user} to {role}"
    record_activity(project, actor, ActivityKind.MEMBERS, summary)


@transaction.atomic
def remove_member(project: Project, user: User, actor: User | None) -> None:
    _step_down(project, user)
    project.memberships.filter(user=user).delete()
    record_activity(project, actor, ActivityKind.MEMBERS, f"Removed {user}")


def _step_down(project: Project, user: User) -> None:
    Project.objects.select_for_update().get(pk=project.pk)  # Or two owners could step down at once.
    if [owner.user_id for owner in project.memberships.filter(role=Role.OWNER)] == [user.pk]:
        raise LastOwnerError
    project.links.filter(made_by=user).delete()  # Or they could let themselves back in.
