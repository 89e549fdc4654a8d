"""JSON that keeps whatever a log can hold: key order, long integers, lone surrogates and NaN."""

import json
import math
from hashlib import blake2b
from typing import Any

import msgspec

Json = dict[str, Any]


class _NonFinite(float):
    """msgspec would write a plain NaN as null. It refuses this subclass, which sends it to the standard library."""


def _number(text: str) -> float:
    number = float(text)
    return number if math.isfinite(number) else _NonFinite(number)


def loads(data: bytes | str) -> Any:
    """Parse JSON. Raises ValueError for bad JSON and RecursionError for absurd nesting."""
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError):
        return json.loads(data, parse_constant=_number, parse_float=_number)


def dumps(value: Any, *, sort_keys: bool = False) -> bytes:
    """Compact UTF-8 JSON. Equal values in equal order always give equal bytes."""
    try:
        return msgspec.json.encode(value, order="sorted" if sort_keys else None)
    except (UnicodeError, TypeError):
        return json.dumps(value, separators=(",", ":"), sort_keys=sort_keys).encode()


def pretty(value: Any) -> str:
    """Indented JSON that parses back to the same value and can be encoded as UTF-8."""
    return json.dumps(value, indent=2, ensure_ascii=False).encode(errors="backslashreplace").decode()


def digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()


def key_of(value: Any, *, sort_keys: bool = False) -> int:
    """A 60-bit number that stands for a value, the same in every process."""
    return int.from_bytes(digest(dumps(value, sort_keys=sort_keys))[:8]) >> 4


def printable(text: str) -> str:
    """Spell out NUL and lone surrogates, which neither a page nor a text column can hold."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def as_dict(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""
