from collections.abc import Iterator
from decimal import Decimal

from msgspec import structs

from inspector.engine.cache.context import chained
from inspector.engine.cache.lookup import LIFETIME
from inspector.engine.calls.call import Call, Loss
from inspector.engine.calls.usage import Usage
from inspector.engine.diff.shared_text import text_of
from inspector.engine.examples import MARKER, Example, call, message, text
from inspector.engine.jsondata import as_dict, key_of
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Cause, Pattern, Wording
from inspector.engine.misses.evidence import Judged
from inspector.engine.misses.prompts import WORTH_MARKING, equal_slots
from inspector.engine.pricing.prices import input_cost, prices_for
from inspector.engine.verdict import Revision, Verdict, WriteTally

# So many writes in a row that nothing came back to are a habit.
_HABIT = 5
# Prompts that all begin differently may be those of many applications, seen once each.
_HABIT_OF_STRANGERS = 10
# One read saves about four surcharges, and a conversation that goes on saves many more. It excuses so many writes
# before it, and so many after it, up to a limit.
_EXCUSED, _MOST_EXCUSED = 10, 50
_WRITTEN = key_of("written by a first call")
_BEGUN = key_of("a prompt began this way")
_FIRST_BYTES = 60
_BY_USAGE = Wording(
    "Call after call writes to the cache, and none reads.",
    "If these calls share nothing, or come too far apart, take `cache_control` off them. If they share a prompt, look "
    "for a time or an id at its start.",
)


class UnreadWrite(Cause):
    """Only what a conversation's first call writes can count, so the last write of a longer one never does.

    First calls that share one prefix keep a tally. A write is blamed at once, since a log may end before it expires,
    and that is withdrawn if a later call returns to it, or to one near it.
    """

    name = "unread_write"
    label = "never read"
    wording = Wording(
        "Input that never returns is written to the cache on every call.",
        advice.UNMARK_INPUT,
    )
    for_example = "A classifier marks each e-mail, which it never sends again."

    def revise(self, judged: Judged) -> Iterator[Revision]:
        verdict = judged.verdict
        if verdict.turn > 1:
            return
        if (writer := _returned_to(judged)) and (own := writer.first_write):
            yield from _excuse(judged, own.key, [writer.call, *_blamed(own)])
        if verdict.follows:  # Calls with this system prompt do go on, even if this one's first write was not counted.
            yield from _excuse(judged, _tally_key(judged, judged.lookup.prefix.messages_start), [])
        elif _read_an_unseen_write(judged):  # It stands for the calls that the log lacks, and that read those it has.
            yield from _excuse(judged, _kind_of_write(judged, _slots_in_log(judged))[0], [])
        elif verdict.repeated:  # Its text returns, and only stands in the wrong place.
            yield from _excuse(judged, _tally_key(judged, _shared_slots(judged)), [])
        elif (
            verdict.billed.written >= WORTH_MARKING
            and not (verdict.cause or verdict.held_back)
            and _may_be_one_off(judged)
        ):
            yield from _count(judged, _shared_slots(judged))

    def word(self, verdict: Verdict, pattern: Pattern) -> Wording:
        return self.wording if verdict.predicted else _BY_USAGE

    def detail(self, verdict: Verdict) -> str:
        if verdict.first_write is None:
            return f"{verdict.billed.written:,} tokens were written. Only the surcharge for writing is counted."
        return (
            f"{verdict.first_write.tokens:,} tokens were written, through `{verdict.place}`, and no call in this log "
            "came back to them. Only the surcharge for writing is avoidable."
        )

    def example(self) -> Example:
        towns = ("Bath", "Derby", "Ely", "Hull", "Leeds", "York")
        essays = [message("user", text(f"{town} lost a parcel. " * 200) | MARKER) for town in towns]
        return [call(turn, messages=[essay]) for turn, essay in enumerate(essays, 1)]


def _returned_to(judged: Judged) -> Verdict | None:
    """The call whose write this one could read, whether or not it did."""
    lookup, reference = judged.lookup, judged.reference
    if reference and reference.follows:
        return reference.verdict
    if (longest := max(lookup.entries, default=-1)) < 0:
        return None
    if reference is None or longest >= equal_slots(reference):
        return next(iter(judged.state.seek([lookup.prefix.keys[longest] ^ _WRITTEN]).values()), None)
    own = reference.verdict.first_write
    return reference.verdict if own and longest >= own.shared else None


def _may_be_one_off(judged: Judged) -> bool:
    """Not if the log seems to hold only a part of its conversation, or if the server's own passes read the write."""
    lookup, call = judged.lookup, judged.lookup.prefix.call
    warm_history = lookup.read_to >= lookup.prefix.messages_start and lookup.read_to not in lookup.entries
    return not (warm_history or _awaits_results(call) or call.uses_server_tools or Loss.MARKERS in call.lost)


