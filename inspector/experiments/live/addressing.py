"""A call as each platform spells it."""

import re
from dataclasses import replace

from inspector.engine.calls.call import Call
from inspector.engine.calls.platforms import CLAUDE_API
from inspector.engine.catalog import Model
from inspector.engine.edits import EditError
from inspector.engine.edits.sendable import for_claude_api
from inspector.engine.jsondata import Json
from inspector.engine.rewrite.settings import DEFAULT_VERSION
from inspector.experiments.live.destinations import own_url
from inspector.experiments.plan import BEDROCK, FOUNDRY, MANTLE, VERTEX, Place

_FIRST_VERSION = {BEDROCK: "bedrock-2023-05-31", VERTEX: "vertex-2023-10-16"}  # These take it in the body.
_BEDROCK_ID = re.compile(r"(?:^|/)(?:([a-z-]+)\.)?(anthropic\.claude[^/]*)\Z")
_GEOGRAPHIES = {"us": ("us",), "ca": ("us", "ca"), "eu": ("eu",), "ap": ("apac", "jp", "au", "in")}
# An id becomes one segment of a path. On Vertex, a colon would choose the method.
_ONE_SEGMENT = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,150}(?P<version>(:[0-9a-z]{1,8}){0,2})")


def model_id(call: Call, place: Place, logged: Call) -> str:
    """What a cloud calls the model. Empty for the Claude API, and `EditError` for an id that may not be sent.

    Every variant is routed as the `logged` call was, or they would be compared at different prices.
    """
    if place.platform == CLAUDE_API:
        return ""
    model = for_claude_api(call).model
    dateless = next(iter(model.aliases), model.id).rpartition("/")[2]
    if place.platform == FOUNDRY:
        name = call.model_name.rpartition("/")[2] if logged.platform == FOUNDRY else dateless  # A deployment.
    elif place.platform == VERTEX:
        name = re.sub(r"-(\d{8})\Z", r"@\1", model.id.rpartition("/")[2])
    elif place.platform == MANTLE:
        name = f"anthropic.{dateless}" if model.known else _bedrock_id(model)
    else:
        name = _profile(logged, place.region) + _bedrock_id(model)
    if not (match := _ONE_SEGMENT.fullmatch(name)) or (match["version"] and place.platform not in (BEDROCK, MANTLE)):
        raise EditError(f"The model's name is not one that {place.name} takes. Choose a model in the editor.")
    return name


def addressed(call: Call, place: Place, model: str) -> Call:
    """With the URL by which its platform's prices and rules are known. Nothing is ever sent to that URL."""
    if place.platform == CLAUDE_API:
        return call
    paths = {BEDROCK: f"/model/{model}/invoke", VERTEX: f"/locations/{place.region}"}
    return replace(call, url=own_url(place) + paths.get(place.platform, ""), region=place.region)


def headers_and_body(call: Call, platform: str, model: str) -> tuple[dict[str, str], Json]:
    """For the platform's client in the SDK, which moves the model and the betas to where they belong."""
    headers = dict(call.headers)
    body = (call.request.to_json() if call.request else {}) | ({"model": model} if model else {})
    if platform in _FIRST_VERSION:
        version = headers.pop("anthropic-version", DEFAULT_VERSION)
        # Bedrock has later versions only for the models that dropped sampling settings.
        is_first = version == DEFAULT_VERSION or (platform == BEDROCK and call.model.custom_sampling)
        body["anthropic_version"] = _FIRST_VERSION[platform] if is_first else version
    return headers, body


def _bedrock_id(model: Model) -> str:
    if match := _BEDROCK_ID.search(model.id):
        return match[2]
    version = "-v1:0" if re.search(r"-\d{8}\Z", model.id) else "-v1" if model.id == "claude-opus-4-6" else ""
    return f"anthropic.{model.id}{version}"


def _profile(logged: Call, region: str) -> str:
    """The logged way of routing, where the region has it. A logged ARN is not used, since it may bill a customer."""
    match = _BEDROCK_ID.search(logged.model_name)
    was = match[1] if match else None
    if region.startswith("us-gov"):
        return "us-gov."
    if match and not was and logged.platform == BEDROCK:
        return ""
    if was == "global" or (logged.platform not in (BEDROCK, MANTLE) and logged.model.regional_premium):
        return "global."
    near = _GEOGRAPHIES.get(region[:2], ("global",)) if region else (was or "global",)
    return f"{was if was in near else near[0]}."
