"""Who belongs to a project. Every change is logged, and a project that has an owner never loses its last."""

from itertools import count

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.text import slugify

from inspector.projects import tokens
from inspector.projects.activity import ActivityKind, name_of, record_activity
from inspector.projects.models import Link, Membership, Project, ProjectToken, Role, Scope

_RANKS: dict[str | None, int] = {None: 0, Role.REVIEWER: 1, Role.EDITOR: 2, Role.OWNER: 3}

owner_stepped_down = Signal()  # With `project`, `user` and `actor`, for what other apps let only an owner set up.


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
    _step_down(project, user, role, actor)
    _, joined = project.memberships.update_or_create(user=user, defaults={"role": role})
    summary = f"Added {user} as {role}" if joined else f"Changed the role of {user} to {role}"
    record_activity(project, actor, ActivityKind.MEMBERS, summary)


@transaction.atomic
def remove_member(project: Project, user: User, actor: User | None) -> None:
    _step_down(project, user, None, actor)
    project.memberships.filter(user=user).delete()
    record_activity(project, actor, ActivityKind.MEMBERS, f"Removed {user}")


def check_owner_remains(project: Project, user: User, role: str | None) -> None:
    if role != Role.OWNER and [owner.user_id for owner in project.memberships.filter(role=Role.OWNER)] == [user.pk]:
        raise LastOwnerError


def tokens_ending(project: Project, user: User, role: str | None) -> list[ProjectToken]:
    """Those that someone could have copied, and could not get in their new role. None stands for leaving.

    Every editor can see the recorder's address. An API token was shown only to the owner who made it.
    """
    before, lost = _role_of(project, user), Q(pk__in=[])
    if _RANKS[role] < _RANKS[Role.EDITOR] <= _RANKS[before]:
        lost |= Q(scope=Scope.RECORD)
    if _RANKS[role] < _RANKS[Role.OWNER] <= _RANKS[before]:
        lost |= Q(scope__in=[Scope.API, Scope.METRICS], made_by__in=[name_of(user), ""])
    return list(tokens.in_force(project).filter(lost))


def links_ending(project: Project, user: User, role: str | None) -> list[Link]:
    """Those with which someone could let themselves back in."""
    if _RANKS[role] >= _RANKS[_role_of(project, user)]:
        return []
    invitations = Q(project=project) & (Q(made_by=user) | Q(seen_by=user))
    resets = Q(made_by=user, user__memberships__project=project)
    return list(Link.objects.filter(invitations | resets, expires_at__gt=timezone.now()).distinct().order_by("pk"))


def _role_of(project: Project, user: User) -> str | None:
    return project.memberships.filter(user=user).values_list("role", flat=True).first()


def _step_down(project: Project, user: User, role: str | None, actor: User | None) -> None:
    Project.objects.select_for_update().get(pk=project.pk)  # Or two owners could step down at once.
    check_owner_remains(project, user, role)
    if role != Role.OWNER and _role_of(project, user) == Role.OWNER:
        owner_stepped_down.send(Membership, project=project, user=user, actor=actor)
    for link in links_ending(project, user, role):
        link.delete()
    for token in tokens_ending(project, user, role):
        tokens.replace(token)
        record_activity(project, actor, ActivityKind.TOKENS, f"Replaced the token {token}, which {user} could copy")
