"""A project's regressions. They are found in the hourly sums, and verdicts are read only around those."""

from collections.abc import Collection, Mapping
from typing import Any

from django.db.models import QuerySet, Sum

from inspector.conversations.models import HAS_FINDING, IN_TIME_INDEX, HourSums, StoredVerdict
from inspector.conversations.storage.findings import HAS_TIME, time_span
from inspector.conversations.storage.labels import label_sets, labels_of_calls
from inspector.conversations.storage.selected import summed_rows
from inspector.conversations.storage.store import VERDICT_ORDER, Store, verdicts_in
from inspector.engine.calls.call import APP_LABEL
from inspector.engine.regressions.find import regressions_in
from inspector.engine.regressions.regression import Regression
from inspector.engine.regressions.traffic import FIGURES, Label, Missed, Tally
from inspector.engine.reports.monthly import HOUR
from inspector.engine.reports.selection import EVERYTHING, Selection
from inspector.engine.verdict import Verdict


def stored_regressions(store: Store, selection: Selection = EVERYTHING) -> list[Regression]:
    """Equal to the engine's `regressions` over all of the project's calls."""
    return regressions_in(_StoredTraffic(store), selection)


class _StoredTraffic:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._hours = HourSums.objects.filter(project=store.project)

    def tallies(self) -> list[Tally]:
        return _tallies(self._hours)

    def tallies_with(self, applications: Collection[int], label: Label) -> list[Tally]:
        rows = summed_rows(self._store.project, Selection(labels=(label,)))
        return [tally for tally in _tallies(rows) if tally.application in applications]

    def app_labels(self) -> dict[int, str]:
        used = list(self._hours.exclude(labels=0).values_list("application", "labels").distinct())
        sets = label_sets(pk for _, pk in used)
        return {application: sets[pk][APP_LABEL] for application, pk in used if APP_LABEL in sets[pk]}

    def labels_of(self, findings: Collection[str], hours: range, most: int) -> list[tuple[Mapping[str, str], int]]:
        first = sorted(row for rows in self._misses(findings, hours) for row in rows.values_list(*VERDICT_ORDER)[:most])
        if first:
            return [(labels, 1) for labels in labels_of_calls([call for _, call in first[:most]]).values()]
        summed = self._hours.filter(finding__in=findings, hour__gte=hours.start, hour__lt=hours.stop)
        calls = dict(summed.values_list("labels").annotate(Sum("calls")))
        return [(labels, calls[pk]) for pk, labels in label_sets(calls).items()]

    def misses(self, findings: Collection[str], hour: int) -> list[Missed]:
        found = self._misses(findings, range(hour, hour + 1))
        return sorted(
            Missed(started, call, conversation, bool(follows))
            for rows in found
            for started, call, conversation, follows in rows.values_list(*VERDICT_ORDER, "conversation", "follows")
        )

    def calls(
        self, applications: Collection[int], since: float, until: float, most: int
    ) -> list[tuple[Verdict, Mapping[str, str]]]:
        # SQLite seeks by the first lower bound.
        rows = self._store.verdict_rows().filter(started__gte=since, started__lt=until).filter(IN_TIME_INDEX)
        verdicts = verdicts_in(rows.filter(application__in=applications), most)
        labels = labels_of_calls([verdict.call for verdict in verdicts])
        return [(verdict, labels.get(verdict.call, {})) for verdict in verdicts]

    def verdict(self, call: int) -> Verdict | None:
        return next(iter(self._store.verdicts(pk=call)), None)

    def callers(self, calls: Collection[int]) -> list[str]:
        return [call.caller for _, call in self._store.calls(calls)]

    def latest(self) -> float | None:
        return span[1] if (span := time_span(self._store)) else None

    def _misses(self, findings: Collection[str], hours: range) -> list[QuerySet[StoredVerdict]]:
        """For each finding, since only then does the index give them in order."""
        rows = self._store.verdict_rows().filter(HAS_FINDING).order_by(*VERDICT_ORDER)
        within = rows.filter(started__gte=hours.start * HOUR, started__lt=hours.stop * HOUR)
        return [within.filter(finding=finding) for finding in findings]


def _tallies(rows: QuerySet[Any]) -> list[Tally]:
    kinds = rows.filter(HAS_TIME).values_list("hour", "application", "model", "finding")
    return [Tally(*row[:4], *map(int, row[4:])) for row in kinds.annotate(*[Sum(name) for name in FIGURES]).order_by()]
