"""A pair of calls for every cause."""

from inspector.engine.verdict import Cause

LONG = "You answer questions about the parcels of a small post office. " * 300
MARKER = {"cache_control": {"type": "ephemeral"}}
HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


def marked(text, marker=MARKER):
    return [{"type": "text", "text": text} | marker]


def tool(name, fields=("code", "town")):
    schema = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
    return {"name": name, "description": f"Use {name} on a parcel. " * 20, "input_schema": schema}


def turns(*numbers, marker=MARKER):
    """Even numbers are the user's."""
    messages = [
        {"role": ("user", "assistant")[n % 2], "content": marked(f"Turn {'abcdefghijklmnopqrstuvwxyz'[n]}. " * 150, {})}
        for n in numbers
    ]
    messages[-1]["content"][0] |= marker
    return messages


def pair(first=None, second=None, *, seconds=30, usage=(None, None), **more):
    base = {
        "model": "claude-opus-5-5",
        "max_tokens": 9,
        "tools": [tool("track"), tool("weigh")],
        "system": marked(LONG),
    }
    requests = [base | {"messages": turns(*range(count))} | (own or {}) for count, own in ((5, first), (7, second))]
    return [
        {"timestamp": f"2026-12-01T09:{at // 60:02}:{at % 60:02}Z", "request": request, **more}
        | ({"response": {"type": "message", "usage": counts}} if counts else {})
        for request, at, counts in zip(requests, (0, seconds), usage, strict=True)
    ]


def written(tokens):
    by_ttl = {"ephemeral_5m_input_tokens": tokens, "ephemeral_1h_input_tokens": 0}
    return {"input_tokens": 3, "cache_creation_input_tokens": tokens, "cache_creation": by_ttl}


def with_message(messages, index, *blocks):
    return [*messages[:index], messages[index] | {"content": list(blocks)}, *messages[index + 1 :]]


def unmarked(count, system):
    return {"tools": [], "system": system, "messages": turns(*range(count), marker={})}


def for_an_hour(count):
    return {"system": marked(LONG, HOUR), "messages": turns(*range(count), marker=HOUR)}


_THINKING = {"type": "thinking", "thinking": "Let me see where it is. " * 40, "signature": "c2lnbmVk"}
_ANSWER = turns(0, 1, 2)[1]["content"][0]
_ASKED = [
    {"system": LONG, "messages": [{"role": "user", "content": marked(f"Where is {it}?")}]} for it in ("it", "mine")
]

PAIRS = {
    Cause.MODEL_CHANGED: pair(None, {"model": "claude-sonnet-4-6"}),
    Cause.SETTING_CHANGED: pair(*({"tool_choice": {"type": "tool", "name": name}} for name in ("track", "weigh"))),
    Cause.TOOLS_CHANGED: pair(None, {"tools": [tool("track"), tool("weigh"), tool("stamp")]}),
    Cause.TOOLS_REORDERED: pair(None, {"tools": [tool("weigh"), tool("track")]}),
    Cause.KEY_ORDER_CHANGED: pair(None, {"tools": [tool("track", ("town", "code")), tool("weigh")]}),
    Cause.SYSTEM_CHANGED: pair(None, {"system": marked(f"Be brief. {LONG}")}),
    Cause.MESSAGES_CHANGED: pair(None, {"messages": with_message(turns(*range(7)), 1, *marked("Shortened.", {}))}),
    Cause.HISTORY_TRIMMED: pair(None, {"messages": turns(*range(2, 7))}),
    Cause.THINKING_DROPPED: pair({"messages": with_message(turns(*range(5)), 1, _THINKING, _ANSWER)}),
    Cause.BREAKPOINT_ON_CHANGING_BLOCK: pair(*_ASKED),
    Cause.NO_BREAKPOINT: pair(unmarked(5, LONG), unmarked(7, LONG)),
    Cause.BELOW_MINIMUM: pair(
        *({"tools": [], "system": marked(LONG[:1000]), "messages": [{"role": "user", "content": "Hi"}]},) * 2
    ),
    Cause.LOOKBACK_EXCEEDED: pair(None, {"messages": turns(*range(25))}),
    Cause.EXPIRED: pair(seconds=600),
    Cause.TTL_DOWNGRADED: pair(for_an_hour(5), for_an_hour(7), seconds=600, usage=(written(8000), written(9000))),
    Cause.TTL_MIXED: pair(None, for_an_hour(7)),
    Cause.CONCURRENT: pair(seconds=1, duration_ms=9000),
    Cause.UNEXPLAINED: pair(usage=(written(8000), written(9000))),
}
