"""How often one fault struck one application, hour by hour, and how often it could have."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from inspector.engine.calls.call import APP_LABEL
from inspector.engine.causes.expired import Expired
from inspector.engine.causes.history_lost import HistoryLost
from inspector.engine.causes.prefix_lost import PrefixLost
from inspector.engine.causes.unread_write import UnreadWrite
from inspector.engine.misses.cause import all_causes
from inspector.engine.regressions.traffic import Label, Missed, Tally, Traffic

_LABELS_READ = 200


class Count(NamedTuple):
    misses: float = 0
    chances: float = 0  # The misses, and the calls that showed that they were spared.

    @property
    def rate(self) -> float:
        return self.misses / self.chances if self.chances else 0

    def less(self, other: "Count") -> "Count":
        return Count(self.misses - other.misses, self.chances - other.chances)


Series = dict[int, Count]  # By hour, in order, without the hours that had no chance.


def total(series: Series, hours: Iterable[int]) -> Count:
    return Count(*map(sum, zip(*filter(None, map(series.get, hours)), strict=True)))


def dispersion(series: Series, hours: Sequence[int]) -> float:
    """The variance of misses by the hour over their mean: about how many come together."""
    misses, chances = total(series, hours)
    deviations = (series[hour].misses - series[hour].chances * misses / chances for hour in hours if hour in series)
    return sum(deviation**2 for deviation in deviations) / misses if misses else 0


class Fault(NamedTuple):
    """A cause and a kind of change, wherever in the prompt. It may be several findings."""

    cause: str
    kind: str = ""
    of_pauses: bool = False  # Expiries within conversations, because pauses grew and not because the TTL shrank.

    def misses_in(self, tally: Tally) -> int:
        return tally.follows if self.of_pauses else tally.billed

    def spared_in(self, tally: Tally) -> int:
        """Of calls without a cause. A call with another cause proves nothing, since one cause hides the next."""
        if self.of_pauses:
            return tally.follows
        if self.cause == Expired.name:
            # Only a gap tries the TTL. Counting other calls would make every quiet night a regression.
            return max(tally.gaps_15m + tally.gaps_1h, tally.hour_kept_nano > 0)
        return tally.billed if tally.read else 0


def faults_of(finding: str) -> list[Fault]:
    """No fault is a miss that nothing could have prevented."""
    place, *kind, _ = finding.split("/")
    cause = all_causes().get(place.partition(":")[0])  # Sums may be older than a cause's name.
    if cause is None or not cause.is_fault:
        return []
    if cause.name == Expired.name:
        return [] if kind else [Fault(cause.name), Fault(cause.name, of_pauses=True)]
    return [Fault(cause.name, "/".join(kind))]


class Product:
    """The prompts under one `app` label, so that a release may rewrite them, or one prompt without a label."""

    def __init__(self, traffic: Traffic, label: str, tallies: list[Tally]) -> None:
        """`tallies` are sorted."""
        self.traffic, self.label, self.tallies = traffic, label, tallies
        self.applications = {tally.application for tally in tallies}
        self._labelled: dict[Label, list[Tally]] = {}

    def within(self, hours: range) -> list[Tally]:
        return self.tallies[bisect_left(self.tallies, (hours.start,)) : bisect_left(self.tallies, (hours.stop,))]

    def tallies_with(self, label: Label) -> list[Tally]:
        if label not in self._labelled:
            self._labelled[label] = list(self.traffic.tallies_with(self.applications, label))
        return self._labelled[label]

    def histories(self) -> Iterator["History"]:
        findings: defaultdict[Fault, set[str]] = defaultdict(set)
        for finding in {tally.finding for tally in self.tallies} - {""}:
            for fault in faults_of(finding):
                findings[fault].add(finding)
        if (lost := Fault(PrefixLost.name)) in findings:
            # Without bodies, one fault shows as any of these: in busy hours its start is more often still cached.
            for alike in (UnreadWrite.name, HistoryLost.name):
                findings[lost] |= findings.pop(Fault(alike), set())
        return (History(self, fault, findings[fault]) for fault in sorted(findings))


class History:
    def __init__(self, product: Product, fault: Fault, findings: set[str]) -> None:
        self.product, self.fault, self.findings = product, fault, findings
        self._labelled: dict[Label, Series] = {}
        self._labels_of_misses = cache(self._read_labels)
        self._misses: dict[int, list[Missed]] = {}
        self._findings_by_hour: defaultdict[int, set[str]] = defaultdict(set)
        for tally in product.tallies:
            if tally.finding in findings:
                self._findings_by_hour[tally.hour].add(tally.finding)

    @cached_property
    def whole(self) -> Series:
        return self._series(self.product.tallies)

    def with_label(self, label: Label) -> Series:
        if label not in self._labelled:
            self._labelled[label] = self._series(self.product.tallies_with(label))
        return self._labelled[label]

    def split_by(self, key: Callable[[Tally], object]) -> list[Series]:
        parts = defaultdict(list)
        for tally in self.product.tallies:
            parts[key(tally)].append(tally)
        return list(map(self._series, parts.values()))

    def common_labels(self, hours: range, share: float) -> list[Label]:
        """Those that at least this share of the misses carry."""
        counts, misses = self._labels_of_misses(hours)
        return sorted(label for label, calls in counts.items() if calls >= share * misses)

    def misses(self, hour: int) -> list[Missed]:
        """Those whose calls are still there."""
        if hour not in self._misses:
            found = self.product.traffic.misses(self._findings_by_hour[hour], hour)
            self._misses[hour] = [miss for miss in found if miss.follows or not self.fault.of_pauses]
        return self._misses[hour]

    def _read_labels(self, hours: range) -> tuple[Counter[Label], int]:
        findings = {finding for hour in hours for finding in self._findings_by_hour[hour]}
        counts, misses = Counter[Label](), 0
        for labels, calls in self.product.traffic.labels_of(findings, hours, _LABELS_READ):
            counts.update({(name, value): calls for name, value in labels.items() if value and name != APP_LABEL})
            misses += calls
        return counts, misses

    def _series(self, tallies: Iterable[Tally]) -> Series:
        misses: defaultdict[int, int] = defaultdict(int)
        chances: defaultdict[int, int] = defaultdict(int)
        for tally in tallies:
            if not tally.finding:
                chances[tally.hour] += self.fault.spared_in(tally)
            elif tally.finding in self.findings:
                misses[tally.hour] += (missed := self.fault.misses_in(tally))
                chances[tally.hour] += missed
        return {hour: Count(misses[hour], chances[hour]) for hour in sorted(chances) if chances[hour]}
