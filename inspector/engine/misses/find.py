"""Let a healthy call go. For any other, gather the evidence and ask each cause in turn."""

from inspector.engine.cache.lookup import LIFETIME, CacheLookup, Obstacle, same_size
from inspector.engine.calls.call import Loss
from inspector.engine.diff.changes import Reference
from inspector.engine.misses.cause import checks
from inspector.engine.misses.evidence import Evidence, Miss, UnreadEntry
from inspector.engine.misses.gaps import may_be_a_gap
from inspector.engine.misses.prompts import NOISE, WORTH_MARKING, Prompts, equal_slots


def find_miss(lookup: CacheLookup, reference: Reference | None) -> Miss | None:
    return None if is_healthy(lookup, reference) else ask_causes(gather(lookup, reference))


def is_healthy(lookup: CacheLookup, reference: Reference | None) -> bool:
    """It read the longest entry that matches, marks all that it repeats, and changed nothing that was cached.

    Most calls end here, so this walks no prompt.
    """
    if max(lookup.entries, default=-1) > lookup.read_to:
        return False
    if reference is None:
        return True
    usage, marked = lookup.usage, lookup.prefix.breakpoints
    if not (usage.read and marked and marked[-1].slot >= equal_slots(reference) - 1):
        return False
    if not reference.changes:
        return True
    cached = reference.comparison.earlier.breakpoints
    return bool(cached) and reference.changes[0].slot > cached[-1].slot and usage.prompt - usage.read < WORTH_MARKING


def gather(lookup: CacheLookup, reference: Reference | None) -> Evidence:
    evidence = Evidence(lookup.prefix.call, lookup.usage, reference.verdict if reference else None, lookup=lookup)
    if reference:
        evidence.prompts = Prompts(lookup, reference)
        evidence.idle = evidence.prompts.idle
        evidence.too_late = (evidence.idle or 0) > LIFETIME[reference.verdict.ttl]
    slot = _longest_unread(lookup, follows=bool(reference and reference.follows))
    if slot is not None:
        entry, place = lookup.entries[slot], lookup.prefix.slots[slot].path
        idle = lookup.now - entry.used
        evidence.unread = UnreadEntry(entry, lookup.obstacle(slot), idle)
        lost = entry.tokens - lookup.usage.read
        evidence.shortfall = Miss(lost, place, idle if lookup.now else None, idle > LIFETIME[entry.ttl])
    elif evidence.prompts and (prefix := evidence.prompts.never_cached) and not prefix.too_short:
        evidence.shortfall = evidence.miss(prefix.tokens, prefix.place)
    return evidence


def ask_causes(evidence: Evidence) -> Miss | None:
    """The first check that finds a miss names it."""
    for cause, check in checks():
        if miss := check(evidence):
            if may_be_a_gap(evidence, cause):
                return None
            tokens = min(miss.tokens, evidence.usage.prompt - evidence.usage.read)
            return miss._replace(tokens=tokens, cause=cause) if tokens > NOISE else None
    return None


def _longest_unread(lookup: CacheLookup, *, follows: bool) -> int | None:
    for slot in sorted(lookup.entries, reverse=True):
        entry = lookup.entries[slot]
        if slot <= lookup.read_to or same_size(lookup.usage.read, entry.tokens):
            return None
        # A new conversation owes nothing to traffic that no lifetime would have bridged.
        unrelated = not follows and lookup.now - entry.used > LIFETIME["1h"]
        guessed = Loss.MARKERS in lookup.prefix.call.lost and not (entry.exact and follows)
        if not (unrelated or guessed or lookup.obstacle(slot) is Obstacle.PAST_BREAKPOINTS):
            return slot
    return None
