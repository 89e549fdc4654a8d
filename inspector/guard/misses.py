"""The misses in a test's calls. A test's prompts are often toys, so they are also replayed as if they were long."""

from collections.abc import Sequence
from itertools import accumulate

from msgspec import structs
from rapidfuzz.distance import Indel

from inspector.engine.analysis import Analysis
from inspector.engine.cache.calibration import Calibration
from inspector.engine.cache.prefix import Prefix
from inspector.engine.cache.sizes import RunningTotals
from inspector.engine.calls.call import Call
from inspector.engine.calls.request import Request
from inspector.engine.causes.breakpoint_on_changing_block import BreakpointOnChangingBlock
from inspector.engine.causes.lookback_exceeded import LookbackExceeded
from inspector.engine.causes.no_breakpoint import NoBreakpoint
from inspector.engine.diff.changes import changes_of
from inspector.engine.diff.comparison import Comparison
from inspector.engine.diff.shared_text import text_of
from inspector.engine.misses.cause import is_fault
from inspector.engine.misses.prompts import NOISE, WORTH_MARKING
from inspector.engine.verdict import Change, ChangeKind, How, Verdict

_ABOVE_ANY_MINIMUM = 5000
_SHORTEST_BLOCK = 4 * NOISE
# Two short system prompts that differ in this share of their words belong to two applications.
_FILLED_IN = 0.25


class _Lengthened(Calibration):
    def estimates(self, prefix: Prefix) -> RunningTotals:
        *blocks, tail = prefix.weights
        weights = [*(max(weight, _SHORTEST_BLOCK) for weight in blocks), tail]
        weights[0] += _ABOVE_ANY_MINIMUM
        return list(accumulate(weights))


class Misses:
    def __init__(self, calls: Sequence[Call]) -> None:
        self.as_sent, self.lengthened = Analysis(calls), Analysis(calls, _Lengthened())
        self.prefixes = [self.as_sent.prefix(number) for number in range(len(calls))]
        self.sized: set[int] = set()  # The calls whose miss shows at its real size, so that its tokens may be quoted.
        found = filter(None, map(self._miss, range(len(calls))))
        self.verdicts = [miss for miss in found if not (self._only_appends(miss) or self._differs_last(miss))]

    def _miss(self, number: int) -> Verdict | None:
        real, long = _unheld(self.as_sent.verdicts[number]), _unheld(self.lengthened.verdicts[number])
        if is_fault(real):
            self.sized.add(number)
            return real
        if is_fault(long) and self._holds_at_any_size(long):
            return long
        return self._filled_in(long) if long.reference is None else self._rewritten_history(real)

    def _only_appends(self, miss: Verdict) -> bool:
        """A test may put the same questions twice. The second run then looks like the first with edited replies."""
        if not (miss.follows and miss.change and miss.change.path.startswith("messages[")):
            return False
        messages = self.prefixes[miss.call].request.messages
        last_reply = max((n for n, message in enumerate(messages) if message.role == "assistant"), default=0)
        history = [message.match_key for message in messages[: last_reply + 1]]
        before = (one for one in self.prefixes[: miss.call] if len(one.request.messages) == last_reply)
        return any(
            _with_reply(one) == history and not changes_of(Comparison(one, self.prefixes[miss.call])) for one in before
        )

    def _differs_last(self, miss: Verdict) -> bool:
        """As advised: conversations share the start of `system`, and what differs comes after its breakpoint."""
        change = miss.blamed_change
        if miss.follows or not change or change.cause is not ChangeKind.SYSTEM_CHANGED:
            return False
        is_large = miss.call in self.sized and miss.paid_again >= WORTH_MARKING
        return not is_large and miss.slots_read >= change.slot > self.prefixes[miss.call].head.system_start

    def _filled_in(self, verdict: Verdict) -> Verdict | None:
        """The engine knows a system prompt by how it begins or ends. In a toy, a name or an id changes both."""
        later = self.prefixes[verdict.call]
        for other in reversed(self.lengthened.verdicts[: verdict.call]):
            if other.follows or not (other.entries and later.breakpoints):
                continue
            comparison = Comparison(self.prefixes[other.call], later)
            changes = changes_of(comparison)
            if changes and changes[0].cause is ChangeKind.SYSTEM_CHANGED and _is_same_prompt(comparison, changes[0]):
                cause, place = changes[0].cause.value, changes[0].path
                return structs.replace(verdict, reference=other.call, changes=changes, cause=cause, place=place)
        return None

    def _holds_at_any_size(self, miss: Verdict) -> bool:
        """Whether one more breakpoint would pay depends on sizes that a toy does not have."""
        if miss.cause == NoBreakpoint.name:
            # A short side call, such as for a title, is best left unmarked.
            own = [one for one in self.lengthened.verdicts if one.conversation == miss.conversation or not miss.follows]
            return not any(self.prefixes[one.call].breakpoints for one in own)
        if miss.cause == BreakpointOnChangingBlock.name:
            return miss.follows or not miss.billed.read
        if not (change := miss.blamed_change) or miss.reference is None:
            return miss.cause == LookbackExceeded.name
        if change.cause is ChangeKind.SYSTEM_CHANGED and not miss.follows:
            return _is_same_prompt(Comparison(self.prefixes[miss.reference], self.prefixes[miss.call]), change)
        return True

    def _rewritten_history(self, verdict: Verdict) -> Verdict | None:
        """Where the history has no breakpoint, changing it loses no entry. But no breakpoint could then help."""
        if not (verdict.follows and verdict.changes and verdict.reference is not None):
            return None
        change, earlier, later = verdict.changes[0], self.prefixes[verdict.reference], self.prefixes[verdict.call]
        if not change.path.startswith("messages[") or change.how in (How.SUMMARISED, How.BY_SERVER):
            return None
        # What follows the last reply may be sent once, as retrieved passages are. And a user may go back and ask anew.
        replied_to = max((n for n, slot in enumerate(earlier.slots) if slot.role == "assistant"), default=-1)
        goes_on = len(later.request.messages) > len(earlier.request.messages)
        is_edit = goes_on and (change.slot <= replied_to or change.how is How.VOLATILE)
        if is_edit or change.cause is ChangeKind.HISTORY_TRIMMED:
            return structs.replace(verdict, cause=change.cause.value, place=change.path)
        return None


def _is_same_prompt(comparison: Comparison, change: Change) -> bool:
    words = [
        [word for slot in prefix.head.slots[prefix.head.system_start :] for word in text_of(slot).split()]
        for prefix in (comparison.earlier, comparison.later)
    ]
    return change.how is How.VOLATILE or Indel.normalized_distance(words[0], words[1]) < _FILLED_IN


def _with_reply(prefix: Prefix) -> list[int]:
    reply = Request.from_json({"messages": [{"role": "assistant", "content": prefix.call.reply["content"]}]})
    return [message.match_key for message in (*prefix.request.messages, *reply.messages)]


def _unheld(verdict: Verdict) -> Verdict:
    """In a log, an edited prompt may be a release, and is not blamed at once. No release happens within a test."""
    if verdict.cause or not (held := verdict.held_back):
        return verdict
    return structs.replace(verdict, cause=held.cause, place=held.place, paid_again=held.tokens)
