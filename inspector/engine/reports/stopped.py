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
from inspector.engine.reports.sums import NANO

# A shorter log of an application is a sample. Its end is no silence, and a lull in it no fix.
_LEAST_HOURS = 24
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


class _Traffic:
    """Calls by application and hour."""

    def __init__(self) -> None:
        self._calls: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._counted: dict[frozenset[int], CallsByHour] = {}

    def add(self, application: int, hour: int, calls: int) -> None:
        self._calls[application][hour] += calls

    def of(self, applications: Collection[int]) -> CallsByHour:
        if (key := frozenset(applications)) not in self._counted:
            calls = Counter[int]()
            for application in key:
                calls.update(self._calls[application])
            self._counted[key] = CallsByHour(calls)
        return self._counted[key]


class History:
    """A whole log by the hour."""

    def __init__(self, first: float, last: float, last_real: float | None = None) -> None:
        """The starts of the log's first and last call, and of the last that is not the demo's."""
        self._first, self._last = first, last
        # The demo runs until today, and would make any older log beside it seem to have gone quiet.
        self._watched_until = hour_of(last if last_real is None else last_real)
        self._calls, self._healthy = _Traffic(), _Traffic()
        self._affected: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._struck: defaultdict[str, set[int]] = defaultdict(set)
        self._nano: defaultdict[str, Counter[int]] = defaultdict(Counter)

    def add_calls(self, application: int, key: str, hour: int, calls: int) -> None:
        """Some calls of one hour that have one finding, or none."""
        self._calls.add(application, hour, calls)
        if key:
            self._affected[key][hour] += calls
            self._struck[key].add(application)
        else:
            self._healthy.add(application, hour, calls)

    def add_cost(self, application: int, key: str, hour: int, avoidable_nano: int, offset_nano: int) -> None:
        """Given only some calls' cost, such as one customer's, savings are their share."""
        if key:
            self._nano[key][hour] += avoidable_nano
        if offset_nano:
            self._nano[expiry_key(application)][hour] -= offset_nano

    def stop(self, key: str) -> Stop | None:
        """None while it goes on, or may. Ask once everything is added."""
        if not (affected := _latest(self._affected[key])):
            return None
        calls, now = self._calls.of(self._struck[key]), hour_of(self._last)
        if calls.last_hour - calls.first_hour < _LEAST_HOURS:
            return None
        first, last = min(affected), max(affected)
        since = calls.between(last, now + 1)
        # One cause hides the next, so a call that missed for another reason is no sign of a fix.
        healthy = self._healthy.of(self._struck[key])
        among = healthy.between(first - 1, last + 1) + affected.total()
        if affected.total() < ENOUGH or not went_on_without(affected, healthy, among, now):
            return Stop(since) if is_long_gone(affected, max(self._watched_until, calls.last_hour)) else None
        cost = sum(nano for hour, nano in self._nano[key].items() if first <= hour <= last)
        each = Decimal(max(0, cost)) / NANO / calls.between(first - 1, last + 1)
        a_month = monthly_calls(calls, self._first, self._last)
        return Stop(since, is_fixed=True, saved=each * since, monthly_saving=a_month and each * a_month)


def _latest(affected: Counter[int]) -> Counter[int]:
    """Its last week, or longer if it is rare. An earlier bout would pass for a pause, and water down its cost."""
    latest, calls, last = Counter[int](), 0, max(affected, default=0)
    for hour in sorted(affected, reverse=True):
        if hour < last - RECENT_HOURS and calls >= ENOUGH:
            break
        latest[hour] = affected[hour]
        calls += affected[hour]
    return latest
