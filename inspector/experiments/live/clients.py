"""The SDK's client for each platform. Every address and credential is given, so that none is looked for."""

import logging
import time
from typing import TYPE_CHECKING, Any

import httpx2
from django.conf import settings

from inspector.engine.jsondata import as_dict, as_text, loads
from inspector.experiments.live.destinations import Unusable, base_url
from inspector.experiments.plan import BEDROCK, FOUNDRY, MANTLE, VERTEX, Place
from inspector.projects import network
from inspector.projects.clouds import Account

if TYPE_CHECKING:
    from anthropic._base_client import SyncAPIClient

_GOOGLE_AUDIENCE = "https://oauth2.googleapis.com/token"
_TOKEN_SECONDS = 30


def client_for(place: Place, account: Account, http: httpx2.Client) -> "SyncAPIClient":
    import anthropic  # It takes seconds to import, and most processes never send.

    for name in ("anthropic", "httpx2", "botocore"):  # At a lower level they log prompts or session tokens.
        logging.getLogger(name).setLevel(logging.WARNING)
    common: dict[str, Any] = {
        "base_url": base_url(place),
        "max_retries": 0,
        "timeout": anthropic.Timeout(network.SILENCE_SECONDS, connect=network.CONNECT_SECONDS),
        "open_telemetry": False,
        "http_client": http,
    }
    signing: dict[str, Any] = {
        "api_key": account.key or None,
        "aws_access_key": account.access_key_id or None,
        "aws_secret_key": account.secret_access_key or None,
        "aws_session_token": account.session_token or None,
    }
    client: SyncAPIClient
    if place.platform == BEDROCK:
        # Made without an API key, it would take AWS_BEARER_TOKEN_BEDROCK from the environment.
        client = anthropic.AnthropicBedrock(api_key="", aws_region=place.region, **common)
        for name, value in signing.items():
            setattr(client, name, value)
    elif place.platform == MANTLE:
        client = anthropic.AnthropicBedrockMantle(aws_region=place.region, **signing, **common)
    elif place.platform == VERTEX:
        client = anthropic.AnthropicVertex(
            region=place.region, project_id=place.project_id, access_token=account.key, **common
        )
    elif place.platform == FOUNDRY:
        client = anthropic.AnthropicFoundry(api_key=account.key, **common)
    else:
        client = anthropic.Anthropic(api_key=account.key, **common)
    client._custom_headers = {}  # From ANTHROPIC_CUSTOM_HEADERS, which no argument turns off.
    return client


def http_client(url: str) -> httpx2.Client:
    return httpx2.Client(transport=network.transport_to(url), follow_redirects=False, trust_env=False)


def google_token(account: Account) -> str:
    """Trade a service account's key for an access token. Google's own credentials class would contact further hosts."""
    from google.auth import crypt, jwt

    now, url = int(time.time()), settings.GOOGLE_TOKEN_URL
    scope = "https://www.googleapis.com/auth/cloud-platform"
    claims = {"iss": account.client_email, "scope": scope, "aud": _GOOGLE_AUDIENCE, "iat": now, "exp": now + 3600}
    assertion = jwt.encode(crypt.RSASigner.from_string(account.private_key), claims)  # type: ignore[no-untyped-call]
    grant = {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion.decode()}
    try:
        with http_client(url) as http:
            response = http.post(url, data=grant, timeout=_TOKEN_SECONDS)
    except httpx2.HTTPError:
        raise Unusable("Google's token service could not be reached. Check INSPECTOR_GOOGLE_TOKEN_URL.") from None
    if not (token := response.is_success and as_text(as_dict(loads(response.content)).get("access_token"))):
        raise Unusable(f"Google did not accept the service account's key (status {response.status_code}).")
    return token
