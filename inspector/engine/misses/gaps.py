"""Logs that lack some calls: a sample of the conversations, or a sender that had to drop calls.

A call that the log lacks may have written, read or refreshed an entry. Reported usage still shows every real miss, but
what the log seems to say about its cause may be wrong.
"""

from inspector.engine.cache.lookup import Obstacle
from inspector.engine.misses.evidence import Evidence
from inspector.engine.verdict import ChangeKind

# These show in any two calls of a conversation, whatever came between them.
_PLAIN_ACROSS_GAPS = {
    ChangeKind.MODEL_CHANGED,
    ChangeKind.SETTING_CHANGED,
    ChangeKind.TOOLS_CHANGED,
    ChangeKind.TOOLS_REORDERED,
    ChangeKind.SYSTEM_CHANGED,
    "below_minimum",
    "markers_ignored",
    "no_breakpoint",
}


def may_be_a_gap(evidence: Evidence, cause: str) -> bool:
    """Whether calls that the log lacks could have made this miss appear, or given it this cause."""
    call, unread = evidence.call, evidence.unread
    if cause in _PLAIN_ACROSS_GAPS or not (call.sample or call.dropped_until):
        return False
    if _lacks_turns(evidence):
        return True
    # Without usage, nothing shows that the entry was really gone.
    seems_expired = unread and unread.obstacle is Obstacle.EXPIRED and call.usage is None
    return bool(unread and seems_expired and call.dropped_since(unread.entry.used))


def _lacks_turns(evidence: Evidence) -> bool:
    call, prompts = evidence.call, evidence.prompts
    dropped = evidence.earlier is not None and call.dropped_since(evidence.earlier.started)
    if prompts is None:
        return dropped or bool(call.sample and not call.session_id and evidence.usage_only)
    if not (dropped or prompts.follows):
        return False
    sent_before = {message.match_key for message in prompts.earlier.request.messages}
    replies = [message.match_key for message in prompts.later.request.messages if message.role == "assistant"]
    return sum(reply not in sent_before for reply in replies) > (1 if prompts.follows else 0)
