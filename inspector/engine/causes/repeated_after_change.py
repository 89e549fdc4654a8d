from collections.abc import Iterator
from typing import NamedTuple

from inspector.engine.cache.context import chained
from inspector.engine.cache.lookup import LIFETIME, CacheLookup
from inspector.engine.calls.hashed import NOT_KEPT
from inspector.engine.causes.below_minimum import BelowMinimum
from inspector.engine.causes.breakpoint_on_changing_block import BreakpointOnChangingBlock
from inspector.engine.causes.no_breakpoint import NoBreakpoint
from inspector.engine.diff.changes import excerpt
from inspector.engine.diff.shared_text import fingerprints, share_of, shared_stretch, text_of
from inspector.engine.examples import LONG, Example, call, message
from inspector.engine.jsondata import key_of
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Cause, Pattern, Wording
from inspector.engine.misses.evidence import Judged
from inspector.engine.misses.prompts import LONG_BLOCK
from inspector.engine.misses.quoting import one_line
from inspector.engine.pricing.prices import hour_surcharge, prices_for, saving_if_read
from inspector.engine.verdict import ChangeKind, How, RepeatedText, Revision, Stretch, Verdict

# Twice is a corrected draft, or two texts shown both ways round.
_CALLS = 3
# A smaller share of the prompt may be a passage that retrieval happens to find again. It must be in more calls,
# with no other call between them.
_LARGE_SHARE, _CALLS_IN_A_ROW = 0.4, 5


class _Repeat(NamedTuple):
    earlier: int
    known: RepeatedText | None  # If the earlier call was itself repeating this text.
    stretch: Stretch
    tokens: int
    is_large: bool
    too_late: bool  # For the call's own TTL.


class RepeatedAfterChange(Cause):
    """Between the first calls of conversations."""

    name = "repeated_after_change"
    label = "behind a change"
    wording = Wording(
        "A long text is sent again and again, but always after something that differs.",
        advice.SHARED_TEXT_FIRST,
    )
    for_example = "Each prompt is a new question followed by the same long manual."
    # No breakpoint helps a text that stands behind a change.
    overrules = (BelowMinimum.name, BreakpointOnChangingBlock.name, NoBreakpoint.name)

    def revise(self, judged: Judged) -> Iterator[Revision]:
        verdict, lookup = judged.verdict, judged.lookup
        if verdict.follows or verdict.billed.prompt - verdict.billed.read < LONG_BLOCK:
            return
        if (repeat := _in_system(judged) or _in_messages(judged)) is None:
            return
        known = repeat.known
        waiting = (*(known.waiting if known else ()), *_miss(verdict, lookup, repeat))
        calls = min(known.calls + 1, _CALLS_IN_A_ROW) if known else 2
        if calls >= (_CALLS if repeat.is_large else _CALLS_IN_A_ROW):
            yield from waiting
            waiting = ()
        stretch, after_a_gap = repeat.stretch, repeat.too_late or bool(known and known.after_a_gap)
        words = excerpt(text_of(lookup.prefix.slots[stretch.first])[stretch.start :][:60])
        verdict.repeated = RepeatedText(repeat.earlier, stretch, repeat.tokens, words, calls, after_a_gap, waiting)

    def word(self, verdict: Verdict, pattern: Pattern) -> Wording:
        if verdict.repeated and verdict.repeated.after_a_gap:
            hour = f"Calls are over five minutes apart, so {advice.HOUR_ON_SHARED_TEXT}"
            return self.wording._replace(advice=f"{self.wording.advice} {hour}")
        return self.wording

    def detail(self, verdict: Verdict) -> str:
        assert verdict.repeated
        stretch, words = verdict.repeated.stretch, verdict.repeated.first_words
        if words == NOT_KEPT:
            tokens = f"about {verdict.repeated.tokens:,} tokens"
            return f"`{verdict.place}`: {tokens} are the same in other calls (text not kept)."
        where = f"`{verdict.place}`" + (f", character {stretch.start + 1:,}" if stretch.start else "")
        quoted = f", beginning “{one_line(words)}”," if words else ""
        return f"{where}: about {verdict.repeated.tokens:,} tokens{quoted} are the same in other calls."

    def example(self) -> Example:
        questions = ("Where is it?", "What does it weigh?", "Who sent it?")
        return [call(turn, messages=[message("user", f"{it}\n\n{LONG}")]) for turn, it in enumerate(questions, 1)]


