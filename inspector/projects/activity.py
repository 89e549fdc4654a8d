"""The activity log: who did what in a project."""

from enum import StrEnum

from django.contrib.auth.models import User

from inspector.projects.models import Activity, Project
from inspector.projects.text import storable


class ActivityKind(StrEnum):
    LIVE_SEND = "Live send"
    APPROVAL = "Approval"
    DELETION = "Deletion"
    FINDINGS = "Findings"
    MEMBERS = "Members"
    SETTINGS = "Settings"
    TOKENS = "Tokens"


def name_of(user: User | None) -> str:
    """As a row keeps it to outlive the account. Empty for a command, or for someone working alone."""
    return user.get_username() if user else ""


def record_activity(project: Project, actor: User | None, kind: ActivityKind, summary: str, url: str = "") -> Activity:
    """Add a line, such as "Deleted the upload a.har". It is kept for ever, so it must not quote a prompt."""
    return project.activities.create(actor=name_of(actor), kind=kind, summary=storable(summary), url=url)
