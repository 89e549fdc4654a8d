"""A few lines of code before and after a fix. They hold nothing from the log."""

import tomllib
from functools import cache
from importlib.resources import files
from string import Template
from typing import NamedTuple

from inspector.engine.cache.lookup import LIFETIME
from inspector.engine.calls.call import Call
from inspector.engine.jsondata import as_dict
from inspector.engine.misses.shared_start import shared_start
from inspector.engine.rewrite.outside_text import INSTRUCTION_LENGTH, looks_retrieved
from inspector.engine.rewrite.steady import has_feature
from inspector.engine.tasks.miss import ShownMiss
from inspector.engine.tasks.sdk import Language
from inspector.engine.validation.support import (
    INLINE_TOOLS,
    PER_MESSAGE_EFFORT,
    SYSTEM_MESSAGES,
    TOOL_REFERENCES,
    Feature,
)
from inspector.engine.verdict import How, Verdict

_ALWAYS = {
    "model_changed": "same_settings",
    "tools_reordered": "tool_order",
    "key_order_changed": "key_order",
    "history_trimmed": "trim",
    "lookback_exceeded": "mark_previous_end",
    "repeated_after_change": "shared_first",
    "unread_write": "unmark",
    "ttl_mixed": "hour",
    "concurrent": "first_alone",
}
_FEATURES = {"offer_tools": TOOL_REFERENCES, "redefine_tool": INLINE_TOOLS, "effort": PER_MESSAGE_EFFORT}
_INSTEAD = {"offer_tools": "same_tools", "redefine_tool": "", "effort": "same_settings"}
_NOT_PARAMETERS = ("images", "workspace", "platform")


class Spelling(NamedTuple):
    five_minutes: str
    hour: str
    system_message: str
    user_message: str


_SPELLINGS = {
    Language.PYTHON: Spelling(
        '{"type": "ephemeral"}',
        '{"type": "ephemeral", "ttl": "1h"}',
        '{"role": "system", "content": changing_line}',
        '{"role": "user", "content": f"<system-update>{changing_line}</system-update>"}',
    ),
    Language.TYPESCRIPT: Spelling(
        '{ type: "ephemeral" }',
        '{ type: "ephemeral", ttl: "1h" }',
        '{ role: "system", content: changingLine }',
        '{ role: "user", content: "<system-update>" + changingLine + "</system-update>" }',
    ),
}


@cache
def patterns(language: Language) -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath(f"{language}.toml").read_text(encoding="utf-8"))


def pattern_for(miss: ShownMiss) -> str:
    """The name of one that its model and platform take. Empty where no change to the requests is known to help."""
    name = _ideal(miss)
    return _INSTEAD[name] if name in _FEATURES and not _takes(miss.call, _FEATURES[name]) else name


def takes_messages(miss: ShownMiss) -> bool:
    """Whether its model and platform take the kind of system message that would mend it."""
    return _takes(miss.call, _FEATURES.get(_ideal(miss), SYSTEM_MESSAGES))


def before_and_after(name: str, miss: ShownMiss, language: Language) -> tuple[str, str]:
    spelling, code = _SPELLINGS[language], patterns(language)[name]
    values = {
        "mark": spelling.hour if _needs_an_hour(miss.verdict) else spelling.five_minutes,
        "update": spelling.system_message if takes_messages(miss) else spelling.user_message,
        "beta": _FEATURES[name].betas[0] if name in _FEATURES else "",
    }
    as_it_is = values | {"mark": spelling.hour if miss.verdict.ttl == "1h" else spelling.five_minutes}
    return Template(code["before"]).substitute(as_it_is), Template(code["after"]).substitute(values)


def _takes(call: Call, feature: Feature) -> bool:
    thinking_is_off = as_dict(call.settings.get("thinking")).get("type") in ("disabled", "between_tools")
    is_fixed = feature is PER_MESSAGE_EFFORT and thinking_is_off and call.model.effort.fixed_without_thinking
    return has_feature(call, feature) and not is_fixed


def _needs_an_hour(verdict: Verdict) -> bool:
    """No breakpoint for five minutes may precede one for an hour, and after a gap it would be lost anyway."""
    if verdict.cause == "repeated_after_change" and verdict.repeated and verdict.repeated.after_a_gap:
        return True
    is_unmarked = verdict.cause in ("no_breakpoint", "breakpoint_on_changing_block")
    return verdict.ttl == "1h" or (is_unmarked and LIFETIME["5m"] < (verdict.idle or 0) <= LIFETIME["1h"])


def _ideal(miss: ShownMiss) -> str:
    verdict = miss.verdict
    change = verdict.blamed_change
    how = change.how if change else None
    match verdict.cause:
        case "system_changed":
            return _for_system(miss)
        case "tools_changed":
            by_how = {How.EDITED: "redefine_tool", How.VOLATILE: "value_in_tool", How.FORKED: "side_call"}
            return by_how.get(how or How.ADDED, "offer_tools")
        case "setting_changed" if verdict.place not in _NOT_PARAMETERS:
            return "effort" if verdict.place == "output_config.effort" else "same_settings"
        case "messages_reordered" if change and change.subject == "tool_result":
            return "result_order"
        case "messages_changed" | "messages_reordered" if change or not verdict.predicted:
            return "history_as_sent"
        case "thinking_dropped" if how is How.REMOVED:
            return "whole_reply"
        case "no_breakpoint" | "breakpoint_on_changing_block" if start := shared_start(verdict):
            return "split_system" if start.path.startswith("system[") else "split_message"
        case "no_breakpoint":
            return "mark_history" if verdict.follows or not verdict.predicted else "mark_shared"
        case "breakpoint_on_changing_block":
            return "mark_before_change"
        case "expired" if (verdict.idle or 0) <= LIFETIME["1h"]:
            return "hour_on_shared" if verdict.predicted and not verdict.follows else "hour"
    return _ALWAYS.get(verdict.cause or "", "")


def _for_system(miss: ShownMiss) -> str:
    change = miss.verdict.blamed_change
    if change is None or change.how is How.VOLATILE:
        return "update"
    if change.how is How.BY_GATEWAY:
        return ""
    if not miss.verdict.follows:
        return "split_system"
    if change.how is How.HOISTED:
        return ""
    if change.how is How.EDITED and (diff := miss.diff(change)):
        gone, come = (text[diff.start : len(text) - diff.end] for text in (diff.before, diff.after))
        if min(len(gone), len(come)) > INSTRUCTION_LENGTH or (gone and looks_retrieved(come)):
            return "sent_once"
    return "update"
