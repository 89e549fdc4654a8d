"""The key that a project's live sends use."""

import os

from inspector.projects.models import Project
from inspector.projects.sealing import SealError, seal, unseal
from inspector.projects.team import is_team


def api_key_for(project: Project) -> str | None:
    """The project's own key. Failing that the environment's, which is lent only to someone working alone."""
    if project.sealed_api_key:
        try:
            return unseal(project.sealed_api_key).decode()
        except SealError:
            return None  # Never fall back here: that would bill another account than the one chosen.
    return None if is_team() else os.environ.get("ANTHROPIC_API_KEY", "").strip() or None


def set_api_key(project: Project, key: str | None) -> None:
    project.sealed_api_key = seal(key.encode()) if key else b""
    project.save(update_fields=["sealed_api_key"])
