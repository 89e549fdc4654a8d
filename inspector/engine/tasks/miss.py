"""The miss that a task is written from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from inspector.engine.cache.context import Slot
from inspector.engine.cache.prefix import Prefix
from inspector.engine.calls.call import Call
from inspector.engine.diff.block_diff import BlockDiff, block_diff
from inspector.engine.verdict import Change, Verdict

CallOf = Callable[[int], Call | None]  # By its id, with its whole prompt. None if it has been deleted.


@dataclass(frozen=True)
class ShownMiss:
    verdict: Verdict
    call: Call
    earlier_call: Call | None  # The one that it should have reused.

    @staticmethod
    def of(verdict: Verdict, call_of: CallOf) -> "ShownMiss":
        earlier = None if verdict.reference is None else call_of(verdict.reference)
        return ShownMiss(verdict, call_of(verdict.call) or Call(), earlier)

    @cached_property
    def prefix(self) -> Prefix:
        return Prefix(self.call)

    @cached_property
    def earlier(self) -> Prefix:
        return Prefix(self.earlier_call or Call())

    @property
    def uses_converse(self) -> bool:
        """Bedrock's Converse API has a request format of its own."""
        return "/converse" in self.call.url

    def slots(self, change: Change) -> tuple[Slot | None, Slot | None]:
        """Its block in the earlier call and in this one, where they have one."""
        new = _slot(self.prefix, change.slot)
        return _slot(self.earlier, change.earlier_slot), new if new and new.path == change.path else None

    def diff(self, change: Change) -> BlockDiff | None:
        """For a block that was edited."""
        old, new = self.slots(change)
        return block_diff(old.block, new.block) if old and new and change.character is not None else None


def _slot(prefix: Prefix, number: int) -> Slot | None:
    # Of a thread whose start has been deleted only the end is left, and the verdict's numbers do not fit that.
    return prefix.slots[number] if 0 <= number < len(prefix.slots) and not prefix.request.continues else None
