"""The accounts on Bedrock, Vertex and Foundry that a project's live runs use."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import msgspec

from inspector.projects.cloud_forms import CLOUDS, LONGEST_SECRET
from inspector.projects.models import Project
from inspector.projects.sealing import SealError, seal, unseal
from inspector.projects.team import is_team


@dataclass(frozen=True)
class Account:
    """It is stored as sealed JSON, so only add to it."""

    region: str = ""
    project_id: str = ""
    resource: str = ""
    key: str = field(default="", repr=False)  # An API key, or Google's access token.
    access_key_id: str = field(default="", repr=False)
    secret_access_key: str = field(default="", repr=False)
    session_token: str = field(default="", repr=False)
    client_email: str = field(default="", repr=False)
    private_key: str = field(default="", repr=False)

    @property
    def secrets(self) -> list[str]:
        """Those that go into a request's headers."""
        return [
            secret for secret in (self.key, self.access_key_id, self.secret_access_key, self.session_token) if secret
        ]

    @property
    def where(self) -> str:
        return ", ".join(filter(None, (self.project_id, self.region, self.resource)))

    @property
    def missing_library(self) -> str:
        """What to install before it can be used. Empty if nothing is missing."""
        if self.access_key_id and not _is_installed("boto3"):
            return "Signing with an AWS access key needs boto3. Install it: pip install 'anthropic[bedrock]'"
        if self.private_key and not _is_installed("google.auth"):
            return "A service account's key needs google-auth. Install it: pip install 'anthropic[vertex]'"
        return ""


def account_for(project: Project, cloud: str) -> Account | None:
    """The project's own. Failing that the environment's, which is lent only to someone working alone."""
    if stored := project.clouds.filter(cloud=cloud).first():
        try:
            return msgspec.json.decode(unseal(stored.sealed), type=Account)
        except SealError:
            return None  # Never fall back here: that would bill another account than the one chosen.
    return None if is_team() else _from_environment(cloud)


def set_account(project: Project, cloud: str, account: Account) -> None:
    project.clouds.update_or_create(cloud=cloud, defaults={"sealed": seal(msgspec.json.encode(account))})


def _from_environment(cloud: str) -> Account | None:
    """Only what the variables spell out: no profile, no instance metadata, no default chain."""
    given = {name: os.environ.get(variable, "") for name, variable in CLOUDS[cloud].variables.items()}
    if cloud == "bedrock":
        region = {"region": given["region"] or os.environ.get("AWS_DEFAULT_REGION", "")}
        given = ({"key": given["key"]} if given["key"] else given) | region
    if path := given.pop("key_file", ""):
        with suppress(OSError, ValueError), Path(path).open(encoding="utf-8") as file:
            given["key_file"] = file.read(LONGEST_SECRET)
    form = CLOUDS[cloud](given)
    return Account(**form.cleaned_data) if form.is_valid() else None


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False
