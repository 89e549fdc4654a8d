"""Token counts that a log keeps in fields of its own, as the API would report them."""

import re
from typing import Any

from inspector.engine.jsondata import Json, as_dict
from inspector.engine.usage import count as checked

_NUMBER = re.compile(r"\s*\d{1,10}(\.0*)?\s*")


def count(value: Any) -> int:
    """Some logs write every number as text."""
    return checked(float(value) if isinstance(value, str) and _NUMBER.fullmatch(value) else value)


def with_numbers(reply: Json) -> Json:
    """A reply with any counts that were written as text made numbers again."""
    return reply | {"usage": _numbers(reply["usage"])} if "usage" in reply else reply


def _numbers(usage: Any) -> Any:
    if isinstance(usage, dict):
        return {name: _numbers(value) for name, value in usage.items()}
    return count(usage) if isinstance(usage, str) and _NUMBER.fullmatch(usage) else usage


def with_usage(reply: Json | None, uncached: Any, read: Any, written: Any, output: Any, written_1h: Any = None) -> Json:
    """Give a reply the counts that a log keeps beside it, unless it has its own."""
    reply = reply or {}
    if uncached is None or "input_tokens" in as_dict(reply.get("usage")):
        return reply
    usage: Json = {
        "input_tokens": count(uncached),
        "cache_read_input_tokens": count(read),
        "cache_creation_input_tokens": count(written),
        "output_tokens": count(output),
    }
    if written_1h is not None:
        usage["cache_creation"] = {
            "ephemeral_5m_input_tokens": max(0, count(written) - count(written_1h)),
            "ephemeral_1h_input_tokens": count(written_1h),
        }
    return reply | {"usage": usage}


def uncached_part(total: Any, read: Any, written: Any) -> int | None:
    """Take the cached tokens out of an input count. One that is smaller than they are never included them."""
    if total is None:
        return None
    rest = count(total) - count(read) - count(written)
    return rest if rest >= 0 else count(total)


def first_of(fields: Json, *names: str) -> Any:
    """The value under the first of several spellings."""
    return next((fields[name] for name in names if fields.get(name) is not None), None)
