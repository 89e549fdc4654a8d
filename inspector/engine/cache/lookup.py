"""The API's prompt cache: what a call finds there, what it is billed for, and what it leaves behind."""

from enum import Enum, auto

from msgspec import Struct, structs

from inspector.engine.cache.breakpoints import Breakpoint
from inspector.engine.cache.prefix import Prefix
from inspector.engine.cache.sizes import Anchor, Estimator, Limit, Sizes
from inspector.engine.calls.call import Loss
from inspector.engine.calls.request import Ttl
from inspector.engine.calls.usage import Usage

LIFETIME: dict[Ttl, int] = {"5m": 300, "1h": 3600}
# Calls this close to a write have been seen to miss it, whenever its answer began.
SETTLING_SECONDS = 2
# Reported sizes of one prefix can differ by a few tokens.
ROUNDING = 8
# An estimate is taken to agree with a reported size that is at least this share of it.
CLOSE_ENOUGH = 0.75
# Nearer to the minimum than this, an estimate cannot decide whether a prefix is long enough to cache.
SURELY_ABOVE = 1.15
# For a model that we have no facts about: the lowest minimum of any model.
_ASSUMED_MINIMUM = 512


class Entry(Struct, frozen=True, array_like=True, gc=False):
    key: int
    tokens: int
    exact: bool  # The size was reported, not estimated.
    ttl: Ttl
    used: float  # When the last call that wrote or read it started. Times are 0 in a log without them.
    readable: float  # When its writer began to answer, or else started. 0 once that is past, or before the log.
    downgraded: bool = False  # An hour was asked for and five minutes were billed.


class Obstacle(Enum):
    """Why an entry that matches a prompt is not read."""

    PAST_BREAKPOINTS = auto()
    OUT_OF_REACH = auto()
    EXPIRED = auto()
    PENDING = auto()
    OUTRANKED = auto()  # A 5m entry, with a later 1h breakpoint that misses.