def _in_system(judged: Judged) -> _Repeat | None:
    """With a breakpoint this is `system_changed`, and a clock or an id is best taken out."""
    verdict, reference = judged.verdict, judged.reference
    if not (reference and verdict.cause == NoBreakpoint.name and verdict.changes):
        return None
    change = verdict.changes[0]
    is_edit = change.cause is ChangeKind.SYSTEM_CHANGED and change.how is not How.VOLATILE
    return _repeat(judged, reference.verdict, in_a_row=True) if is_edit else None


def _in_messages(judged: Judged) -> _Repeat | None:
    """Against the last call with long messages, and else against the last with one of the same fingerprints."""
    lookup, prefix = judged.lookup, judged.lookup.prefix
    start = max(lookup.read_to + 1, prefix.messages_start)
    if lookup.sizes.total - lookup.sizes.through(start - 1) < LONG_BLOCK:
        return None
    any_text = key_of([RepeatedAfterChange.name, judged.verdict.app, prefix.head.key])
    keys = [any_text, *(chained(any_text, fingerprint) for fingerprint in fingerprints(prefix, start))]
    judged.left += keys
    found = judged.state.seek(keys)
    if (last := found.get(any_text)) is None:
        return None
    other = max((one for one in found.values() if one.call != last.call), key=lambda one: one.order, default=None)
    return _repeat(judged, last, in_a_row=True) or (_repeat(judged, other, in_a_row=False) if other else None)


def _repeat(judged: Judged, earlier: Verdict, *, in_a_row: bool) -> _Repeat | None:
    lookup, prefix, through = judged.lookup, judged.lookup.prefix, judged.lookup.sizes.through
    idle = lookup.now - (earlier.started or 0)
    if idle > LIFETIME["1h" if in_a_row else judged.verdict.ttl]:
        return None
    if (pair := shared_stretch(judged.state.prefix(earlier), prefix)) is None:
        return None
    there, here = pair
    tokens = round(share_of(here, prefix) * (through(here.last) - through(here.first - 1)))
    before = through(here.changed - 1)
    is_large = tokens >= _LARGE_SHARE * (lookup.sizes.total - before)
    if tokens < max(LONG_BLOCK, lookup.minimum - before) or here.first <= lookup.read_to or not (is_large or in_a_row):
        return None
    known = earlier.repeated if earlier.repeated and _one_text(earlier.repeated.stretch, there) else None
    return _Repeat(earlier.call, known, here, tokens, is_large, too_late=idle > LIFETIME[judged.verdict.ttl])


def _one_text(*stretches: Stretch) -> bool:
    """One holds the other. Those of a window that slides over a text only overlap."""
    starts = [(one.first, one.start) for one in stretches]
    ends = [(one.last, one.end or float("inf")) for one in stretches]
    return (min(starts), max(ends)) in zip(starts, ends, strict=True)


def _miss(verdict: Verdict, lookup: CacheLookup, repeat: _Repeat) -> Iterator[Revision]:
    """A breakpoint after the shared text would also cover whatever is equal before the change."""
    usage, prefix = verdict.billed, lookup.prefix
    unread_before = max(0, lookup.sizes.through(repeat.stretch.changed - 1) - usage.read)
    cause = verdict.held_back.cause if verdict.held_back else verdict.cause
    if cause is None or (cause in RepeatedAfterChange.overrules and unread_before < repeat.tokens):
        tokens = min(repeat.tokens + unread_before, usage.prompt - usage.read)
        prices = prices_for(prefix.call, usage.prompt)
        avoidable = saving_if_read(tokens, usage, prices) if prices and verdict.cost else verdict.cost
        if avoidable and prices and repeat.too_late and not (repeat.known and repeat.known.after_a_gap):
            avoidable -= hour_surcharge(tokens, prices)
        yield Revision(verdict.call, avoidable, tokens, prefix.slots[repeat.stretch.first].path)
