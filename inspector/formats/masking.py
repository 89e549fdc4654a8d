"""Take credentials out of whatever a log holds.

A secret becomes `[masked:<digest>]`, so equal text stays equal, different text stays different, and a second pass
changes nothing.
"""

import re
from typing import Any

from inspector.engine.jsondata import as_text, digest, dumps, loads, printable

_KEPT_HEADERS = (
    "anthropic-version",
    "anthropic-beta",
    "user-agent",
    "x-app",
    "x-stainless-retry-count",
    "x-claude-code-session-id",
    "x-claude-code-agent-id",
)

# The patterns run on JSON text. No secret starts or ends inside an escape, so the text stays valid.
_TOKEN = rb"(?=[\w.~+/=-]{0,200}\d)[\w.~+/=-]{16,}(?<!\.)"
_IS = rb"(?:\\*[\"'])? ?[:=] ?(?:\\*[\"'])?"
_WHOLE_VALUE = rb'\s*:\s*"(?!(?:\w+ )?\[masked:\w+\]")((?:[^"\\]|\\.){8,4000})"'


def _word(start: bytes, rest: bytes) -> bytes:
    """A secret that begins a word, which in JSON may follow an escape. Looking behind last keeps the search quick."""
    begins = rb"(?:(?<![\w\\]%b)|(?<=\\[nrt]%b)|(?<=\\u[0-9a-fA-F]{4}%b))" % (start, start, start)
    return b"(%b%b%b)" % (start, begins, rest)


def _named(noun: bytes, kinds: bytes) -> bytes:
    """The value in an assignment such as `API_KEY=...` or `"accessToken": "..."`."""
    behind = b"|".join(b"(?<=%b%b%b)" % (kind, joint, noun) for kind in kinds.split() for joint in (b"", b"[_-]"))
    return b"(?:%b|%b|%b)(?i:%b)%b(%b)" % (noun, noun.title(), noun.upper(), behind, _IS, _TOKEN)


# Each pattern's first group is the secret. It is tried only if the lower-cased text has its hint.
_ANY_LENGTH = {
    b"sk-ant-": rb"(sk-ant-[\w-]{4,}(?:\.\.\.[\w-]{4}\b)?)",
    b"@": rb"://[\w.%+-]{0,100}:([^\s\"\\/@\[\]]{1,200})@",
    b"authorization": rb'"(?<!\\")(?i:authorization(?:_token)?)"' + _WHOLE_VALUE,
    b'key"': rb'"(?<!\\")(?i:(?:x-)?api[_-]?key)"' + _WHOLE_VALUE,
}
# These are tried only if the text has a long run without spaces, which most prose has not.
_LONG = {
    b"private key-----": rb"PRIVATE KEY-----((?:[A-Za-z0-9+/= ]|\\+[nr]){40,})",
    b"sk-": _word(b"sk-", rb"(?=[\w-]{0,200}\d)[\w-]{20,}"),
    b"sk_": _word(b"sk_", rb"(?:live|test)_\w{16,}"),
    b"akia": _word(b"AKIA", rb"[A-Z0-9]{16}\b"),
    b"asia": _word(b"ASIA", rb"[A-Z0-9]{16}\b"),
    b"aiza": _word(b"AIza", rb"[\w-]{35}"),
    b"gh": _word(b"gh", rb"[pousr]_[A-Za-z0-9]{30,}"),
    b"github_pat_": _word(b"github_pat_", rb"\w{30,}"),
    b"xox": _word(b"xox", rb"[abeprs]-[\w-]{10,}"),
    b".eyj": _word(b"eyJ", rb"[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,}"),
    b"bearer ": rb"(?i:bearer) (" + _TOKEN + rb")",
    b"basic ": rb"(?i:authorization" + _IS + rb"basic) ([A-Za-z0-9+/=]{8,})",
    b'cookie"': rb'"(?<!\\")(?i:(?:set-)?cookie)"\s*:\s*"(\w+=(?:[^"\\]|\\.){8,4000})"',
    b"key": _named(b"key", b"api access secret"),
    b"token": _named(b"token", b"auth authorization access refresh session security"),
}
_ALL = _ANY_LENGTH | _LONG
_RUNS = bytes(ord("x") if re.match(rb"[\w.~+/=-]", bytes([byte])) else ord(" ") for byte in range(256))
_LONG_RUN = b"x" * 15
_OPAQUE = re.compile(rb'("(?:signature|encrypted_\w+)"\s*:\s*"(?!sk-)[\w+/=-]+"|"data"\s*:\s*"[A-Za-z0-9+/=]{40,}")')
_NEEDLESS_ESCAPE = re.compile(rb"\\(?:/|u00[2-7])")
_URL = re.compile(r"([a-z]+://)?(?(1)(?:[^/?#]*@)?)([^?#]*)", re.IGNORECASE)


def mask(data: bytes) -> bytes:
    """Mask JSON text, which stays valid. Signatures and base64 media are left alone."""
    if _NEEDLESS_ESCAPE.search(data):  # Or a key spelled with one would slip through.
        data = dumps(loads(data))
    lowered = data.lower()
    secrets = _ALL if _LONG_RUN in data.translate(_RUNS) else _ANY_LENGTH
    patterns = [pattern for hint, pattern in secrets.items() if hint in lowered and re.search(pattern, data)]
    if not patterns:
        return data
    pieces = _OPAQUE.split(data)
    for pattern in patterns:
        pieces[::2] = [re.sub(pattern, _replacement, piece) for piece in pieces[::2]]
    return b"".join(pieces)


def _replacement(match: re.Match[bytes]) -> bytes:
    before, after = match.string[match.start() : match.start(1)], match.string[match.end(1) : match.end()]
    return b"%b[masked:%b]%b" % (before, digest(match[1])[:8].hex().encode(), after)


def mask_value(value: Any) -> Any:
    return loads(mask(dumps(value)))


def mask_label(text: str) -> str:
    """An id, a name or a header, fit to be stored and shown."""
    return printable(as_text(mask_value(text))) if text else ""


def mask_url(url: str) -> str:
    """Drop the password and the query, where keys and signatures go. Only `?beta=true` says anything about a call."""
    parts = _URL.match(url)
    bare = f"{parts[1] or ''}{parts[2]}" if parts else ""
    return mask_label(bare + "?beta=true" * bool(re.search(r"[?&]beta=true([&#]|$)", url)))


def harmless_headers(headers: dict[str, str]) -> dict[str, str]:
    """Only known headers are kept, since a gateway may take its key under any name."""
    return {name: mask_label(value) for name, value in headers.items() if name in _KEPT_HEADERS}
