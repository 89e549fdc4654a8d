"""Usage as applications, frameworks and gateways spell it, made the API's. Names are compared by `plain_name`.

`prompt_tokens`, and a count beside `input_token_details`, include cached tokens. A `total_tokens` tells whether other
counts include cached or reasoning tokens.
"""

import re
from collections.abc import Iterator
from typing import Any

from inspector.engine.calls.passes import passes_of
from inspector.engine.jsondata import Json, as_dict, as_list, as_text
from inspector.formats.counts import API_COUNTS, count, first_of, names, uncached_part, with_usage
from inspector.formats.limits import embedded

READ = ("cachereadinputtokens", "cachereadtokens", "cacheread", "cachedtokens", "cachedinputtokens")
WRITTEN = (
    *("cachecreationinputtokens", "cachecreationtokens", "cachecreation"),
    *("cachewriteinputtokens", "cachewritetokens", "cachewrite"),
)
# LangChain, the AI SDK and OpenAI-style gateways count cached tokens as input, and list them as its details.
_INPUT_DETAILS = ("inputtokendetails", "inputtokensdetails", "prompttokendetails", "prompttokensdetails")
_OUTPUT_DETAILS = ("outputtokendetails", "outputtokensdetails", "completiontokendetails", "completiontokensdetails")
_REASONING = ("thinkingtokens", "reasoningtokens", "reasoning")
_BY_TTL = re.compile(r"(?:ephemeral|cachecreation|cachewrite)[a-z]*(5m|1h)(?:input)?(?:tokens)?$")
_WEB_SEARCHES = ("websearchrequests", "servertoolusewebsearchrequests", "websearchcount", "websearches")
_SPEEDS = {"fast": "fast", "standard": "standard", "normal": "standard"}


def usage_in(fields: Json) -> Json | None:
    """The API's usage, or None if the fields hold no input count."""
    if "input_tokens" in fields and "cache_read_input_tokens" in fields:
        return _detailed(_api_counts(fields), fields)
    own = names(fields)
    given = first_of(own, "inputtokens", "prompttokens")
    if given is None or isinstance(given, dict):
        return None
    details = _input_details(own)
    counts = {name: value for name, value in (own | details).items() if not isinstance(value, dict)}
    read, written = first_of(counts, *READ), first_of(counts, *WRITTEN)
    # LangChain leaves the sum at 0 where it knows the split.
    if (split := sum(writes_by_ttl(fields).values())) > count(written):
        written = split
    if "input_tokens" in fields and read is None and written == fields.get("cache_creation_input_tokens"):
        return _detailed(_api_counts(fields), fields)
    output = count(first_of(own, "outputtokens", "completiontokens"))
    total, reasoning = _total(own), _reasoning(own)
    cached = count(read) + count(written)
    includes_cached = details or "prompttokens" in own or (cached and total == count(given) + output)
    uncached = uncached_part(given, read, written) if includes_cached else given
    if total == count(uncached) + cached + output + reasoning:
        output += reasoning  # The total shows that it was counted apart. The API bills it as output.
    return _detailed(with_usage({}, uncached, read, written, output)["usage"], fields)


def with_api_usage(reply: Json) -> Json:
    """A reply whose own `usage` may have other names."""
    usage = as_dict(reply.get("usage"))
    if not usage or ("input_tokens" in usage and "cache_read_input_tokens" in usage):
        return reply
    return reply | {"usage": usage | converted} if (converted := usage_in(usage)) else reply


def with_details(reply: Json, *sources: Any) -> Json:
    """Fill the gaps in a reply's usage with whatever else sets its price. The first source that tells a fact wins."""
    if "input_tokens" not in (usage := as_dict(reply.get("usage"))):
        return reply
    for source in sources:
        usage = _detailed(usage, as_dict(source))
    return reply | {"usage": usage}


def without_other_passes(reply: Json) -> Json:
    """For a gateway that sums every pass. The API's counts leave out compaction, advisors and declined attempts."""
    entries = map(as_dict, as_list(as_dict(reply.get("usage")).get("iterations")))
    own = [
        one.usage
        for one, entry in zip(passes_of(reply), entries, strict=True)
        if not one.declined and entry.get("type") in ("message", "fallback_message")
    ]
    if not own or len(own) == len(reply["usage"]["iterations"]):
        return reply
    sums = (sum(getattr(one, name) for one in own) for name in ("uncached", "read", "written", "output", "written_1h"))
    return reply | {"usage": reply["usage"] | with_usage({}, *sums)["usage"]}


def writes_by_ttl(fields: Json) -> dict[str, int]:
    """Under "5m" and "1h", as far as the fields tell them."""
    own = names(fields)
    own |= _input_details(own)
    own |= _object(own, "cachecreationtokendetails") | _object(own, "cachecreation")
    found = {match[1]: value for name, value in own.items() if (match := _BY_TTL.search(name)) and value is not None}
    for item in map(as_dict, as_list(own.get("cachedetails"))):  # Bedrock's Converse.
        found[as_text(item.get("ttl"))] = item.get("inputTokens")
    return {ttl: count(found[ttl]) for ttl in ("5m", "1h") if ttl in found}


def _detailed(usage: Json, fields: Json) -> Json:
    return usage | {name: value for name, value in _details(usage, fields) if not usage.get(name)}


def _details(usage: Json, fields: Json) -> Iterator[tuple[str, Any]]:
    own = names(fields)
    if by_ttl := writes_by_ttl(fields):
        written = count(usage.get("cache_creation_input_tokens"))
        hour = by_ttl["1h"] if "1h" in by_ttl else max(0, written - by_ttl["5m"])
        yield "cache_creation", {"ephemeral_5m_input_tokens": max(0, written - hour), "ephemeral_1h_input_tokens": hour}
    if reasoning := _reasoning(own):
        yield "output_tokens_details", {"thinking_tokens": reasoning}
    if speed := _SPEEDS.get(as_text(own.get("speed"))):
        yield "speed", speed
    if own.get("inferencegeo") == "us":
        yield "inference_geo", "us"
    if own.get("servicetier") == "batch":
        yield "service_tier", "batch"
    tools = _input_details(own) | own | _object(own, "servertooluse")
    used = {"web_search_requests": first_of(tools, *_WEB_SEARCHES), "web_fetch_requests": tools.get("webfetchrequests")}
    if used := {name: count(value) for name, value in used.items() if count(value)}:
        yield "server_tool_use", used
    entries = map(as_dict, as_list(embedded(own.get("iterations"))))
    if passes := [entry | counts for entry in entries if (counts := usage_in(entry | {"iterations": None}))]:
        yield "iterations", passes


def _api_counts(fields: Json) -> Json:
    kept = {name: value for name, value in fields.items() if name in (*API_COUNTS, "cache_creation", "iterations")}
    return {name: embedded(value) if name not in API_COUNTS else value for name, value in kept.items()}


def _object(own: Json, *spellings: str) -> Json:
    """A table's cell holds it as text."""
    return names(embedded(first_of(own, *spellings)))


def _input_details(own: Json) -> Json:
    return {name: value for name, value in _object(own, *_INPUT_DETAILS).items() if value is not None}


def _reasoning(own: Json) -> int:
    """An application's `reasoning` may just as well be text or a setting."""
    return _number(first_of(own | _object(own, *_OUTPUT_DETAILS), *_REASONING))


def _total(own: Json) -> int:
    return _number(first_of(own, "totaltokens", "total"))


def _number(value: Any) -> int:
    try:
        return count(value)
    except ValueError:
        return 0
