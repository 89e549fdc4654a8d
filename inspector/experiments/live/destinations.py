"""Where a live run goes, and on whose account. A host comes from the operator or an owner, and never from a log."""

from django.conf import settings

from inspector.engine.calls.platforms import CLAUDE_API
from inspector.experiments.models import Run
from inspector.experiments.plan import BEDROCK, FOUNDRY, MANTLE, PLATFORMS, VERTEX, Place
from inspector.formats.masking import mask_url
from inspector.projects.api_key import api_key_for
from inspector.projects.clouds import Account, account_for
from inspector.projects.models import Project

_NO_KEY = "There is no API key. Add one in the project's settings or, working alone, set ANTHROPIC_API_KEY."
_CLOUD_OF = {BEDROCK: "bedrock", MANTLE: "bedrock", VERTEX: "vertex", FOUNDRY: "foundry"}
_SETTING_OF = {
    CLAUDE_API: "UPSTREAM_URL",
    BEDROCK: "BEDROCK_URL",
    MANTLE: "BEDROCK_MANTLE_URL",
    VERTEX: "VERTEX_URL",
    FOUNDRY: "FOUNDRY_URL",
}


class Unusable(Exception):
    """Why a run cannot go where it was meant to, in words fit for the page."""


def usual_platform(project: Project, logged: str) -> str:
    """The logged one, unless the project has a key for the Claude API and nothing for that cloud."""
    if logged not in _CLOUD_OF:
        return CLAUDE_API
    is_set_up = project.clouds.filter(cloud=_CLOUD_OF[logged]).exists() or _account(project, logged)
    return logged if is_set_up or not api_key_for(project) else CLAUDE_API


def place_on(project: Project, platform: str) -> Place:
    return _place(platform, _account(project, platform) or Account())


def account_to_send(run: Run, project: Project) -> Account:
    """Raises `Unusable` unless the credentials of this moment lead to the place that the confirmation shows."""
    place = run.plan.place
    if (account := _account(project, place.platform)) is None:
        missing = f"There are no credentials for {PLATFORMS[place.platform]}. An owner adds them in Settings, Clouds."
        raise Unusable(_NO_KEY if place.platform == CLAUDE_API else missing)
    now = _place(place.platform, account)
    if now != place or destination(now) != run.destination:
        shown = "confirmed" if run.confirmed_at else "shown"
        there = f"Calls now go to {now.name} at {destination(now)}"
        raise Unusable(f"{there}, which is not the destination that was {shown}. Start a new run.")
    if account.missing_library:
        raise Unusable(account.missing_library)
    return account


def destination(place: Place) -> str:
    """As people are shown it. Empty for a cloud without credentials."""
    if place.platform != CLAUDE_API and not (place.region or place.resource):
        return ""
    paths = {BEDROCK: "", VERTEX: f"/projects/{place.project_id}/locations/{place.region}"}
    return mask_url(base_url(place)).rstrip("/") + paths.get(place.platform, "/v1/messages")


def base_url(place: Place) -> str:
    return getattr(settings, _SETTING_OF[place.platform]) or own_url(place)


def variable_for(place: Place) -> str:
    return f"INSPECTOR_{_SETTING_OF[place.platform]}"


def own_url(place: Place) -> str:
    """The cloud's own address, as its client in the SDK spells it."""
    region = place.region
    google = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    return {
        BEDROCK: f"https://bedrock-runtime.{region}.amazonaws.com",
        MANTLE: f"https://bedrock-mantle.{region}.api.aws/anthropic",
        VERTEX: f"https://{google.get(region, f'{region}-aiplatform')}.googleapis.com/v1",
        FOUNDRY: f"https://{place.resource}.services.ai.azure.com/anthropic",
    }[place.platform]


def _account(project: Project, platform: str) -> Account | None:
    if platform in _CLOUD_OF:
        return account_for(project, _CLOUD_OF[platform])
    return Account(key=key) if (key := api_key_for(project)) else None


def _place(platform: str, account: Account) -> Place:
    return Place(platform, account.region, account.project_id, account.resource)
