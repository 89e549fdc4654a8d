import pytest
from django.core.management import CommandError
from django.http import HttpResponse

from inspector.projects import tokens
from inspector.projects.access import needs_token
from inspector.projects.api_key import api_key_for, set_api_key
from inspector.projects.models import Project, ProjectToken, Scope
from inspector.projects.option import project_named
from inspector.projects.sealing import SealError, seal, unseal
from inspector.projects.team import start_team


def test_what_was_sealed_opens_only_while_its_key_is_current_or_listed_as_old(settings):
    sealed = seal(b"private")
    old, settings.SECRET_KEY = settings.SECRET_KEY, "another key"
    with pytest.raises(SealError):
        unseal(sealed)

    settings.SECRET_KEY_FALLBACKS = [old]
    assert unseal(sealed) == b"private"


def test_the_environments_key_is_lent_only_when_alone(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "from-environment")
    assert api_key_for(project) == "from-environment"

    start_team()
    assert api_key_for(project) is None


def test_a_projects_own_key_wins_even_when_it_cannot_be_read(project, monkeypatch, settings):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "from-environment")
    set_api_key(project, "its-own")
    assert api_key_for(Project.objects.get()) == "its-own"
    assert b"its-own" not in bytes(Project.objects.get().sealed_api_key)

    settings.SECRET_KEY = "another key"
    assert api_key_for(project) is None


def test_an_api_token_is_stored_only_as_a_digest(project):
    token, secret = tokens.issue(project, Scope.API, "CI")

    assert secret not in str(ProjectToken.objects.values().get())
    assert not token.sealed_secret
    assert tokens.authenticate(secret, Scope.API) == tokens.authenticate(secret, Scope.RECORD) == token


def test_a_recording_token_can_be_shown_again_until_it_is_revoked(project):
    secret = tokens.recording_secret(project)
    assert tokens.recording_secret(project) == secret
    assert tokens.authenticate(secret, Scope.API) is None

    tokens.revoke(tokens.authenticate(secret, Scope.RECORD))
    assert tokens.authenticate(secret, Scope.RECORD) is None
    assert tokens.recording_secret(project) != secret


def test_a_token_in_the_address_or_the_header_names_its_project(rf, other_project):
    view = needs_token(Scope.RECORD)(lambda request, project: HttpResponse(project.slug))
    secret = tokens.recording_secret(other_project)

    assert view(rf.post("/", headers={"Authorization": "Bearer the-callers-key"}), token=secret).content == b"other"
    assert view(rf.post("/", headers={"Authorization": f"Bearer {secret}"})).content == b"other"
    assert view(rf.post("/")).status_code == 401


def test_a_command_given_an_unknown_project_lists_the_known(other_project):
    assert project_named("other") == other_project
    with pytest.raises(CommandError, match="default, other"):
        project_named("otter")
