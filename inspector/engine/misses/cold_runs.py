"""Calls without a body or a session that write, one after another, while none reads.

Conversations that have only just begun look the same. So the calls are blamed by revisions, which a read withdraws.
"""

from collections.abc import Iterator
from decimal import Decimal

from msgspec import structs

from inspector.engine.cache.lookup import LIFETIME
from inspector.engine.calls.call import Call
from inspector.engine.calls.usage import Usage
from inspector.engine.causes.prefix_lost import PrefixLost
from inspector.engine.causes.unread_write import UnreadWrite
from inspector.engine.jsondata import key_of
from inspector.engine.pricing.prices import input_cost, prices_for, saving_if_read
from inspector.engine.replay_state import ReplayState
from inspector.engine.verdict import ColdRun, Revision, Verdict, Write

# For one, two and three conversations that take turns: how many sizes must grow in step to rule out chance.
_IN_STEP = {1: 5, 2: 7, 3: 8}
_RECENT = max(_IN_STEP.values())
_AFTER_READS = 12  # The shortest run that counts in traffic that has read before.
_AT_ONCE = 10  # Seconds within which calls may have overlapped.
_LONG = 30
_FOUND_AGAIN = 1000  # So many of a run's first calls leave a key, and can be cleared.


def follow(verdict: Verdict, call: Call, earlier: Verdict | None, state: ReplayState) -> list[int]:
    """Enter a call that used the cache in its run, or end the run. Returns the keys that it leaves."""
    key = key_of(["cold run", call.compared_within, call.scope, verdict.app, verdict.model])
    last = state.seek([key]).get(key)
    before = last.cold_run if last else None
    if verdict.billed.read:
        if before and before.cause and not _was_mended(before, earlier):
            verdict.revises += tuple(
                Revision(one.call, withdraws=True, cause=before.cause, by=verdict.order)
                for one in _first_calls(key, before.length, state)
                if not one.cause
            )
        return [key]
    before = before or ColdRun(0, verdict.started, after_reads=last is not None)
    recent = (*before.recent, Write(verdict.billed.cached, verdict.started or 0, LIFETIME[verdict.ttl]))[-_RECENT:]
    run = structs.replace(before, length=before.length + 1, recent=recent)
    run = verdict.cold_run = structs.replace(run, cause=run.cause or _cause(run, verdict.started))
    if run.cause:
        blamed = [] if before.cause else _first_calls(key, before.length, state)
        verdict.revises += tuple(_blame([*blamed, verdict], run.cause, call))
    return [key, key ^ run.length] if run.length <= _FOUND_AGAIN else [key]


def _was_mended(run: ColdRun, read_from: Verdict | None) -> bool:
    """Reading begins at the end of a long run. Conversations that began together go back to its earlier calls."""
    place = read_from.cold_run.length if read_from and read_from.cold_run else run.length
    return run.length >= _LONG and run.length - place < len(_IN_STEP)


def _first_calls(key: int, length: int, state: ReplayState) -> list[Verdict]:
    return list(state.seek([key ^ place for place in range(1, min(length, _FOUND_AGAIN) + 1)]).values())


def _cause(run: ColdRun, now: float | None) -> str:
    """Sizes that hold or grow are one prompt, lost each time. Of others it is only known that nothing read them."""
    if (run.after_reads and run.length < _AFTER_READS) or (now and run.began and now - run.began < _AT_ONCE):
        return ""
    for apart, needed in _IN_STEP.items():
        breaks = sum(not _goes_on(*pair) for pair in zip(run.recent, run.recent[apart:], strict=False))
        # A single conversation may also have given way to the next.
        if run.length >= needed and breaks <= (apart == 1 and run.length >= _RECENT):
            return PrefixLost.name
    return UnreadWrite.name if run.length >= _RECENT else ""


def _goes_on(earlier: Write, later: Write) -> bool:
    alive = later.started - earlier.started <= earlier.lifetime
    return alive and 0.98 * earlier.tokens <= later.tokens <= 1.5 * earlier.tokens


def _blame(calls: list[Verdict], cause: str, latest: Call) -> Iterator[Revision]:
    for one in calls:
        assert one.cold_run
        *before, own = one.cold_run.recent
        usage, prices = one.billed, prices_for(latest, one.billed.prompt)
        alive = [other.tokens for other in before[-len(_IN_STEP) :] if _goes_on(other, own)]
        if one.cause or not (alive or cause == UnreadWrite.name):
            continue
        tokens = min(max(alive), usage.cached) if cause == PrefixLost.name else 0
        avoidable: Decimal | None = one.cost
        if prices and one.cost:
            surcharge = input_cost(usage, prices) - input_cost(Usage(uncached=usage.prompt), prices)
            avoidable = saving_if_read(tokens, usage, prices) if tokens else surcharge
        yield Revision(one.call, avoidable, tokens, cause=cause, by=calls[-1].order)