def same_size(one: int, other: int) -> bool:
    return abs(one - other) <= max(ROUNDING, other // 200)


class CacheLookup:
    """One call's lookup in the cache. Slot -1 stands for nothing.

    The prediction is made on construction, from the prompt's total size and earlier calls alone.
    `settle` then lets reported usage overrule it.
    """

    def __init__(self, prefix: Prefix, entries: dict[int, Entry], estimate: Estimator, total: int | None) -> None:
        self.prefix, self.estimate = prefix, estimate
        self.entries = entries  # Those that match this prompt, alive or not, by slot and in that order.
        self.now = prefix.call.started.timestamp() if prefix.call.started else 0.0
        self.minimum = prefix.call.model.min_cacheable_tokens or _ASSUMED_MINIMUM
        self._exact: list[Anchor] = [] if total is None else [(len(prefix.slots), total)]
        self._exact += [(slot, entry.tokens) for slot, entry in reversed(entries.items()) if entry.exact]
        self._share_seen = prefix.call.sample or 1.0
        self.hit = next((slot for slot in reversed(entries) if self.obstacle(slot) is None), -1)
        read = [(self.hit, entries[self.hit].tokens)] if self.hit >= 0 else []
        self.sizes = Sizes(estimate(prefix), [*self._exact, *read])
        self.breakpoints = [
            point
            for point in prefix.breakpoints
            if 0 <= self.hit <= point.slot or self.sizes.through(point.slot) >= self.minimum
        ]
        self.read_to = self.hit
        self.predicted = self.usage = self._bill(self.sizes.through(self.hit))
        self.markers_ignored = False  # Its breakpoints should have cached something, and did not.
        self.held_back = False  # In a simulation: it would have read more, but for its limit.
        self._downgraded = False

    def obstacle(self, slot: int) -> Obstacle | None:
        entry = self.entries[slot]
        later = [point for point in self.prefix.breakpoints if point.slot >= slot]
        if not later:
            return Obstacle.PAST_BREAKPOINTS
        if not self.prefix.reaches(later[0].slot, slot):
            return Obstacle.OUT_OF_REACH
        if not self._alive(entry, slot):
            return Obstacle.EXPIRED
        if self.now < entry.readable:
            return Obstacle.PENDING
        if entry.ttl == "5m" and any(point.ttl == "1h" and point.slot > slot for point in later):
            return Obstacle.OUTRANKED
        return None

    def _alive(self, entry: Entry, slot: int) -> bool:
        """Conversations share their tools and system prompt, so a sample of a tenth shows gaps ten times too long."""
        share = self._share_seen if slot < self.prefix.messages_start else 1
        return (self.now - entry.used) * share <= LIFETIME[entry.ttl]

    def _bill(self, read: int) -> Usage:
        cached = for_an_hour = read
        for point in self.breakpoints:
            if point.slot > self.read_to:
                cached = max(cached, self.sizes.through(point.slot))
                for_an_hour = cached if point.ttl == "1h" else for_an_hour
        return Usage(self.sizes.total - cached, read, cached - read, for_an_hour - read)

    def hold_to(self, limit: Limit | None) -> None:
        """In a simulation, where there is no usage to settle it."""
        if limit and limit.ignores_markers:
            self.markers_ignored, self.breakpoints, self.read_to = bool(self.breakpoints), [], -1
            self.usage = self._bill(0)
        elif limit and limit.most_read < self.usage.read:
            self.held_back, self.read_to = True, self.sizes.last_slot_within(limit.most_read)
            self.usage = self._bill(limit.most_read)

    def settle(self, reported: Usage, *, ttls_reported: bool) -> None:
        """Take the API's word for what was read and written, and learn exact sizes from it."""
        marked = self.prefix.breakpoints
        self.read_to, certain = self._slot_read(reported)
        if self.read_to < self.hit:  # No call outside the sample kept that entry alive after all.
            self._share_seen = 1.0
        learned: list[Anchor] = [(len(self.prefix.slots), reported.prompt)]
        if reported.cached and marked:
            learned.append((marked[-1].slot, reported.cached))
        if certain:
            learned.append((self.read_to, reported.read))
        hours = [point.slot for point in marked if point.ttl == "1h" and point.slot > self.read_to]
        if hours and reported.written_1h:
            learned.append((hours[-1], reported.read + reported.written_1h))
        self._exact = [*learned, *self._exact]
        located = [(self.read_to, reported.read)] if self.read_to >= 0 else []
        self.sizes = self.sizes.with_anchors([*learned, *located, *self._exact])
        self.breakpoints = [point for point in marked if reported.cached and self._was_cached(point)]
        self.usage = reported
        self.markers_ignored = not reported.cached and bool(marked) and self._surely_cacheable(marked[-1].slot)
        if hours and ttls_reported:
            self._downgraded = bool(reported.written and not reported.written_1h)
        elif hours:
            share = self.sizes.through(hours[-1]) - reported.read
            self.usage = structs.replace(reported, written_1h=max(0, min(share, reported.written)))

    def _surely_cacheable(self, slot: int) -> bool:
        call = self.prefix.call
        if Loss.MARKERS in call.lost or call.model.min_cacheable_tokens is None:
            return False
        # Content that the log lacks or that the server adds would stretch the size, so the plain estimate must agree.
        tokens = min(self.sizes.through(slot), self.estimate(self.prefix)[slot] / CLOSE_ENOUGH)
        return tokens >= SURELY_ABOVE * self.minimum

    def _was_cached(self, point: Breakpoint) -> bool:
        shown = point.slot in (self.read_to, self.prefix.breakpoints[-1].slot)
        return shown or self.sizes.through(point.slot) >= self.minimum

    def _slot_read(self, reported: Usage) -> tuple[int, bool]:
        """Where reading stopped, and whether that is certain enough to learn a size from."""
        marked = [point.slot for point in self.prefix.breakpoints]
        if not reported.read:
            return -1, False
        if marked and not reported.written:
            return marked[-1], True
        for slot in reversed(self.entries):
            if self.entries[slot].exact and same_size(reported.read, self.entries[slot].tokens):
                return slot, True
        dropped = self._ends_of_dropped_turns()
        unmeasured = {*marked[:-1], *self.entries, *dropped} - {slot for slot, _ in self._exact}
        plausible = [slot for slot in sorted(unmeasured) if 0.6 < self.sizes.through(slot) / reported.read < 1.6]
        if self.hit in plausible and reported.read >= CLOSE_ENOUGH * self.entries[self.hit].tokens:
            # The prediction stands unless the read is nearer to a longer prefix.
            plausible = [slot for slot in plausible if slot >= self.hit]
        if plausible:
            nearest = min(plausible, key=lambda slot: (abs(self.sizes.through(slot) - reported.read), slot != self.hit))
            return nearest, nearest == self.hit and dropped.isdisjoint(plausible)
        return self.sizes.last_slot_within(reported.read), False

    def _ends_of_dropped_turns(self) -> set[int]:
        """Where earlier turns may have left entries, if their sender dropped them."""
        if not self.prefix.call.dropped_since(self.now - LIFETIME["1h"]):
            return set()
        slots, first = self.prefix.slots, max([self.prefix.messages_start - 1, *self.entries]) + 1
        return {n for n in range(first, len(slots) - 1) if (slots[n].role, slots[n + 1].role) == ("user", "assistant")}

    def entries_left(self) -> list[Entry]:
        """The entries that this call wrote or refreshed."""
        asked: dict[int, Ttl] = {point.slot: point.ttl for point in self.breakpoints}
        if self.read_to in self.entries:
            asked.setdefault(self.read_to, self.entries[self.read_to].ttl)
        return [self._entry(slot, ttl) for slot, ttl in asked.items()]

    def _entry(self, slot: int, ttl: Ttl) -> Entry:
        call, old = self.prefix.call, self.entries.get(slot)
        key, tokens = self.prefix.keys[slot], self.sizes.through(slot)
        exact = (slot, tokens) in self._exact
        if old and self._alive(old, slot) and slot <= self.read_to:
            readable = self.now if old.readable >= self.now else 0.0
            return Entry(key, tokens, exact, old.ttl, self.now, readable, old.downgraded)
        wait = call.duration_ms if call.first_byte_ms is None else call.first_byte_ms
        readable = self.now + (wait or 0) / 1000 if call.started and slot > self.read_to else 0.0
        if old and self._alive(old, slot):
            readable = min(readable, old.readable if old.readable >= self.now else 0.0)
        downgraded = self._downgraded and ttl == "1h"
        return Entry(key, tokens, exact, "5m" if downgraded else ttl, self.now, readable, downgraded)
