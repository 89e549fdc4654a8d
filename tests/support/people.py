"""A cast of accounts. Asking for any of them turns sign-in on, as the first account does on a real server."""

import pytest
from django.contrib.auth.models import User

from inspector.projects.models import Project, Role

PASSWORD = "correct horse battery"


def join(project, username, role):
    user = User.objects.create_user(username, password=PASSWORD)
    project.memberships.create(user=user, role=role)
    return user


@pytest.fixture
def owner(project):
    return join(project, "owner", Role.OWNER)


@pytest.fixture
def editor(project):
    return join(project, "editor", Role.EDITOR)


@pytest.fixture
def reviewer(project):
    return join(project, "reviewer", Role.REVIEWER)


@pytest.fixture
def other_project(project):
    return Project.objects.create(slug="other", name="Other")


@pytest.fixture
def outsider(other_project):
    """The owner of another project."""
    return join(other_project, "outsider", Role.OWNER)
