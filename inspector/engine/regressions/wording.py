"""A regression in a sentence. It is sent in alerts, so nothing in it comes from a prompt."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal

from inspector.engine.calls.call import APP_LABEL, RELEASE_LABEL
from inspector.engine.figures import dollars
from inspector.engine.misses.cause import all_causes
from inspector.engine.misses.quoting import one_line
from inspector.engine.regressions.history import Fault
from inspector.engine.regressions.regression import Regression
from inspector.engine.reports.affected import label_order

_VALUES = {"time": "a clock", "id": "a changing id", "path": "a changing path", "signature": "a changing URL signature"}
_PARTS = {"system_changed": "its system prompt", "tools_changed": "its tools"}
# What an application has had.
_FAULTS = {
    "system_changed": "a system prompt that keeps changing",
    "tools_changed": "tools that keep changing",
    "tools_reordered": "its tools in a changing order",
    "key_order_changed": "JSON keys in a changing order",
    "model_changed": "conversations that switch models",
    "setting_changed": "a setting that keeps changing",
    "messages_changed": "edits to history that was already sent",
    "messages_reordered": "its history in a changing order",
    "history_trimmed": "its oldest turns dropped",
    "thinking_dropped": "its thinking blocks dropped",
    "no_breakpoint": "repeated content without a breakpoint",
    "breakpoint_on_changing_block": "a breakpoint on content that changes",
    "unread_write": "cache writes that nothing reads",
    "expired": "cache entries that expire sooner",
    "ttl_downgraded": "its 1h TTL cut to five minutes",
    "concurrent": "calls that begin before their prefix is cached",
    "markers_ignored": "its breakpoints ignored",
    "prefix_lost": "whole prompts lost from the cache",
    "history_lost": "its history lost from the cache",
}
_MOST_LABELS = 3


def summary(regression: Regression) -> str:
    labels, started, ended = regression.labels, regression.started, regression.ended
    who = " ".join(filter(None, (regression.application_name, one_line(labels.get(RELEASE_LABEL, "")))))
    what = f"{regression.fault}{_for_whom(labels)}"
    when = f"from {_moment(started)} to {_moment(ended)}" if ended else f"since {_moment(started)}"
    where = f", at {one_line(regression.caller)}" if regression.caller else ""
    return f"{who} {'had' if ended else 'has had'} {what} {when} UTC{where}.{_price(regression)}"


def in_words(fault: Fault) -> str:
    if fault.of_pauses:
        return "pauses that outlast its cache"
    if fault.kind in _VALUES:
        return f"{_VALUES[fault.kind]} in {_PARTS.get(fault.cause, 'its messages')}"
    return _FAULTS.get(fault.cause) or f"cache misses ({all_causes()[fault.cause].label})"


def _for_whom(labels: Mapping[str, str]) -> str:
    names = sorted(labels.keys() - {APP_LABEL, RELEASE_LABEL}, key=label_order)[:_MOST_LABELS]
    return f" for {' and '.join(one_line(f'{name} {labels[name]}') for name in names)}" if names else ""


def _moment(moment: datetime) -> str:
    return f"{moment.day} {moment:%b %H:%M}"


def _price(regression: Regression) -> str:
    if not (regression.avoidable and regression.monthly):
        return ""
    monthly = f"${regression.monthly:,.0f}" if regression.monthly >= Decimal(10) else dollars(regression.monthly)
    return (
        f" {dollars(regression.avoidable)} in all, or {monthly} a month."
        if regression.ended
        else f" {monthly} a month."
    )
