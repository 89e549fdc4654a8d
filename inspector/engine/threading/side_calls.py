"""Tell a side call, which adds a turn of its own under another prompt, from a conversation that changes its prompt."""

from inspector.engine.applications.likeness import are_alike, lasting_key, same_prompt, system_text, tool_names
from inspector.engine.cache.prefix import Prefix
from inspector.engine.jsondata import key_of
from inspector.engine.replay_state import ReplayState
from inspector.engine.threading.related import has_answer


def side_prompt_key(prefix: Prefix) -> int:
    """Left once a conversation has gone on without a call that had this prompt."""
    return key_of(["side prompt", prefix.call.compared_within, lasting_key(prefix.head)])


def is_side_call(earlier: Prefix, later: Prefix, state: ReplayState) -> bool:
    """Its prompt is known for that, or it does not expect its own turn to return, as the earlier call did."""
    if not _has_other_prompt(earlier, later):
        return False
    # A first message may be marked for its own sake, and stay so.
    keeps_first_mark = not has_answer(earlier.request.messages) and later.breakpoints[-1].slot >= later.messages_start
    if _marks_last_turn(earlier) and not (_marks_last_turn(later) or keeps_first_mark):
        return True
    return bool(state.seek([side_prompt_key(later)]))


def goes_on_without(side: Prefix, later: Prefix) -> bool:
    """The later call has another turn in place of the one that `side` added. Under other tools, that was a fork."""
    old, new = side.request.messages, later.request.messages
    is_replaced = len(old) == len(new) > 1 and old[-1].match_key != new[-1].match_key
    return is_replaced and tool_names(side.head) == tool_names(later.head) and _has_other_prompt(side, later)


def _has_other_prompt(one: Prefix, other: Prefix) -> bool:
    """A call without breakpoints is never blamed for one, and stays in its conversation."""
    if same_prompt(one.head, other.head) or not (one.breakpoints and other.breakpoints):
        return False
    return system_text(one.head) != system_text(other.head) and not are_alike(one.head, other.head)


def _marks_last_turn(prefix: Prefix) -> bool:
    last = prefix.breakpoints[-1].slot
    return last >= prefix.messages_start and all(slot.role != "assistant" for slot in prefix.slots[last:])
