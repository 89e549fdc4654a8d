"""Each fix in words: its name, and the rule that a developer should code."""

from inspector.engine.fixes.fix import Fix, Kind, Layout, Place
from inspector.engine.validation.support import INLINE_TOOLS, PER_MESSAGE_EFFORT, TOOL_REFERENCES

_PLACES: dict[Place, str] = {
    "tools": "on the last tool",
    "shared": "on the last block that conversations share",
    "system": "at the end of `system`",
    "previous": "where the previous call's lasting content ended",
    "lasting": "on the last lasting block",
    "automatic": "as the top-level `cache_control`",
}
_WORDS: dict[Kind, tuple[str, str]] = {
    "system": (
        "Keep the system prompt fixed",
        "Build `system` once, without any time, id or other value that varies, and send it unchanged on every call. "
        'When there is something new to say, append `{"role": "system", "content": ...}` after the latest user turn, '
        "and keep that message in the history. On a model without system messages, append it as user text.",
    ),
    "tools": (
        "Declare all tools up front",
        "Send the same `tools` on every call, with `defer_loading: true` on those that start hidden. To offer or "
        "withdraw one, append a system message with a `tool_addition` or `tool_removal` block after the latest user "
        f"turn, and keep it in the history. Send the beta `{TOOL_REFERENCES.betas[0]}` from the first call on. "
        f"To change a definition, put it in the `tool_addition`, with the beta `{INLINE_TOOLS.betas[0]}`.",
    ),
    "order": (
        "Use one order for tools and keys",
        "Build `tools` in one fixed order, such as by name, and never from a set or in order of arrival. Keep the key "
        "order of schemas and tool inputs: store history as text, since a store such as `jsonb` reorders keys.",
    ),
    "effort": (
        "Change effort by message",
        "Leave the top-level `output_config.effort` as it was on the first call. To change the level, append "
        '`{"role": "system", "content": [], "output_config": {"effort": ...}}` directly after the new user input, and '
        f"keep it in the history. Send the beta `{PER_MESSAGE_EFFORT.betas[0]}` from the first call on.",
    ),
    "breakpoints": (
        "Put breakpoints on lasting content",
        "Put `cache_control` at the end of `system`, on the last block that conversations share, and on the last block "
        "that the next call will repeat, before any passing note. When a turn adds 20 blocks or more, also mark where "
        "the previous call ended. Write string content as a list to mark it, and keep to four breakpoints.",
    ),
    "ttl": (
        "Cache for an hour",
        'Add `"ttl": "1h"` to every `cache_control`, from the first call of a conversation on.',
    ),
    "trim": (
        "Trim the history in large steps",
        "Let the history grow to twice the window's length, and then cut it back to the window at once. Between cuts, "
        "only append.",
    ),
}
_HOUR_ON_HEAD = (
    "Cache the shared prefix for an hour",
    "Put a breakpoint at the end of what conversations share, which is usually the end of `system`. Add "
    '`"ttl": "1h"` to it and to any before it, and leave the later ones at five minutes.',
)


def describe(fix: Fix) -> str:
    """A short imperative."""
    return _words(fix)[0]


def code_change(fix: Fix) -> str:
    return _words(fix)[1]


def layout_rule(layout: Layout) -> str:
    """Such as "1h at the end of `system`, 5m on the last lasting block"."""
    return ", ".join(f"{mark.ttl} {_PLACES[mark.place]}" for mark in layout) or "no breakpoints"


def _words(fix: Fix) -> tuple[str, str]:
    if fix.kind != "layout":
        return _HOUR_ON_HEAD if (fix.kind, fix.through) == ("ttl", "system") else _WORDS[fix.kind]
    if not fix.marks:
        return "Turn caching off", "Remove every `cache_control`."
    places = {mark.place for mark in fix.marks}
    rule = f"Remove every `cache_control`, and set these: {layout_rule(fix.marks)}."
    if "lasting" in places:
        rule += " A block lasts if the next call will repeat it."
    if places == {"automatic"}:
        return "Use automatic caching", rule
    return f"Cache for {layout_rule(fix.marks)}".replace("`", ""), rule
