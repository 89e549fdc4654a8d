"""Replay calls through the cache, in order, and give each a verdict. Import, `analyze` and simulation all use this."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from msgspec import Struct, structs

from inspector.engine.applications.inference import recognise
from inspector.engine.cache.assumptions import assumptions
from inspector.engine.cache.calibration import Calibration, estimator
from inspector.engine.cache.lookup import CLOSE_ENOUGH, LIFETIME, CacheLookup, Entry, same_size
from inspector.engine.cache.prefix import Prefix
from inspector.engine.cache.token_positions import positions_of
from inspector.engine.calls.call import Call
from inspector.engine.calls.threads import continued
from inspector.engine.calls.usage import PRICE_TERMS
from inspector.engine.diff.changes import Reference, departed_tools
from inspector.engine.finished_agents.known import recognised
from inspector.engine.hindsight import revisions_by
from inspector.engine.jsondata import as_dict, as_list, key_of, printable
from inspector.engine.misses import usage_only
from inspector.engine.misses.evidence import Judged
from inspector.engine.misses.find import find_miss
from inspector.engine.misses.releases import weigh_edit
from inspector.engine.misses.triggers import plain_events
from inspector.engine.preparing import Prepared, prepare
from inspector.engine.pricing.costs import charge, repriced
from inspector.engine.replay_state import ReplayState
from inspector.engine.threading.match_keys import MatchKeys
from inspector.engine.threading.reference import place_among_earlier
from inspector.engine.validation import validate
from inspector.engine.validation.thinking import binding_problems
from inspector.engine.verdict import How, Note, Verdict

# Raise this when a change to the engine alters verdicts: stored analyses are then rebuilt.
VERSION = 8
PREPARED_TOGETHER = 100


class Step(Struct):
    """A verdict, and what an archive must keep of its call for a replay to resume after it."""

    verdict: Verdict
    left: Sequence[int] = ()  # The keys that now lead to it.
    sought: Sequence[int] = ()
    prefix: Prefix | None = None
    keys: MatchKeys | None = None
    turn_before: Prefix | None = None  # Its reference, if that is in its own conversation.


class Replay:
    def __init__(self, whole_call_of: Callable[[Verdict], Call], calibration: Calibration | None = None) -> None:
        self.state = ReplayState(whole_call_of)
        self._estimate, self._calibration = estimator(calibration), calibration

    def steps(self, calls: Iterable[tuple[int, Call]], settled: Mapping[int, Verdict] = {}) -> Iterator[Step]:
        """Judge the next calls, given with their ids. A `settled` verdict stands: what it rests on is gone."""
        remaining = iter(calls)
        while some := list(islice(remaining, PREPARED_TOGETHER)):
            whole = {pk: call for pk, call in some if call.request and not call.request.continues}
            prepared = dict(zip(whole, prepare(list(whole.values()), self.state.turn_before), strict=True))
            self.state.load_for(prepared.values())
            for call_id, call in some:
                yield self._step(call_id, call, prepared.get(call_id), settled.get(call_id))

    def _step(self, call_id: int, call: Call, prepared: Prepared | None, settled: Verdict | None) -> Step:
        self.state.sought = []
        verdict = Verdict(
            call=call_id,
            conversation=call_id,
            started=call.started.timestamp() if call.started else None,
            model=printable(call.model.id),
            app=call.app,
            client=recognised(call),
            failed=call.failed,
            error=call.error or ("no usage" if call.cut_short and not call.usage else ""),
            observed=call.usage,
        )
        step = Step(verdict, sought=self.state.sought)
        if prepared := prepared or self._continued(call, verdict):
            step.keys, step.prefix, verdict.problems = prepared.keys, prepared.prefix, tuple(prepared.problems)
            self._judge(step, prepared.prefix, prepared.keys)
            self.state.keep(verdict, prepared)
        else:
            verdict.problems = tuple(validate(call))
            step.left = usage_only.judge(verdict, call, self.state)
        if call.events and _could_have_missed(verdict):
            verdict.events = plain_events(call.events)
        if settled:
            # Keys may differ in a new version. Sizes may have been learnt from calls that are gone.
            as_stored = {entry.key: entry for entry in settled.entries}
            entries = tuple(as_stored.get(entry.key, entry) for entry in verdict.entries)
            known = {"entries": entries, "app": verdict.app, "prompt": settled.prompt or verdict.prompt}
            step.verdict = repriced(structs.replace(settled, **known), call)
            step.turn_before = None
            if step.prefix and step.keys:
                step.left = [*step.left, step.keys.line(step.prefix, settled.conversation)]
        self.state.leave(step.verdict, step.left)
        return step

    def _continued(self, call: Call, verdict: Verdict) -> Prepared | None:
        """For a call that continues a thread. None where the log does not hold the whole prompt."""
        for earlier in self.state.seek([_thread_key(call, call.request.continues)] if call.request else []).values():
            verdict.continues, before = earlier.call, self.state.prefix(earlier)
            whole = continued(before.call, call)
            return Prepared(MatchKeys(whole), Prefix(whole, before), None, validate(call))
        return None

    def _judge(self, step: Step, prefix: Prefix, keys: MatchKeys) -> None:
        verdict, call = step.verdict, prefix.call
        entries = self.state.entries(prefix)
        reference = self._compare(verdict, prefix, keys)
        if reference and reference.follows and reference.verdict.conversation == verdict.conversation:
            step.turn_before = reference.comparison.earlier
        prompt_keys = recognise(verdict, prefix, reference, self.state)
        lookup = self._look_up(prefix, entries)
        verdict.predicted = lookup.predicted
        verdict.read_through = prefix.slots[lookup.hit].path if lookup.hit >= 0 else None
        verdict.assumptions = tuple(assumptions(lookup, next(iter(verdict.changes), None)))
        verdict.anchors, verdict.positions = tuple(lookup.sizes.anchors), positions_of(lookup, reference)
        if call.failed:
            step.left = keys.failed
            return

        summed = None if call.first_pass else call.usage
        verdict.billed, verdict.slots_read = summed or lookup.usage, lookup.read_to + 1
        verdict.markers_ignored = lookup.markers_ignored
        verdict.entries = tuple(lookup.entries_left())
        verdict.ttl = max(verdict.entries, key=lambda entry: entry.tokens).ttl if verdict.entries else "5m"
        miss = find_miss(lookup, reference)
        # Usage summed over the server's passes cannot confirm a miss, but it rules one out if too little was paid for.
        if miss and summed and summed.prompt - summed.read < miss.tokens * CLOSE_ENOUGH:
            miss = None
        edit_keys: list[int] = []
        if reference and not reference.follows:
            miss, edit_keys = weigh_edit(verdict, call, miss, reference, self.state)
        if miss and miss.change:
            verdict.changes = (miss.change, *verdict.changes)
        charge(verdict, call, miss, reference.verdict if reference else None)
        if (verdict.idle or 0) > LIFETIME["5m"]:
            verdict.refreshed = _refreshed(verdict, lookup)
        verdict.notes = tuple(_notes(verdict, lookup))
        judged = Judged(verdict, lookup, reference, self.state, left=[])
        verdict.revises += revisions_by(judged)
        step.left = [
            *_keys_left(verdict, call),
            *judged.left,
            *prompt_keys,
            *edit_keys,
            *keys.left(prefix, verdict.conversation),
            *([] if verdict.follows else keys.beginnings(prefix)),
        ]

    def _compare(self, verdict: Verdict, prefix: Prefix, keys: MatchKeys) -> Reference | None:
        placement = place_among_earlier(prefix, keys, self.state)
        placement.place(verdict)
        if placement.reference is None:
            return None
        earlier = self.state.prefix(placement.reference)
        reference = Reference(placement.reference, earlier, prefix, follows=placement.follows)
        verdict.changes = reference.changes
        if reference.follows:
            verdict.departed_tools = departed_tools(reference)
            if reference.changes:
                verdict.problems += tuple(binding_problems(earlier.call, prefix.call))
        return reference

    def _look_up(self, prefix: Prefix, entries: dict[int, Entry]) -> CacheLookup:
        reported = prefix.call.first_pass
        lookup = CacheLookup(prefix, entries, self._estimate, reported.prompt if reported else None)
        if reported:
            lookup.settle(reported, ttls_reported=bool(as_dict(prefix.call.reply["usage"]).get("cache_creation")))
        elif self._calibration:
            lookup.hold_to(self._calibration.limit(prefix.call))
        return lookup


def without_usage(call: Call) -> Call:
    """The call as a simulation should see it: no counts, so that the prediction is all there is, at the same prices."""
    reply = {name: value for name, value in call.reply.items() if name not in ("usage", "diagnostics")}
    reported = as_dict(call.reply.get("usage"))
    if terms := {name: reported[name] for name in PRICE_TERMS if reported.get(name)}:
        reply["usage"] = terms
    if call.error and not call.failed:  # It was billed, but without its counts it would seem to have been refused.
        call, reply = replace(call, status=None), {name: value for name, value in reply.items() if name != "error"}
    return replace(call, response=reply or None, cut_short=False)


def _could_have_missed(verdict: Verdict) -> bool:
    """Only such a call tells whether the events before it break the cache."""
    return verdict.follows and bool(verdict.cause or (verdict.billed.read and Note.COMPACTION not in verdict.notes))


def _keys_left(verdict: Verdict, call: Call) -> Iterator[int]:
    yield from (entry.key for entry in verdict.entries)
    yield from verdict.side_prompts
    if call.session_id:
        yield usage_only.session_key(call)
    if verdict.continues is not None or "thread" in call.settings:
        yield _thread_key(call, call.message_id)


def _thread_key(call: Call, message_id: str) -> int:
    return key_of(["thread", call.compared_within, message_id])


def _refreshed(verdict: Verdict, lookup: CacheLookup) -> int:
    """The longest prefix that it read and that some call had used within five minutes."""
    for slot in reversed(lookup.entries):
        old = lookup.entries[slot]
        if lookup.now - old.used <= LIFETIME["5m"]:
            for entry in verdict.entries:
                if entry.key == old.key and entry.tokens <= verdict.billed.read:
                    return entry.tokens
    return 0


def _notes(verdict: Verdict, lookup: CacheLookup) -> Iterator[Note]:
    call = lookup.prefix.call
    if not (verdict.follows or verdict.cause or verdict.billed.read):
        yield Note.FIRST_USE
    summarises = any(as_dict(block).get("type") == "compaction" for block in as_list(call.reply.get("content")))
    if summarises or call.after_compaction or any(change.how is How.SUMMARISED for change in verdict.changes):
        yield Note.COMPACTION
    if call.uses_server_tools:
        yield Note.SERVER_TOOLS
    if lookup.read_to > lookup.hit and not same_size(lookup.usage.read, lookup.predicted.read):
        yield Note.WARM_BEFORE_LOG
