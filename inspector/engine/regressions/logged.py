"""The traffic of a log that is in memory."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice
from operator import add, attrgetter, sub
from typing import NamedTuple

from inspector.engine.analysis import Analysis
from inspector.engine.regressions.traffic import FIGURES, Label, Missed, Tally
from inspector.engine.reports.finding_keys import finding_key
from inspector.engine.reports.monthly import hour_of
from inspector.engine.reports.sums import sums_of
from inspector.engine.verdict import Verdict

_Sums = dict[tuple[int, int, str, str], Tally]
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
        self._sums: _Sums = {}
        self._labels: dict[int, str] = {}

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
            if place < len(self._entries):
                _count(self._sums, self._entries[place].tally, sub)
            _count(self._sums, tally)
            self._entries[place : place + 1] = [_Entry(started, verdict, labels, caller, tally)]
            if verdict.app:
                self._labels[verdict.application] = verdict.app

    def tallies(self) -> list[Tally]:
        return [*self._sums.values()]

    def tallies_with(self, applications: Collection[int], label: Label) -> list[Tally]:
        name, value = label
        sums: _Sums = {}
        for one in self._entries:
            if one.labels.get(name, "") == value and one.tally.application in applications:
                _count(sums, one.tally)
        return [*sums.values()]

    def app_labels(self) -> dict[int, str]:
        return self._labels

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


def _count(sums: _Sums, tally: Tally, operation: Callable[[int, int], int] = add) -> None:
    earlier = sums.get(kind := tally[:4])
    sums[kind] = Tally(*kind, *map(operation, earlier[4:], tally[4:])) if earlier else tally
