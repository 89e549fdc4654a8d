"""Which faults have stopped, and what that has saved."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from inspector.engine.reports.finding_keys import expiry_key
from inspector.engine.reports.monthly import (
    ENOUGH,
    RECENT_HOURS,
    CallsByHour,
    hour_of,
    is_long_gone,
    monthly_calls,
    went_on_without,
)

SAVING_RULE = (
    "A saving is an estimate: what the fault cost for each of its application's calls in its last week, "
    "times the calls since. A monthly saving takes the calls of the log's last week."
)


@dataclass(frozen=True)
class Stop:
    calls_since: int  # Those of its application, after the hour of its last miss.
    is_fixed: bool = False  # Otherwise too few calls tell, such as when its application went quiet.
    saved: Decimal = Decimal(0)
    monthly_saving: Decimal | None = None


class History:
    """A whole log by the hour."""

    def __init__(self, first: float, last: float) -> None:
        """The starts of the log's first and last call."""
        self._first, self._last = first, last
        self._calls: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._counted: dict[frozenset[int], CallsByHour] = {}
        self._affected: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._struck: defaultdict[str, set[int]] = defaultdict(set)
        self._dollars: defaultdict[str, defaultdict[int, Decimal]] = defaultdict(lambda: defaultdict(Decimal))

    def add(self, application: int, key: str, hour: int, calls: int, avoidable: Decimal, offset: Decimal) -> None:
        """Some calls of one hour that have one finding, or none."""
        self._calls[application][hour] += calls
        if key:
            self._affected[key][hour] += calls
            self._struck[key].add(application)
            self._dollars[key][hour] += avoidable
        if offset:
            self._dollars[expiry_key(application)][hour] -= offset

    def stop(self, key: str) -> Stop | None:
        """None while it goes on, or may. Ask once everything is added."""
        if not (affected := _latest(self._affected[key])):
            return None
        calls, now = self._calls_of(self._struck[key]), hour_of(self._last)
        first, last = min(affected), max(affected)
        since, went_on = calls.between(last, now + 1), went_on_without(affected, calls, now)
        if not (went_on and affected.total() >= ENOUGH):  # A few misses give no rate to go by.
            return Stop(since) if went_on or is_long_gone(affected, now) else None
        cost = sum((dollars for hour, dollars in self._dollars[key].items() if first <= hour <= last), Decimal(0))
        each = max(Decimal(0), cost) / calls.between(first - 1, last + 1)
        a_month = monthly_calls(calls, self._first, self._last)
        return Stop(since, is_fixed=True, saved=each * since, monthly_saving=a_month and each * a_month)

    def _calls_of(self, applications: Collection[int]) -> CallsByHour:
        if (key := frozenset(applications)) not in self._counted:
            calls = Counter[int]()
            for application in key:
                calls.update(self._calls[application])
            self._counted[key] = CallsByHour(calls)
        return self._counted[key]


def _latest(affected: Counter[int]) -> Counter[int]:
    """Its last week, or longer if it is rare. An earlier bout would pass for a pause, and water down its cost."""
    latest, calls, last = Counter[int](), 0, max(affected, default=0)
    for hour in sorted(affected, reverse=True):
        if hour < last - RECENT_HOURS and calls >= ENOUGH:
            break
        latest[hour] = affected[hour]
        calls += affected[hour]
    return latest