def _awaits_results(call: Call) -> bool:
    """A forced tool call is a way to get structured output, and ends there."""
    forced = as_dict(call.settings.get("tool_choice")).get("type") in ("tool", "any")
    return call.reply.get("stop_reason") == "tool_use" and not forced


def _read_an_unseen_write(judged: Judged) -> bool:
    call, lookup = judged.lookup.prefix.call, judged.lookup
    lacks_calls = bool(call.sample) or call.dropped_since(lookup.now - LIFETIME["1h"])
    return lacks_calls and lookup.read_to >= _slots_in_log(judged) and judged.verdict.billed.written < WORTH_MARKING


def _slots_in_log(judged: Judged) -> int:
    lookup, reference = judged.lookup, judged.reference
    return max(equal_slots(reference) if reference else 0, max(lookup.entries, default=-1) + 1)


def _shared_slots(judged: Judged) -> int:
    return max(_slots_in_log(judged), judged.lookup.read_to + 1)


def _tally_key(judged: Judged, shared: int) -> int:
    """Calls that share no block are alike if they have one label, or if their tools or system begin the same way."""
    prefix, label = judged.lookup.prefix, judged.verdict.app
    if shared:
        return chained(prefix.keys[shared - 1], key_of([UnreadWrite.name, label]))
    beginning = prefix.slots[0].block.data[:_FIRST_BYTES].hex() if prefix.messages_start else ""
    return key_of([UnreadWrite.name, prefix.call.compared_within, judged.verdict.model, label or beginning])


def _kind_of_write(judged: Judged, shared: int) -> tuple[int, bool]:
    """The key of its tally, and whether that is one of strangers.

    Documents that are the whole system prompt all begin differently, so prompts with a new beginning go together.
    """
    key, prefix = _tally_key(judged, shared), judged.lookup.prefix
    if shared or judged.verdict.app or prefix.request.tools or not prefix.messages_start:
        return key, False
    judged.left.append(key ^ _BEGUN)
    if judged.state.seek([key ^ _BEGUN]) or text_of(prefix.slots[0]).lstrip().startswith("You"):
        return key, False
    key = key_of([_BEGUN, prefix.call.compared_within, judged.verdict.model, prefix.call.settings.get("max_tokens")])
    return key, True


def _habit(tally: WriteTally) -> int:
    return _HABIT_OF_STRANGERS if tally.of_strangers else _HABIT


def _tally(judged: Judged, key: int) -> WriteTally:
    """As the last call left it. The call in hand is to leave the next."""
    judged.left.append(key)
    found = (one for last in judged.state.seek([key]).values() for one in (last.first_write, *last.excuses))
    return next((one for one in found if one and one.key == key), WriteTally(key))


def _blamed(tally: WriteTally) -> list[int]:
    return [write.call for write in tally.unread] if len(tally.unread) >= _habit(tally) else []


def _excuse(judged: Judged, key: int, calls: list[int]) -> Iterator[Revision]:
    if key in judged.left:
        return
    tally = _tally(judged, key)
    judged.verdict.excuses += (WriteTally(key, min(tally.excused + _EXCUSED, _MOST_EXCUSED)),)
    not_yet_blamed = {write.call for write in tally.unread}
    for call_id in dict.fromkeys([*(one for one in calls if one not in not_yet_blamed), *_blamed(tally)]):
        yield Revision(call_id, withdraws=True)


def _count(judged: Judged, shared: int) -> Iterator[Revision]:
    verdict, lookup, usage = judged.verdict, judged.lookup, judged.verdict.billed
    start = max(usage.read, lookup.sizes.through(shared - 1))
    points = [point.slot for point in lookup.breakpoints if point.slot >= shared]
    if not points or (tokens := usage.cached - start) < WORTH_MARKING:
        return
    judged.left += [lookup.prefix.keys[slot] ^ _WRITTEN for slot in points]
    key, of_strangers = _kind_of_write(judged, shared)
    tally = _tally(judged, key)
    if of_strangers:
        tally = structs.replace(tally, of_strangers=True)
    unread: tuple[Revision, ...] = ()
    if not tally.excused:
        wasted = Usage(written=tokens, written_1h=max(0, usage.read + usage.written_1h - start))
        own = Revision(verdict.call, _surcharge(judged, wasted), place=lookup.prefix.slots[points[-1]].path)
        unread = (*tally.unread, own)[-_EXCUSED:]
    if len(unread) >= _habit(tally):
        yield from unread[-1:] if _blamed(tally) else unread
        unread = tuple(Revision(write.call) for write in unread)
    verdict.first_write = WriteTally(tally.key, max(0, tally.excused - 1), unread, shared, tokens, tally.of_strangers)


def _surcharge(judged: Judged, wasted: Usage) -> Decimal | None:
    verdict = judged.verdict
    if not (verdict.cost and (prices := prices_for(judged.lookup.prefix.call, verdict.billed.prompt))):
        return verdict.cost
    return input_cost(wasted, prices) - input_cost(Usage(uncached=wasted.written), prices)
