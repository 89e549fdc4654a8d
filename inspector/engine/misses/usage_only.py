"""Calls that were logged without their prompt. Usage shows when the cache broke and by how much, seldom why.

Without bodies, a read that falls at least 256 tokens short of what the previous call cached is a break, and a prompt
that halves is taken for a compaction.
"""

from collections.abc import Iterator

from inspector.engine.cache.lookup import LIFETIME, same_size
from inspector.engine.calls.call import Call, Loss
from inspector.engine.calls.events import Event
from inspector.engine.calls.usage import Usage
from inspector.engine.causes.history_lost import HistoryLost
from inspector.engine.causes.prefix_lost import PrefixLost
from inspector.engine.jsondata import key_of
from inspector.engine.misses import cold_runs, rotation
from inspector.engine.misses.evidence import Evidence, Miss
from inspector.engine.misses.find import ask_causes
from inspector.engine.misses.prompts import WORTH_MARKING
from inspector.engine.pricing.costs import charge
from inspector.engine.replay_state import ReplayState
from inspector.engine.threading.reference import Placement
from inspector.engine.verdict import Note, Revision, Verdict

# Beside the key of a size: a conversation began by reading that much, or a call was guessed to have lost it.
_BEGAN_WITH, _GUESSED = 1, 2


def session_key(call: Call) -> int:
    return key_of(["session", call.compared_within, call.session_id, call.agent_id])


def judge(verdict: Verdict, call: Call, state: ReplayState) -> list[int]:
    """Fill in the verdict, and return the keys that the call leaves."""
    usage = verdict.billed = call.first_pass or call.usage or Usage()
    session, size = session_key(call), _size_key(call, usage.read)
    found = state.seek([session, size])
    last = found.get(session)
    earlier = _in_session(call, usage, last) if call.session_id else found.get(size) or _like(call, usage, last, state)
    if earlier:
        Placement(earlier, follows=True, conversation=earlier.conversation).place(verdict)
        verdict.shortest_prompt = min(filter(None, (earlier.shortest_prompt, earlier.billed.prompt)), default=0)
    if call.usage is None:
        return []
    if usage.written:
        verdict.ttl = "1h" if usage.written_1h == usage.written else "5m"
    elif earlier:
        verdict.ttl = earlier.ttl
    charge(verdict, call, _find_miss(call, usage, earlier, verdict.idle) if earlier else None, earlier)
    verdict.diagnosed = verdict.cause is not None and verdict.cause == call.diagnosis
    verdict.notes = tuple(_notes(call, usage, earlier))
    if call.first_pass is None:
        # A sum over the server's passes says nothing of the prefix, so the next call is held against the one before.
        return [] if last else [session]
    left = [_size_key(call, size) for size in _cached_sizes(call, usage)]
    if call.session_id:
        if earlier:
            rotation.follow(verdict, earlier)
        is_side_call = last and not earlier
        return left if is_side_call else [session, *left]
    if usage.cached and not (call.batch or call.sample):  # In a sample, the calls that read may be missing.
        left += cold_runs.follow(verdict, call, earlier, state)
    return [session, *left, *_weigh_guesses(verdict, call, earlier, state)]


def _size_key(call: Call, tokens: int) -> int:
    return key_of(["size", call.compared_within, call.model.id, tokens])


def _cached_sizes(call: Call, usage: Usage) -> range:
    """What its next turn would read. A count from a rounded cost can be a token or two off."""
    off = 2 if Loss.EXACT_WRITES in call.lost and usage.written else 0
    return range(max(1, usage.cached - off), usage.cached + off + 1)


def _in_session(call: Call, usage: Usage, last: Verdict | None) -> Verdict | None:
    """The session's last call, unless this is a title or a quota check: another model, with little of the history."""
    if last and call.usage and call.model.id != last.model and _shrank(usage, last) and not call.after_compaction:
        return None
    return last


def _like(call: Call, usage: Usage, last: Verdict | None, state: ReplayState) -> Verdict | None:
    """Without a session, the last call counts only if this one is its likely next turn and read even less."""
    if not (last and (last.model, last.app) == (call.model.id, call.app)):
        return None
    if not last.billed.prompt <= usage.prompt <= 1.5 * last.billed.prompt:
        return None
    if not usage.read:
        # After a call that added nothing to the cache, a prefix of another size is another prompt.
        is_its_prefix = last.billed.written or usage.cached in (0, last.billed.cached)
        return last if last.billed.read and is_its_prefix else None
    # A new conversation reads tools and system too, and may open with a long message.
    falls = usage.read < last.billed.read and last.turn > 1
    stays_low = usage.read == last.billed.read and last.cause == HistoryLost.name
    return last if (falls or stays_low) and not state.seek([_size_key(call, usage.read) ^ _BEGAN_WITH]) else None


def _weigh_guesses(verdict: Verdict, call: Call, earlier: Verdict | None, state: ReplayState) -> list[int]:
    """Once a call's real next turn has come, one that was only taken for it is cleared. Returns the keys left."""
    if earlier is None:
        return [_size_key(call, verdict.billed.read) ^ _BEGAN_WITH] if verdict.billed.read else []
    key = _size_key(call, earlier.billed.cached) ^ _GUESSED
    if verdict.billed.read != earlier.billed.cached:
        return [key] if verdict.cause in (HistoryLost.name, PrefixLost.name) else []
    if (guess := state.seek([key]).get(key)) and guess.cause and guess.reference == earlier.call:
        verdict.revises += (Revision(guess.call, withdraws=True, cause=guess.cause, by=verdict.order),)
    return []


def _shrank(usage: Usage, earlier: Verdict) -> bool:
    return usage.prompt < earlier.billed.prompt / 2


def _held(call: Call, usage: Usage, earlier: Verdict) -> int:
    """Where a log lacks the writes, a call that read nothing is held against the whole prompt before it."""
    minimum = call.model.min_cacheable_tokens
    if Loss.WRITES in call.lost and not usage.read and minimum and minimum <= earlier.billed.prompt:
        return earlier.billed.prompt
    return earlier.billed.cached


def _find_miss(call: Call, usage: Usage, earlier: Verdict, idle: float | None) -> Miss | None:
    expected = min(_held(call, usage, earlier), usage.prompt)
    read_enough = expected - usage.read < WORTH_MARKING or same_size(usage.read, expected)
    # After going back, usage cannot tell how much of the history was sent again.
    if usage.read and (read_enough or Event.REWIND in call.events):
        return None
    evidence = Evidence(call, usage, earlier, idle, too_late=(idle or 0) > LIFETIME[earlier.ttl], usage_only=True)
    if not (read_enough or call.after_compaction or _shrank(usage, earlier)):
        evidence.shortfall = evidence.miss(expected)
    return ask_causes(evidence)


def _notes(call: Call, usage: Usage, earlier: Verdict | None) -> Iterator[Note]:
    if earlier is None:
        yield Note.WARM_BEFORE_LOG if usage.read else Note.FIRST_USE
    elif call.after_compaction or _shrank(usage, earlier):
        yield Note.COMPACTION
    if call.uses_server_tools:
        yield Note.SERVER_TOOLS
