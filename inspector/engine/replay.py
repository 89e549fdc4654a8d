"""Replay calls through the cache, in order, and give each a verdict. Import, `analyze` and simulation all use this."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from msgspec import structs

from inspector.engine import bodiless
from inspector.engine.assumptions import assumptions
from inspector.engine.cache import LIFETIME, Entry, Visit, same_size
from inspector.engine.call import Call
from inspector.engine.causes import Miss, Reference, find_miss
from inspector.engine.comparison import Comparison
from inspector.engine.in_force import in_force
from inspector.engine.jsondata import as_dict, key_of, printable
from inspector.engine.lineage import Lineage, Marks, trace
from inspector.engine.prefix import Prefix
from inspector.engine.pricing import call_cost, hour_surcharge, input_cost, prices_for, saving_if_read
from inspector.engine.sizes import Calibration
from inspector.engine.trail import Archive, Trail, continued
from inspector.engine.usage import Usage
from inspector.engine.validation import validate
from inspector.engine.validation.thinking import binding_problems
from inspector.engine.verdict import Bar, Cause, Change, How, Note, Verdict

# Raise this when a change to the engine alters verdicts: stored analyses are then rebuilt.
VERSION = 1


class Replay:
    def __init__(self, archive: Archive, calibration: Calibration | None = None) -> None:
        self.trail = Trail(archive)
        self._calibration = calibration

    def step(self, call_id: int, call: Call) -> tuple[Verdict, list[int]]:
        """Judge the next call. Also returns the keys it leaves, which an archive must keep for a replay to resume."""
        started = call.started.timestamp() if call.started else None
        verdict = Verdict(call_id, call_id, started=started, model=printable(call.model.id), failed=call.failed)
        verdict.observed, verdict.problems = call.usage, tuple(validate(call)) if call.request else ()
        prefix = self._whole_prefix(call, verdict)
        keys = self._judge(verdict, prefix) if prefix else self._judge_by_usage(verdict, call)
        self.trail.leave(verdict, keys, prefix)
        return verdict, keys

    def _whole_prefix(self, call: Call, verdict: Verdict) -> Prefix | None:
        """None where the log does not hold the whole prompt."""
        if call.request is None:
            return None
        if not call.request.continues:
            return Prefix(call)
        mark = _thread_mark(call, call.request.continues)
        if earlier := self.trail.find([mark]).get(mark):
            verdict.continues = earlier.call
            return Prefix(continued(self.trail.prefix(earlier).call, call))
        return None

    def _judge(self, verdict: Verdict, prefix: Prefix) -> list[int]:
        call, marks = prefix.call, Marks(prefix)
        found = self.trail.find([*prefix.keys, *marks.sought()])
        lineage = trace(prefix, marks, found, self.trail)
        _descend(verdict, lineage)
        reference = None
        if lineage.reference:
            reference = Reference(
                lineage.reference, Comparison(self.trail.prefix(lineage.reference), prefix), lineage.follows
            )
            _record_changes(verdict, reference)
        visit = self._visit(prefix, found)
        verdict.predicted, verdict.billed = (
            visit.predicted,
            Usage() if call.failed else call.first_pass or call.usage or visit.usage,
        )
        verdict.read_through = prefix.slots[visit.hit].path if visit.hit >= 0 else None
        verdict.assumptions = tuple(assumptions(visit, verdict.changes[0] if verdict.changes else None))
        verdict.anchors, verdict.bar = tuple(visit.sizes.anchors), _bar(visit, verdict, reference)
        if call.failed:
            return marks.failed
        if call.first_pass:
            verdict.billed = visit.usage
        verdict.slots_read, verdict.entries = visit.read_to + 1, tuple(visit.entries_left())
        verdict.ttl = max(verdict.entries, key=lambda entry: entry.tokens).ttl if verdict.entries else "5m"
        # Usage summed over the server's passes cannot confirm a miss, but it can rule one out.
        ruled_out = call.usage and not call.first_pass and call.usage.read > visit.predicted.read
        _price(verdict, call, None if ruled_out else find_miss(visit, reference), lineage.reference)
        verdict.notes = tuple(_notes(verdict, visit))
        keys = [
            *(entry.key for entry in verdict.entries),
            *marks.left(),
            *([] if lineage.follows else marks.beginnings()),
        ]
        if call.session_id:
            keys.append(bodiless.session_mark(call))
        if verdict.continues is not None or "thread" in call.settings:
            keys.append(_thread_mark(call, call.message_id))
        return keys

    def _visit(self, prefix: Prefix, found: dict[int, Verdict]) -> Visit:
        entries = {slot: _entry(found[key], key) for slot, key in enumerate(prefix.keys) if key in found}
        estimates = self._calibration.estimates(prefix) if self._calibration else prefix.running_weights
        reported = prefix.call.first_pass
        visit = Visit(prefix, entries, estimates, reported.prompt if reported else None)
        if reported:
            visit.settle(reported, ttls_reported=bool(as_dict(prefix.call.reply["usage"]).get("cache_creation")))
        return visit

    def _judge_by_usage(self, verdict: Verdict, call: Call) -> list[int]:
        usage = verdict.billed = call.first_pass or call.usage or Usage()
        earlier = bodiless.predecessor(call, usage, self.trail)
        _descend(verdict, Lineage(earlier, True, earlier.conversation) if earlier else Lineage())
        if call.usage is None:
            return []
        inherited = earlier.ttl if earlier and not usage.written else "5m"
        verdict.ttl = "1h" if usage.written_1h and usage.written_1h == usage.written else inherited
        _price(verdict, call, bodiless.find_miss(call, usage, earlier) if earlier else None, earlier)
        if earlier is None:
            verdict.notes = (Note.WARM_BEFORE_LOG if usage.read else Note.FIRST_USE,)
        elif bodiless.is_compaction(call, usage, earlier):
            verdict.notes = (Note.COMPACTION,)
        if call.uses_server_tools:
            verdict.notes += (Note.SERVER_TOOLS,)
            if call.first_pass is None:
                # A sum over passes says nothing of the prefix, so the next call is held against the one before.
                return [] if earlier else [bodiless.session_mark(call)]
        session = bodiless.session_mark(call)
        side_call = call.session_id and earlier is None and self.trail.find([session])
        return [*([] if side_call else [session]), *([bodiless.size_mark(call, usage.cached)] if usage.cached else [])]


def _thread_mark(call: Call, message_id: str) -> int:
    return key_of(["thread", call.timeline, message_id])


def _entry(verdict: Verdict, key: int) -> Entry:
    return next(entry for entry in verdict.entries if entry.key == key)


def _descend(verdict: Verdict, lineage: Lineage) -> None:
    if lineage.conversation is not None:
        verdict.conversation = lineage.conversation
    if earlier := lineage.reference:
        verdict.reference, verdict.follows = earlier.call, lineage.follows
        if verdict.started and earlier.started:
            verdict.idle = verdict.started - earlier.started
        if lineage.follows:
            verdict.turn, verdict.departed_tools = earlier.turn + 1, earlier.departed_tools
        verdict.hour_paid = earlier.hour_paid


def _record_changes(verdict: Verdict, reference: Reference) -> None:
    comparison = reference.comparison
    verdict.changes = comparison.changes
    if not (verdict.changes and reference.follows):
        return
    verdict.problems += tuple(binding_problems(comparison.earlier.call, comparison.later.call))
    first = verdict.changes[0]
    if first.cause is Cause.TOOLS_CHANGED:
        verdict.changes = (
            structs.replace(first, how=_how_tools_changed(first, verdict, comparison)),
            *verdict.changes[1:],
        )
        departed = [c.subject for c in comparison.changes if c.cause is Cause.TOOLS_CHANGED and c.how is How.REMOVED]
        verdict.departed_tools = tuple(dict.fromkeys([*verdict.departed_tools, *departed]))


def _how_tools_changed(change: Change, verdict: Verdict, comparison: Comparison) -> How:
    if comparison.replaces_tools_and_system():
        return How.FORKED
    return How.RETURNED if change.how is How.ADDED and change.subject in verdict.departed_tools else change.how


def _price(verdict: Verdict, call: Call, miss: Miss | None, earlier: Verdict | None) -> None:
    usage = verdict.billed
    if miss:
        verdict.cause, verdict.place, verdict.paid_again = miss.cause, miss.place, miss.tokens
        verdict.idle = miss.idle if miss.idle is not None else verdict.idle
    prices = prices_for(call, usage.prompt)
    if prices is None:
        return
    verdict.cost, verdict.input_cost = call_cost(call, usage), input_cost(usage, prices)
    verdict.predicted_input_cost = input_cost(verdict.predicted, prices) if verdict.predicted else None
    verdict.avoidable = Decimal(0)
    if miss is None or miss.cause is Cause.BELOW_MINIMUM or (miss.idle or 0) > LIFETIME["1h"]:
        return
    saving = saving_if_read(miss.tokens, usage, prices)
    if miss.too_late:
        # A longer lifetime would have made every write since the last expiry dearer.
        surcharged = max(0, max(usage.cached, usage.read + miss.tokens) - verdict.hour_paid)
        saving -= hour_surcharge(surcharged, prices)
        verdict.hour_paid = usage.cached
    verdict.avoidable = max(Decimal(0), saving)


def _notes(verdict: Verdict, visit: Visit) -> Iterator[Note]:
    call = visit.prefix.call
    if not (verdict.follows or verdict.cause or verdict.billed.read):
        yield Note.FIRST_USE
    summarised = any(change.how is How.SUMMARISED for change in verdict.changes)
    if (
        summarised
        or call.after_compaction
        or call.reply.get("stop_reason") == "compaction"
        or _replies_with_summary(call)
    ):
        yield Note.COMPACTION
    if call.uses_server_tools:
        yield Note.SERVER_TOOLS
    if visit.read_to > visit.hit and not same_size(visit.usage.read, visit.predicted.read):
        yield Note.WARM_BEFORE_LOG


def _replies_with_summary(call: Call) -> bool:
    content = call.reply.get("content")
    return isinstance(content, list) and any(as_dict(block).get("type") == "compaction" for block in content)


def _bar(visit: Visit, verdict: Verdict, reference: Reference | None) -> Bar:
    prefix, through = visit.prefix, visit.sizes.through
    change = None
    if verdict.changes:
        first = verdict.changes[0]
        change = through(min(first.slot, len(prefix.slots)) - 1)
        if first.character and not first.field and first.slot < len(prefix.slots):
            length = len(str(prefix.slots[first.slot].block.value.get("text")))
            change += round(visit.sizes.of(first.slot) * min(1, first.character / max(1, length)))
    return Bar(
        tools_end=through(prefix.levels["tools"].stop - 1),
        system_end=through(prefix.messages_start - 1),
        breakpoints=tuple((through(point.slot), point.ttl) for point in prefix.breakpoints),
        change=change,
        events=tuple(_new_events(visit, reference)),
    )


def _new_events(visit: Visit, reference: Reference | None) -> Iterator[tuple[int, str]]:
    prefix = visit.prefix
    if not any(message.role == "system" for message in prefix.request.messages):
        return
    seen = len(reference.comparison.earlier.request.messages) if reference and reference.follows else 0
    for event in in_force(prefix.request, prefix.call.model).events:
        if event.message >= seen:
            before = sum(slot.section != "messages" or slot.index < event.message for slot in prefix.slots)
            yield visit.sizes.through(before - 1), printable(event.label)


def without_usage(call: Call) -> Call:
    """The call as a simulation should see it: nothing reported, so that the prediction is all there is."""
    reply = {name: value for name, value in call.reply.items() if name not in ("usage", "diagnostics")}
    return replace(call, response=reply or None)
