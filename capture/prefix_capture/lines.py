"""An attempt as a line of Prefix Inspector's native log."""

import json
import re
import uuid
from datetime import UTC, datetime
from hashlib import blake2b

from prefix_capture.answers import Json, answer_of
from prefix_capture.attempt import Attempt
from prefix_capture.credentials import harmless_body, harmless_headers, harmless_url, without_keys
from prefix_capture.hashing import without_text

_BEDROCK_REGION = re.compile(r"//bedrock-runtime[\w-]*\.([\w-]+)\.amazonaws")


def line_of(attempt: Attempt, dropped_until: float) -> bytes:
    """With a hash key, this gives a line without text or raises."""
    fields = _fields(attempt, dropped_until)
    if attempt.hash_key is not None:
        fields = without_text(fields, attempt.hash_key)
    return without_keys(_encoded(fields), attempt.headers) + b"\n"


def _fields(attempt: Attempt, dropped_until: float) -> Json:
    message, cut_short = answer_of(attempt)
    url = harmless_url(str(attempt.url or ""))
    region = _BEDROCK_REGION.search(url)
    optional = {
        "first_byte_ms": attempt.first_byte_ms,
        "status": attempt.status,
        "url": url,
        "headers": harmless_headers(attempt.headers),
        "request_id": _request_id(attempt, message or {}),
        "session_id": attempt.conversation,
        "scope": _scope(attempt),
        "region": region and region[1],
        "labels": attempt.labels,
        "caller": attempt.caller,
        "sample": attempt.sample if attempt.sample < 1 else None,
        "dropped_until": dropped_until and _time(dropped_until),
        "cut_short": cut_short,
        "request": harmless_body(json.loads(attempt.body)),
        "response": message and harmless_body(message),
    }
    given = {name: value for name, value in optional.items() if value}
    return {"timestamp": _time(attempt.started), "duration_ms": attempt.duration_ms} | given


def _request_id(attempt: Attempt, message: Json) -> str:
    """An attempt without any id gets one, so that the server can tell it from its twin and from its own repeat."""
    given: str = attempt.answer_headers.get("request-id") or attempt.answer_headers.get("x-amzn-requestid", "")
    return given if given or message.get("id") else f"capture_{uuid.uuid4().hex}"


def _scope(attempt: Attempt) -> str:
    """Calls of different organizations or workspaces share no cache. The recorder makes the same digest."""
    names = ("anthropic-organization-id", "anthropic-workspace-id")
    ids = [attempt.answer_headers.get(name) or attempt.headers.get(name, "") for name in names]
    return blake2b(_encoded(ids), digest_size=16).hexdigest()[:16] if any(ids) else ""


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def _encoded(value: object) -> bytes:
    # A lone surrogate comes out as its JSON escape.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
