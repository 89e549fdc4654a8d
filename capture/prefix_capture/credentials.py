"""Keep credentials out of what is written."""

import re
from hashlib import sha256
from typing import Any

import httpx2

REMOVED = "[removed]"

# Only known headers are kept, since a gateway may take its key under any name.
_KEPT_HEADERS = ("anthropic-version", "anthropic-beta", "user-agent", "x-app", "x-stainless-retry-count")
_SECRET_NAME = re.compile(r"(token|secret|password|credentials?|key|auth|authorization|cookie|headers)$", re.IGNORECASE)
_SHORTEST_SECRET = 12  # A gateway's dummy key, such as `none`, is also a word.
# In these a name such as `key` is the application's own data, which has to stay as it is to be compared.
_PROMPT = ("messages", "system", "tools", "content", "output_config", "output_format")
_KEYS = (re.compile(rb"sk-ant-[\w-]{20,}"), re.compile(rb"pi_[a-z]+_[0-9a-f]{40}"))
_USER_INFO = re.compile(r"(?<=://)[^/?#]*@")
_SIGNING = re.compile(r"([?&][\w-]*(?:sig|signature|token|credential|key|keyid|secret|hmac|auth)=)([^&#]+)", re.I)


def harmless_headers(headers: httpx2.Headers) -> dict[str, str]:
    return {name: headers[name] for name in _KEPT_HEADERS if name in headers}


def harmless_url(url: str) -> str:
    return _USER_INFO.sub("", re.split(r"[?#]", url, maxsplit=1)[0])


def harmless_body(body: dict[str, Any]) -> dict[str, Any]:
    """For a request or a response. Its prompt is changed in place."""
    _clean_prompt([body.get(name) for name in _PROMPT])
    return {name: value if name in _PROMPT else _setting(name, value) for name, value in body.items()}


def without_keys(line: bytes, headers: httpx2.Headers) -> bytes:
    """Wherever they stand: a gateway's error may quote the call's own key, and a tool's result another."""
    for name, value in headers.multi_items():
        secret = value.rpartition(" ")[2].encode()  # Without a scheme such as `Bearer`.
        if _SECRET_NAME.search(name) and len(secret) >= _SHORTEST_SECRET:
            line = line.replace(secret, REMOVED.encode())
    for shape in _KEYS:
        line = shape.sub(lambda key: _stand_in(key[0]).encode(), line)
    return line


def _setting(name: str, value: Any, *, secret: bool = False) -> Any:
    secret = secret or bool(_SECRET_NAME.search(name))
    if isinstance(value, dict):
        return {key: _setting(key, inner, secret=secret) for key, inner in value.items()}
    if isinstance(value, list):
        return [_setting(name, inner, secret=secret) for inner in value]
    if not isinstance(value, str):
        return value
    return REMOVED if secret else harmless_url(value) if name.endswith("url") else value


def _clean_prompt(value: Any) -> None:
    """The places where a prompt has the API fetch something with a credential."""
    if isinstance(value, dict):
        if isinstance(value.get("authorization_token"), str):
            value["authorization_token"] = REMOVED
        if value.get("type") == "url" and isinstance(url := value.get("url"), str):
            value["url"] = _SIGNING.sub(lambda one: one[1] + _stand_in(ascii(one[2]).encode()), _USER_INFO.sub("", url))
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, dict | list):
            _clean_prompt(inner)


def _stand_in(secret: bytes) -> str:
    """Different for different secrets, since such a change breaks the cache."""
    return f"removed-{sha256(secret).hexdigest()[:8]}"
