"""Put a name to each difference between a call and the one that it should have reused."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec.structs import replace

from inspector.engine.cache.context import Slot
from inspector.engine.cache.prefix import Prefix
from inspector.engine.calls.hashed import line_at, without_hashed
from inspector.engine.calls.request import SECTIONS, Section
from inspector.engine.diff.align import Hunk
from inspector.engine.diff.block_diff import block_diff
from inspector.engine.diff.comparison import MOSTLY, Comparison
from inspector.engine.diff.volatile import URL_SIGNATURE
from inspector.engine.jsondata import as_text, dumps, printable
from inspector.engine.verdict import Change, ChangeKind, How, Verdict

_KINDS: dict[Section, ChangeKind] = {
    "tools": ChangeKind.TOOLS_CHANGED,
    "system": ChangeKind.SYSTEM_CHANGED,
    "messages": ChangeKind.MESSAGES_CHANGED,
}
_CHANGES_A_SECTION = 4
# Windows often pin the task and its first answer, so a trim may begin this many messages in.
_PINNED_MESSAGES = 3


class Reference:
    """The call that should have been reused, beside the call in hand."""

    def __init__(self, verdict: Verdict, earlier: Prefix, later: Prefix, *, follows: bool) -> None:
        self.verdict, self.follows = verdict, follows
        self.comparison = Comparison(earlier, later)
        self.changes = changes_of(self.comparison)
        if follows and self.changes and self.changes[0].cause is ChangeKind.TOOLS_CHANGED:
            self.changes = (replace(self.changes[0], how=self._how_tools_changed(self.changes[0])), *self.changes[1:])

    def _how_tools_changed(self, change: Change) -> How:
        if min(self.comparison.share_gone("tools"), self.comparison.share_gone("system")) > MOSTLY:
            return How.FORKED
        return How.RETURNED if change.how is How.ADDED and change.subject in self.verdict.departed_tools else change.how


def departed_tools(reference: Reference) -> tuple[str, ...]:
    """The tools that have left this conversation at some time, by which a return is known."""
    left = [c.subject for c in reference.changes if c.cause is ChangeKind.TOOLS_CHANGED and c.how is How.REMOVED]
    return tuple(dict.fromkeys([*reference.verdict.departed_tools, *left]))


def changes_of(comparison: Comparison) -> tuple[Change, ...]:
    """In cache order. Appending is no change, and neither is anything that a log format may have done."""
    if comparison.only_appends:
        return ()
    return tuple(change for section in SECTIONS for change in _changes_in(comparison, section))


def _changes_in(comparison: Comparison, section: Section) -> Iterator[Change]:
    for name, before, after in comparison.conditions_changed(section):
        cause = ChangeKind.MODEL_CHANGED if name == "model" else ChangeKind.SETTING_CHANGED
        yield Change(
            cause, name, slot=comparison.later.levels[section].start, before=excerpt(before), after=excerpt(after)
        )
    hunks = comparison.hunks[section]
    if hunks and section == "tools" and comparison.has_same_tools:
        slot = hunks[0].new.start
        old, new = comparison.earlier.slots[slot], comparison.later.slots[slot]
        yield Change(
            ChangeKind.TOOLS_REORDERED,
            new.path,
            How.MOVED,
            slot,
            slot,
            before=excerpt(old.block.name),
            after=excerpt(new.block.name),
        )
    else:
        yield from islice(_differences(comparison, section), _CHANGES_A_SECTION)


def _differences(comparison: Comparison, section: Section) -> Iterator[Change]:
    """One for each hunk, or for all the hunks that one reordering makes."""
    old_end = new_end = 0
    for hunk in comparison.hunks[section]:
        if hunk.old.start < old_end or hunk.new.start < new_end:
            continue
        if section == "messages" and (length := comparison.reordered_length(hunk)):
            old_end, new_end = hunk.old.start + length, hunk.new.start + length
            yield _reordered(comparison, hunk)
        else:
            yield _Difference(comparison, section, hunk).named()


def _reordered(comparison: Comparison, hunk: Hunk) -> Change:
    old, new = comparison.earlier.slots[hunk.old.start], comparison.later.slots[hunk.new.start]
    before, after = excerpt(name_of(old)), excerpt(name_of(new))
    kind, subject = ChangeKind.MESSAGES_REORDERED, excerpt(new.block.type)
    return Change(kind, new.path, How.MOVED, hunk.new.start, hunk.old.start, subject, before=before, after=after)


def name_of(slot: Slot) -> str:
    """Enough to tell a block from its neighbours."""
    value = slot.block.value
    return _name(as_text(value.get("tool_use_id") or value.get("id")) or _text(slot)[:40] or slot.block.type)


class _Difference:
    """One hunk, by its first slot on each side."""

    def __init__(self, comparison: Comparison, section: Section, hunk: Hunk) -> None:
        self._earlier, self._later, self._hunk = comparison.earlier, comparison.later, hunk
        self._old = self._earlier.slots[hunk.old.start] if hunk.old else None
        self._new = self._later.slots[hunk.new.start] if hunk.new else None
        # A removed block is reported where its successor now stands, if its section still goes that far.
        goes_on = hunk.new.start < self._later.levels[section].stop
        self._here = self._later.slots[hunk.new.start] if goes_on else self._earlier.slots[hunk.old.start]
        before = self._earlier.slots[hunk.old.start] if hunk.old.start < self._earlier.lasting else None
        if before and before.item and self._new and before.index < self._new.index:
            # The end of a message went. The next message is no edit of it, even if a later one ends alike.
            self._old, self._new = before, None
        if self._old and not self._new and (self._old.section == "tools" or self._old.index < self._here.index):
            self._here = self._old

    def named(self) -> Change:
        old, new, section = self._old, self._new, self._here.section
        earlier_slot = self._hunk.old.start if old else -1
        change = Change(_KINDS[section], self._here.path, slot=self._hunk.new.start, earlier_slot=earlier_slot)
        if old and section == "messages" and (loss := self._lost_history(change, old)):
            return loss
        if old and new and (section != "tools" or old.block.name == new.block.name):
            change = _edited(change, old, new)
        else:
            change = self._arrived_or_left(change, old or self._here)
        return self._grown(change) if section == "system" else change

    def _arrived_or_left(self, change: Change, slot: Slot) -> Change:
        how, other = (How.REMOVED, self._later) if self._old else (How.ADDED, self._earlier)
        if slot.section == "tools" and any(
            s.section == "tools" and s.block.name == slot.block.name for s in other.slots
        ):
            how = How.MOVED
        if self._old and slot.section != "tools":
            change = replace(change, before=excerpt(_text(slot)[:60]))
        return replace(change, how=how, subject=_name(slot.block.name or slot.block.type))

    def _lost_history(self, change: Change, old: Slot) -> Change | None:
        new = self._new
        if new and new.block.type == "compaction":
            return replace(change, cause=ChangeKind.HISTORY_TRIMMED, how=How.SUMMARISED)
        if self._drops_turns():
            most = len(self._hunk.old) > max(4, len(self._earlier.levels["messages"]) * MOSTLY)
            trim = replace(
                change, cause=ChangeKind.HISTORY_TRIMMED, how=How.SUMMARISED if new and most else How.REMOVED
            )
            return trim if old.index <= _PINNED_MESSAGES else None
        if old.block.is_thinking and not (new and new.block.is_thinking):
            sent = self._later.request.messages[old.index : old.index + 1]
            still_sent = any(block.is_thinking for message in sent for block in message.blocks)
            return replace(change, cause=ChangeKind.THINKING_DROPPED, how=How.BY_SERVER if still_sent else How.REMOVED)
        return None

    def _drops_turns(self) -> bool:
        """Whole turns are gone, and later ones have moved up into their place."""
        old, new = self._hunk
        if old.stop >= self._earlier.lasting or new.stop >= len(self._later.slots):
            return False
        moved_up = self._later.slots[new.stop].index < self._earlier.slots[old.stop].index
        return moved_up and any(self._earlier.slots[slot].role != "system" for slot in old)

    def _grown(self, change: Change) -> Change:
        before, after = _text(self._old), _text(self._new)
        instructions = (_text(slot) for slot in self._earlier.slots if slot.role == "system")
        if any(text and text in after and text not in before for text in instructions):
            return replace(change, how=How.HOISTED)
        appended = after.startswith(before) if self._old else change.slot >= self._earlier.messages_start
        return replace(change, how=How.GREW) if after and appended and change.how is not How.VOLATILE else change


def _edited(change: Change, old: Slot, new: Slot) -> Change:
    diff = block_diff(old.block, new.block)
    change = replace(change, subject=_name(new.block.name), field=without_hashed(diff.field, "*"), character=diff.start)
    before, after = diff.excerpts
    if old.block.key != new.block.key and old.block.unordered_key == new.block.unordered_key:
        change = replace(change, cause=ChangeKind.KEY_ORDER_CHANGED)
    elif old.block.key != new.block.key and old.block.match_key == new.block.match_key:
        change = replace(change, how=How.VOLATILE, subject=URL_SIGNATURE)
    elif value := diff.volatile:
        change = replace(change, how=How.VOLATILE, subject=value.kind)
        before, after = excerpt(value.before), excerpt(value.after)
    if diff.is_hashed:
        return replace(change, hashed=True, line=line_at(diff.after, diff.start) if diff.is_text else 0)
    return replace(change, before=before, after=after)


def _text(slot: Slot | None) -> str:
    return as_text(slot.block.value.get("text")) if slot else ""


def excerpt(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "present" if value else "none"
    return printable(without_hashed((value if isinstance(value, str) else dumps(value).decode())[:1000])[:128])


def _name(name: str) -> str:
    """A hashed one stays so, since a tool that returns is known by it."""
    return printable(name[:128])
