from django.contrib.auth.models import User

from inspector.conversations.models import StoredCall
from inspector.engine.figures import counted
from inspector.projects.models import Project


def contents() -> str:
    """Enough to notice that a command was given the wrong database."""
    projects, calls, accounts = Project.objects.count(), StoredCall.objects.count(), User.objects.count()
    return f"{counted(projects, 'project')}, {counted(calls, 'call')} and {counted(accounts, 'account')}"
