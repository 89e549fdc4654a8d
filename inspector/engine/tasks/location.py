"""What the log tells about where a fault lies."""

from collections.abc import Iterator
from itertools import islice

from inspector.engine.cache.context import Slot
from inspector.engine.calls.call import Loss
from inspector.engine.calls.hashed import NOT_KEPT
from inspector.engine.diff.shared_text import text_of
from inspector.engine.misses.quoting import describe
from inspector.engine.misses.shared_start import shared_start
from inspector.engine.tasks.miss import ShownMiss
from inspector.engine.tasks.quoting import Fact
from inspector.engine.tasks.search import edits, first_phrase, phrase_beside
from inspector.engine.verdict import Change, ChangeKind, How

SEARCH = "search the code for"
_OF_BREAKPOINTS = ("no_breakpoint", "lookback_exceeded", "unread_write", "expired", "ttl_mixed", "below_minimum")
_MOST_EDITS = 3
_MOST_OTHER_CHANGES = 3


def location(miss: ShownMiss) -> Iterator[Fact]:
    verdict = miss.verdict
    change = verdict.blamed_change
    if verdict.predicted is None:
        return
    position = f", {change.position}" if change and change.position else ""
    field = f".{change.field}" if change and change.field else ""
    yield Fact("block" if "[" in (verdict.place or "") else "parameter", f"{verdict.place or ''}{field}{position}")
    if miss.call.hashed_with:
        yield Fact("text", NOT_KEPT)
    elif change:
        yield from changed_text(miss, change)
    else:
        yield from _unchanged_text(miss)
    if miss.call.request and Loss.MARKERS not in miss.call.lost:
        yield Fact("breakpoints now", _breakpoints(miss))
    if change or (verdict.follows and verdict.cause == "no_breakpoint"):
        others = [one for one in verdict.changes if one is not change]
        # Between conversations the messages are meant to differ.
        faults = (one for one in others if verdict.follows or not one.path.startswith("messages["))
        yield from (Fact("also differs", describe(one)) for one in islice(faults, _MOST_OTHER_CHANGES))


def changed_text(miss: ShownMiss, change: Change) -> Iterator[Fact]:
    """What to search for, and the two versions."""
    if change.hashed or miss.call.hashed_with:
        return
    old, new = miss.slots(change)
    slot, diff = new or old, miss.diff(change)
    if "[" not in change.path:
        if change.path.partition(".")[0] in miss.call.settings | miss.earlier.call.settings:
            yield Fact(SEARCH, change.path.rpartition(".")[2])
    elif slot and slot.section == "tools":
        yield Fact(SEARCH, (old if old and change.how is How.REMOVED else slot).block.name)
    elif slot and not (diff and diff.is_text) and (slot.section == "system" or change.how is How.ADDED):
        yield Fact(SEARCH, first_phrase(text_of(slot)))
    if diff and diff.is_text and change.cause is not ChangeKind.KEY_ORDER_CHANGED:
        for edit in islice(edits(diff.before, diff.after), _MOST_EDITS):
            yield from (Fact(SEARCH, edit.phrase), Fact("earlier call", edit.before), Fact("this call", edit.after))
    elif change.path.startswith("tools[") and not diff and slot and miss.earlier.slots:
        yield Fact("tools of the earlier call", _tools_near(miss.earlier.slots, change.slot))
        yield Fact("tools of this call", _tools_near(miss.prefix.slots, change.slot))
    else:
        yield from (Fact("earlier call", change.before), Fact("this call", change.after))


def _unchanged_text(miss: ShownMiss) -> Iterator[Fact]:
    """For a fault of breakpoints or of time: the words at which a breakpoint belongs."""
    verdict, slots = miss.verdict, {slot.path: slot for slot in miss.prefix.slots}
    text = text_of(slots[verdict.place]) if verdict.place in slots else ""
    if verdict.cause == "repeated_after_change" and verdict.repeated:
        yield Fact(SEARCH, first_phrase(text[verdict.repeated.stretch.start :]))
    elif (change := shared_start(verdict)) and change.path == verdict.place and (end := change.character):
        yield Fact(SEARCH, phrase_beside(text[:end], end, end))
        yield Fact("the shared text ends", f"…{text[max(0, end - 80) : end]}")
    elif verdict.cause == "breakpoint_on_changing_block" and (change := verdict.change):
        old, diff = miss.slots(change)[0], miss.diff(change)
        beside = next((edit.phrase for edit in edits(diff.before, diff.after)), "") if diff else ""
        yield Fact(SEARCH, beside or (first_phrase(text_of(old)) if old else ""))
    elif verdict.cause in _OF_BREAKPOINTS:
        if (verdict.place or "").startswith("system["):
            yield Fact("the block begins", first_phrase(text))
        if miss.prefix.breakpoints and Loss.MARKERS not in miss.call.lost:
            yield Fact(SEARCH, "cachePoint" if miss.uses_converse else "cache_control")


def _tools_near(slots: list[Slot], number: int) -> str:
    names = [slot.block.name or slot.block.type for slot in slots if slot.section == "tools"]
    first, last = max(0, number - 2), number + 4
    return ", ".join([*"…" * (first > 0), *names[first:last], *"…" * (last < len(names))]) or "none"


def _breakpoints(miss: ShownMiss) -> str:
    prefix = miss.prefix
    places = (("top level" if one.automatic else prefix.slots[one.slot].path, one.ttl) for one in prefix.breakpoints)
    return ", ".join(f"{place} ({ttl})" for place, ttl in places) or "none"
