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

# The patterns run on JSON text, where a word may also follow an escape. None starts or ends inside an escape.
_WORD = rb"(?:(?<![\w\\])|(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{4}))"
_TOKEN = rb"(?=[\w.~+/=-]{0,200}\d)[\w.~+/=-]{16,}(?<!\.)"
_IS = rb"(?:\\*[\"'])? ?[:=] ?(?:\\*[\"'])?"
_SECRETS = [
    (re.compile(hint), re.compile(pattern))
    for hint, pattern in [
        # A hint is looked for in the lower-cased text. It starts with a literal, which makes it many times faster.
        (rb"-----begin", rb"PRIVATE KEY-----((?:[A-Za-z0-9+/= ]|\\+[nr]){40,})"),
        (rb"-ant-", rb"(sk-ant-[\w-]{4,}(?:\.\.\.[\w-]{4}\b)?)"),
        (rb"k[-_][\w-]{20}", _WORD + rb"(sk-(?=[\w-]{0,200}\d)[\w-]{20,}|[sr]k_(?:live|test)_\w{16,})"),
        (rb"kia[a-z0-9]{16}", _WORD + rb"(AKIA[A-Z0-9]{16})\b"),
        (rb"sia[a-z0-9]{16}", _WORD + rb"(ASIA[A-Z0-9]{16})\b"),
        (rb"za[\w-]{35}", _WORD + rb"(AIza[\w-]{35})"),
        (rb"_[a-z0-9]{20}", _WORD + rb"(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})"),
        (rb"xox", _WORD + rb"(xox[abeprs]-[\w-]{10,})"),
        (rb"\.eyj", _WORD + rb"(eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,})"),
        (rb"bearer ", rb"(?i:bearer) (" + _TOKEN + rb")"),
        (rb"zation\W{2,8}basic ", rb"(?i:authorization" + _IS + rb"basic) ([A-Za-z0-9+/=]{8,})"),
        (rb"://[^/@\"]{1,300}@", rb"://[\w.%+-]{0,100}:([^\s\"\\/@\[\]]{1,200})@"),
        (rb"key\W{1,8}[\w.~+/=-]{16}", rb"(?i:(?:api|access|secret)[_-]?key)" + _IS + rb"(" + _TOKEN + rb")"),
        (
            rb"ken\W{1,8}[\w.~+/=-]{16}",
            rb"(?i:(?:auth|authorization|access|refresh|session|security)[_-]?token)" + _IS + rb"(" + _TOKEN + rb")",
        ),
        (
            rb"(?:ken|key|kie|ion)\"\s*:\s*\"",
            rb'(?<!\\)"(?i:authorization(?:_token)?|(?:x-)?api[_-]?key|cookie)"\s*:\s*"'
            rb'(?!(?:\w+ )?\[masked:\w+\]")((?:[^"\\]|\\.){8,4000})"',
        ),
    ]
]
_OPAQUE = re.compile(rb'("(?:signature|encrypted_\w+)"\s*:\s*"(?!sk-)[\w+/=-]+"|"data"\s*:\s*"[A-Za-z0-9+/=]{40,}")')
_NEEDLESS_ESCAPE = re.compile(rb"\\(?:/|u00[2-7])")
_URL = re.compile(r"([a-z]+://)?(?(1)(?:[^/?#]*@)?)([^?#]*)", re.IGNORECASE)


def mask(data: bytes) -> bytes:
    """Mask JSON text, which stays valid. Signatures and base64 media are left alone."""
    if _NEEDLESS_ESCAPE.search(data):
        data = dumps(loads(data))
    lowered = data.lower()
    patterns = [pattern for hint, pattern in _SECRETS if hint.search(lowered)]
    if not patterns:
        return data
    pieces = _OPAQUE.split(data)
    for pattern in patterns:
        pieces[::2] = [pattern.sub(_replacement, piece) for piece in pieces[::2]]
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
    return mask_label(bare + "?beta=true" * bool(re.search(r"[?&]beta=true(&|$)", url)))


def harmless_headers(headers: dict[str, str]) -> dict[str, str]:
    """Only known headers are kept, since a gateway may take its key under any name."""
    return {name: mask_label(value) for name, value in headers.items() if name in _KEPT_HEADERS}
