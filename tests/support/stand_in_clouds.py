"""How each platform spells a Messages request, and how Bedrock frames a stream."""

import base64
import json
import re
import struct
import zlib
from urllib.parse import unquote

# Mantle and Foundry share a path, so a test gives each a first segment of its own: see `StandIn.settings`.
_PATHS = {
    "claude_api": r"/v1/messages(?P<count>/count_tokens)?",
    "bedrock_runtime": r"/model/(?P<model>[^/]+)/invoke(?P<stream>-with-response-stream)?",
    "bedrock_mantle": r"/mantle/anthropic/v1/messages",
    "google_vertex": r"/v1/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/(?P<model>[^/]+):\w+Predict",
    "foundry": r"/foundry/anthropic/v1/messages",
}
_OWN_VERSION = {"bedrock_runtime": "bedrock-2023-05-31", "google_vertex": "vertex-2023-10-16"}


def route(path):
    """The platform and what the path says, or (None, {})."""
    for platform, pattern in _PATHS.items():
        if match := re.fullmatch(pattern, path.partition("?")[0]):
            return platform, match.groupdict()
    return None, {}


def as_messages_request(platform, in_path, body, headers):
    """The body as the Claude API spells it, its betas and its version. Raises `ValueError` with the refusal."""
    body, version = dict(body), headers.get("anthropic-version", "2023-06-01")
    betas = [beta.strip() for beta in headers.get("anthropic-beta", "").split(",")]
    if platform in _OWN_VERSION:
        version = body.pop("anthropic_version", None)
        if version not in (_OWN_VERSION[platform], "2026-10-21"):
            raise ValueError(f"anthropic_version: Invalid API version: {version}")
        if "model" in body:
            raise ValueError("model: Extra inputs are not permitted")
        body["model"] = unquote(in_path["model"])
    if platform == "bedrock_runtime":
        if "stream" in body:
            raise ValueError("stream: Extra inputs are not permitted")
        betas, body["stream"] = body.pop("anthropic_beta", []), bool(in_path["stream"])
    for name in {"anthropic_version", "anthropic_beta"} & set(body):
        raise ValueError(f"{name}: Extra inputs are not permitted")
    if platform.startswith("bedrock") and not re.search(r"anthropic\.claude|^arn:", body.get("model", "")):
        raise ValueError("The provided model identifier is invalid.")
    return body, betas, version


def aws_frame(event):
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    named = {b":event-type": b"chunk", b":content-type": b"application/json", b":message-type": b"event"}
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value for name, value in named.items()
    )
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))
