"""How a call differs from an earlier one, and which of the earlier one's blocks return in it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import structs
from rapidfuzz.distance import Indel

from inspector.engine.block_diff import block_diff, share_kept
from inspector.engine.call import Loss
from inspector.engine.context import Slot
from inspector.engine.jsondata import as_text, dumps, printable
from inspector.engine.prefix import Prefix
from inspector.engine.request import SECTIONS, Section
from inspector.engine.sizes import Sizes
from inspector.engine.verdict import Cause, Change, How

_CAUSES: dict[Section, Cause] = {
    "tools": Cause.TOOLS_CHANGED,
    "system": Cause.SYSTEM_CHANGED,
    "messages": Cause.MESSAGES_CHANGED,
}
_CHANGES_A_LEVEL = 4
# Windows often pin the task and its first answer, so a trim may begin this many messages in.
_PINNED_MESSAGES = 3


class Hunk(NamedTuple):
    """Slots of the earlier call, and those that stand in their place in the later one."""

    old: range
    new: range


class Comparison:
    def __init__(self, earlier: Prefix, later: Prefix) -> None:
        self.earlier, self.later = earlier, later
        self._lost = earlier.call.lost | later.call.lost
        ordered = Loss.KEY_ORDER not in self._lost
        self._old = earlier.contents if ordered else earlier.content_keys(ordered=False)
        self._new = later.contents if ordered else later.content_keys(ordered=False)

    @cached_property
    def changes(self) -> tuple[Change, ...]:
        """In cache order. Appending is no change, and neither is anything that a log format may have done."""
        shared = min(self.earlier.lasting, len(self.later.slots))
        if shared > self.later.messages_start and self.earlier.keys[shared - 1] == self.later.keys[shared - 1]:
            return ()
        changes: list[Change] = []
        for section in SECTIONS:
            changes += self._condition_changes(section)
            if self._comparable(section):
                hunks = self.hunks[section][: 1 if self._only_reordered(section) else _CHANGES_A_LEVEL]
                changes += [self._block_change(section, hunk) for hunk in hunks]
        return tuple(changes)

    @cached_property
    def hunks(self) -> dict[Section, list[Hunk]]:
        return {section: list(self._hunks(section)) for section in SECTIONS}

    @cached_property
    def tail(self) -> Hunk:
        """What only one of the calls ends with: usually the new turn."""
        old, new = self.earlier.messages_start, self.later.messages_start
        if hunks := self.hunks["messages"]:
            old, new = hunks[-1].old.stop, hunks[-1].new.stop
        equal = min(self.earlier.lasting - old, len(self.later.slots) - new)
        return Hunk(range(old + equal, len(self.earlier.slots)), range(new + equal, len(self.later.slots)))

    @cached_property
    def counterparts(self) -> dict[int, tuple[int, float]]:
        """For each edited slot of the earlier call: the slot that it became, and the share of it that was kept."""
        pairs = (pair for hunks in self.hunks.values() for hunk in hunks for pair in zip(*hunk, strict=False))
        return {
            old: (new, self._share_kept(self.earlier.slots[old], self.later.slots[new]))
            for old, new in pairs
            if self._old[old] not in self._new_keys
        }

    def returning_tokens(self, sizes: Sizes, through: int) -> int:
        """Tokens of the earlier call, up to one of its slots, that the later call sends again."""
        tokens = float(sizes.through(through))
        if not self.changes:
            return min(round(tokens), sizes.through(min(self.earlier.lasting, len(self.later.slots)) - 1))
        for slot in range(through + 1):
            if self._old[slot] not in self._new_keys:
                kept = self.counterparts.get(slot, (0, 0.0))[1]
                tokens -= sizes.of(slot) * (1 - kept if kept >= 0.5 else 1)
        return round(tokens)

    def replaces_tools_and_system(self) -> bool:
        """The mark of a fork or a side call: most tools and most of the system prompt are gone at once."""
        return all(self._share_gone(self.earlier.levels[section]) > 0.5 for section in ("tools", "system"))

    def _share_gone(self, level: range) -> float:
        weights = self.earlier.weights
        gone = (slot for slot in level if self._old[slot] not in self._new_keys)
        lost = sum(weights[slot] * (1 - self.counterparts.get(slot, (0, 0.0))[1]) for slot in gone)
        return lost / (sum(weights[slot] for slot in level) or 1)

    @cached_property
    def _new_keys(self) -> set[int]:
        return set(self._new)

    def _comparable(self, section: Section) -> bool:
        """A log that lost tools or text cannot be held against one that has them."""
        uneven = self.earlier.call.lost ^ self.later.call.lost
        return not uneven & ({Loss.TEXT, Loss.TOOLS} if section == "tools" else {Loss.TEXT, Loss.THINKING})

    def _condition_changes(self, section: Section) -> Iterator[Change]:
        for name, after in self.later.conditions[section].items():
            before = self.earlier.conditions[section][name]
            unknown = (name == "workspace" and not (before and after)) or (
                Loss.SETTINGS in self._lost and name != "model"
            )
            if dumps(before) != dumps(after) and not unknown:
                cause = Cause.MODEL_CHANGED if name == "model" else Cause.SETTING_CHANGED
                slot = self.later.levels[section].start
                yield Change(cause, name, slot=slot, before=_spelled(before), after=_spelled(after))

    def _hunks(self, section: Section) -> Iterator[Hunk]:
        old, new = self.earlier.levels[section], self.later.levels[section]
        old = range(old.start, min(old.stop, self.earlier.lasting))
        before, after = self._old[old.start : old.stop], self._new[new.start : new.stop]
        if before == after:
            return
        old_at, new_at = old.start, new.start
        for match in Indel.editops(before, after).as_matching_blocks():
            hunk = Hunk(range(old_at, old.start + match.a), range(new_at, new.start + match.b))
            at_the_end = section == "messages" and not match.size
            if (hunk.old and hunk.new) if at_the_end else (hunk.old or hunk.new):
                yield hunk
            old_at, new_at = hunk.old.stop + match.size, hunk.new.stop + match.size

    def _only_reordered(self, section: Section) -> bool:
        old, new = self.earlier.levels[section], self.later.levels[section]
        return section == "tools" and sorted(self._old[old.start : old.stop]) == sorted(self._new[new.start : new.stop])

    def _block_change(self, section: Section, hunk: Hunk) -> Change:
        old = self.earlier.slots[hunk.old[0]] if hunk.old else None
        new = self.later.slots[hunk.new[0]] if hunk.new else None
        if self._only_reordered(section):
            return self._reordering(hunk)
        # A removed block is reported where its successor now stands, if its section still goes that far.
        here = self.later.slots[hunk.new.start] if hunk.new.start < self.later.levels[section].stop else old
        assert here
        change = Change(_CAUSES[here.section], here.path, slot=hunk.new.start, earlier_slot=hunk.old[0] if old else -1)
        if old and section == "messages" and (loss := self._history_loss(change, hunk, old, new)):
            return loss
        if old and new and (section != "tools" or old.block.name == new.block.name):
            change = self._edit(change, old, new)
        else:
            change = self._arrival_or_departure(change, old, new)
        return self._system_growth(change, old, new) if here.section == "system" else change

    def _reordering(self, hunk: Hunk) -> Change:
        slot = hunk.new.start
        before, after = (printable(prefix.slots[slot].block.name) for prefix in (self.earlier, self.later))
        return Change(
            Cause.TOOLS_REORDERED, self.later.slots[slot].path, How.MOVED, slot, slot, before=before, after=after
        )

    def _edit(self, change: Change, old: Slot, new: Slot) -> Change:
        diff = block_diff(old.block, new.block)
        before, after = diff.excerpts
        change = structs.replace(
            change,
            subject=printable(new.block.name),
            field=diff.field,
            character=diff.start,
            before=before,
            after=after,
        )
        if old.block.key != new.block.key and old.block.unordered_key == new.block.unordered_key:
            return structs.replace(change, cause=Cause.KEY_ORDER_CHANGED)
        if volatile := diff.volatile:
            before, after = printable(volatile.before[:80]), printable(volatile.after[:80])
            return structs.replace(change, how=How.VOLATILE, subject=volatile.kind, before=before, after=after)
        return change

    def _arrival_or_departure(self, change: Change, old: Slot | None, new: Slot | None) -> Change:
        slot, how = (old, How.REMOVED) if old else (new, How.ADDED)
        assert slot
        if slot.section == "tools":
            other = self.later if old else self.earlier
            if any(
                part.blocks[0].name == slot.block.name and not part.blocks[0].is_deferred
                for part in other.request.tools
            ):
                how = How.MOVED
        return structs.replace(change, how=how, subject=printable(slot.block.name or slot.block.type))

    def _history_loss(self, change: Change, hunk: Hunk, old: Slot, new: Slot | None) -> Change | None:
        if new and new.block.type == "compaction":
            return structs.replace(change, cause=Cause.HISTORY_TRIMMED, how=How.SUMMARISED)
        if old.block.is_thinking and not (new and new.block.is_thinking) and len(hunk.old) - len(hunk.new) < 3:
            still_sent = any(block.is_thinking for block in self._blocks_of(old.index))
            if not self._drops_turns(hunk):
                return structs.replace(
                    change, cause=Cause.THINKING_DROPPED, how=How.BY_SERVER if still_sent else How.REMOVED
                )
        if old.index <= _PINNED_MESSAGES and self._drops_turns(hunk):
            most = len(hunk.old) > max(4, len(self.earlier.levels["messages"]) / 2)
            return structs.replace(
                change, cause=Cause.HISTORY_TRIMMED, how=How.SUMMARISED if new and most else How.REMOVED
            )
        return None

    def _drops_turns(self, hunk: Hunk) -> bool:
        """Whole turns are gone, and later ones are still there."""
        old = {self.earlier.slots[slot].index for slot in hunk.old}
        new = {self.later.slots[slot].index for slot in hunk.new}
        kept = hunk.old.stop < self.earlier.lasting
        moved_up = kept and self.later.slots[hunk.new.stop].index < self.earlier.slots[hunk.old.stop].index
        return moved_up and len(old) > len(new) and any(self.earlier.request.messages[i].role != "system" for i in old)

    def _blocks_of(self, message: int) -> Iterator[Any]:
        for part in self.later.request.messages[message : message + 1]:
            yield from part.blocks

    def _system_growth(self, change: Change, old: Slot | None, new: Slot | None) -> Change:
        before, after = (as_text(slot.block.value.get("text")) if slot else "" for slot in (old, new))
        instructions = (as_text(s.block.value.get("text")) for s in self.earlier.slots if s.role == "system")
        if any(text and text in after and text not in before for text in instructions):
            return structs.replace(change, how=How.HOISTED)
        appended = after.startswith(before) if old else change.slot >= self.earlier.messages_start
        return structs.replace(change, how=How.GREW) if after and appended and change.how != How.VOLATILE else change

    @staticmethod
    def _share_kept(old: Slot, new: Slot) -> float:
        return 1.0 if old.block.unordered_key == new.block.unordered_key else share_kept(old.block, new.block)


def _spelled(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "present" if value else "none"
    return printable(value if isinstance(value, str) else dumps(value).decode())[:80]
