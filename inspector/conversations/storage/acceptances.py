"""Accept a finding, or take that back. Doing either twice does it once."""

from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse

from inspector.engine.reports.finding_keys import finding_id
from inspector.projects.activity import ActivityKind, name_of, record_activity
from inspector.projects.models import Project


def accepted_keys(project: Project) -> set[str]:
    return set(project.acceptances.values_list("finding", flat=True))


@transaction.atomic
def accept(project: Project, user: User | None, key: str, title: str, reason: str) -> bool:
    """False if it was accepted already. `title` goes to the activity log, so it must not quote a prompt."""
    _, is_new = project.acceptances.get_or_create(finding=key, defaults={"reason": reason, "by": name_of(user)})
    if is_new:
        _record(project, user, key, f"Accepted {title}: {reason}")
    return is_new


@transaction.atomic
def reopen(project: Project, user: User | None, key: str, title: str) -> None:
    if project.acceptances.filter(finding=key).delete()[0]:
        _record(project, user, key, f"Stopped accepting {title}")


def _record(project: Project, user: User | None, key: str, summary: str) -> None:
    record_activity(
        project, user, ActivityKind.FINDINGS, summary, reverse("finding", args=[project.slug, finding_id(key)])
    )
