"""Decide which call each record belongs to. `analyze` and the import both ask here, so they count alike.

A log holds a call at most once, so a record only joins a call that has none from its log. It joins the call of a record
with its fingerprint. Failing that, it merges with every call that shares one of its keys and passes `same_call`.

Records with a shared message or request id are one call unless their models, counts, times or bodies conflict. Without
one they need the same start to the millisecond, model, body and usage. The fuller record wins, the other fills its
gaps, and the order in which logs are added does not matter.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count, islice, product

from inspector.engine.calls.call import Call
from inspector.formats.identity import Fingerprints, Keys, keys_of, likeness, merged, same_call, with_late_fields

_FIRST_NEW_PLACE = 2**63  # After every database id.
_MOST_COMPARED = 200  # For one key. Only placeholder ids and floods of identical calls come near it.


@dataclass(eq=False)
class Match:
    """One call, and the logs that have a record of it."""

    place: int  # The earlier of two matches outlives their joining.
    logs: set[Hashable] = field(default_factory=set)
    joined: "Match | None" = None
    other_starts: frozenset[datetime] = frozenset()  # By other logs' clocks. A record without ids is known by one.
    call: Call = field(init=False)  # With `keys`, set by `Matcher.describe`. A repeat needs neither.
    keys: Keys = field(init=False)

    @property
    def survivor(self) -> "Match":
        return self.joined.survivor if self.joined else self

    def other_start_keys(self) -> dict[datetime, bytes]:
        return {at: key for at in self.other_starts if (key := keys_of(replace(self.call, started=at)).start)}

    def _by_every_clock(self) -> list[Call]:
        return [self.call, *(replace(self.call, started=at) for at in self.other_starts)]

    def is_same(self, other: "Match") -> bool:
        return any(same_call(*pair) for pair in product(self._by_every_clock(), other._by_every_clock()))

    def take_in(self, later: "Match") -> None:
        starts = {self.call.started, later.call.started, *self.other_starts, *later.other_starts}
        later.joined = self
        self.logs |= later.logs
        self.call = merged(self.call, later.call)
        self.other_starts = frozenset(filter(None, starts - {self.call.started}))


class Matcher:
    """Holds all calls for `analyze`. An import first tells it of the stored calls that a batch could match."""

    def __init__(self) -> None:
        self.new: list[Match] = []
        self._places = count(_FIRST_NEW_PLACE)
        self._by_fingerprint: defaultdict[bytes, list[Match]] = defaultdict(list)
        # Grouped by one of their logs, so that a record passes over its own log's calls in one step.
        self._by_key: defaultdict[bytes, dict[Hashable, list[Match]]] = defaultdict(dict)
        self._first_by_request: dict[bytes, Match] = {}

    def remember(self, match: Match, fingerprint: bytes, log: Hashable) -> None:
        match.logs.add(log)
        if match not in self._by_fingerprint[fingerprint]:
            self._by_fingerprint[fingerprint].append(match)

    def describe(self, match: Match, call: Call, keys: Keys) -> None:
        """From now on other records can merge with it."""
        indexed = getattr(match, "keys", ())
        match.call, match.keys = call, keys
        wanted = [keys.message, keys.start]
        if match.other_starts:
            wanted += set(match.other_start_keys().values()) - {keys.start}
        for key in wanted:
            if key and key not in indexed:
                self._by_key[key].setdefault(next(iter(match.logs), None), []).append(match)
        if keys.request:
            self._first_by_request.setdefault(keys.request, match)

    def repeat(self, fingerprint: bytes, log: Hashable) -> Match | None:
        """If the same record came before, this one joins its call."""
        for earlier in self._by_fingerprint.get(fingerprint, ()):
            if log not in (match := earlier.survivor).logs:
                match.logs.add(log)
                return match
        return None

    def add(self, call: Call, keys: Keys, fingerprint: bytes, log: Hashable) -> Match:
        """For a record that is no repeat."""
        match = Match(next(self._places))
        self.new.append(match)
        self.remember(match, fingerprint, log)
        return self.settle(match, call, keys)

    def settle(self, match: Match, call: Call, keys: Keys) -> Match:
        """Join it with all that it matches. A log with both ids can tie together two that each had only one."""
        is_known = keys.message in self._by_key or keys.start in self._by_key or keys.request in self._first_by_request
        sharing = self._sharing(keys, match.logs) if is_known else ()
        alike = sorted(sharing, key=lambda other: (-likeness(other.call, call), other.place))
        if not alike:
            self.describe(match, call, keys)
            return match
        match.call, match.keys = call, Keys(None, None, None)
        for other in alike:
            if match.logs.isdisjoint(other.logs) and other.is_same(match):
                match, later = (other, match) if other.place < match.place else (match, other)
                match.take_in(later)
        self.describe(match, match.call, keys if match.call is call else keys_of(match.call))
        return match

    def _sharing(self, keys: Keys, logs: set[Hashable]) -> set[Match]:
        found = {match for key in (keys.message, keys.start) if key for match in self._with_key(key, logs)}
        if keys.request and (first := self._first_by_request.get(keys.request)):
            found.add(first.survivor)
        return {match for match in found if logs.isdisjoint(match.logs)}

    def _with_key(self, key: bytes, logs: set[Hashable]) -> Iterator[Match]:
        groups = (group for log, group in self._by_key.get(key, {}).items() if log not in logs)
        matches = (match.survivor for group in groups for match in group)
        return islice((match for match in matches if logs.isdisjoint(match.logs)), _MOST_COMPARED)


def distinct(calls: Iterable[Call]) -> list[Call]:
    """Each call once, where it first appeared."""
    fingerprints, matcher = Fingerprints(), Matcher()
    for call in calls:
        fingerprint, log = fingerprints.of(call), call.source.file
        if match := matcher.repeat(fingerprint, log):
            match.call = with_late_fields(match.call, call)
        else:
            matcher.add(call, keys_of(call), fingerprint, log)
    return [match.call for match in matcher.new if not match.joined]
