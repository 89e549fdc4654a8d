"""The traffic of a log that is in memory."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from inspector.engine.analysis import Analysis
from inspector.engine.regressions.traffic import FIGURES, Label, Missed, Tally
from inspector.engine.reports.finding_keys import finding_key
from inspector.engine.reports.monthly import hour_of
from inspector.engine.reports.sums import sums_of
from inspector.engine.verdict import Verdict

_figures = attrgetter(*FIGURES)


class _Entry(NamedTuple):
    started: float
    verdict: Verdict
    labels: Mapping[str, str]
    caller: str
    tally: Tally


class LoggedTraffic:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._places: dict[int, int] = {}

    @classmethod
    def of(cls, analysis: Analysis) -> "LoggedTraffic":
        traffic = cls()
        for verdict, call in zip(analysis.verdicts, analysis.calls, strict=True):
            traffic.add(verdict, call.all_labels, call.caller)
        return traffic

    def add(self, verdict: Verdict, labels: Mapping[str, str], caller: str) -> None:
        """In the order of their start. A verdict on a call that is here already takes the earlier one's place."""
        if (started := verdict.started) is not None:
            kind = hour_of(started), verdict.application, verdict.model, finding_key(verdict)
            tally = Tally(*kind, *_figures(sums_of(verdict)))
            place = self._places.setdefault(verdict.call, len(self._entries))
            self._entries[place : place + 1] = [_Entry(started, verdict, labels, caller, tally)]

    def tallies(self) -> list[Tally]:
        return _summed(self._entries)

    def tallies_with(self, applications: Collection[int], label: Label) -> list[Tally]:
        name, value = label
        own = (one for one in self._entries if one.tally.application in applications)
        return _summed(one for one in own if one.labels.get(name, "") == value)

    def app_labels(self) -> dict[int, str]:
        return {one.tally.application: one.verdict.app for one in self._entries if one.verdict.app}

    def labels_of(self, findings: Collection[str], hours: range, most: int) -> list[tuple[Mapping[str, str], int]]:
        return [*islice(((one.labels, 1) for one in self._within(hours) if one.tally.finding in findings), most)]

    def misses(self, findings: Collection[str], hour: int) -> list[Missed]:
        return [
            Missed(one.started, one.verdict.call, one.verdict.conversation, one.verdict.follows)
            for one in self._within(range(hour, hour + 1))
            if one.tally.finding in findings
        ]

    def calls(
        self, applications: Collection[int], since: float, until: float, most: int
    ) -> list[tuple[Verdict, Mapping[str, str]]]:
        start, end = (bisect_left(self._entries, at, key=attrgetter("started")) for at in (since, until))
        own = (one for one in self._entries[start:end] if one.tally.application in applications)
        return [(one.verdict, one.labels) for one in islice(own, most)]

    def verdict(self, call: int) -> Verdict:
        return self._entries[self._places[call]].verdict

    def callers(self, calls: Collection[int]) -> list[str]:
        return [self._entries[self._places[call]].caller for call in calls]

    def latest(self) -> float | None:
        return self._entries[-1].started if self._entries else None

    def _within(self, hours: range) -> Sequence[_Entry]:
        start, end = (bisect_left(self._entries, at, key=attrgetter("tally.hour")) for at in (hours.start, hours.stop))
        return self._entries[start:end]


def _summed(entries: Iterable[_Entry]) -> list[Tally]:
    alike: defaultdict[tuple[int, int, str, str], list[tuple[int, ...]]] = defaultdict(list)
    for entry in entries:
        alike[entry.tally[:4]].append(entry.tally[4:])
    return [Tally(*kind, *map(sum, zip(*figures, strict=True))) for kind, figures in alike.items()]
