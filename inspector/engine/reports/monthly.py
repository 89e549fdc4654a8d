"""What something costs in 30 days at its recent rate. Every monthly figure comes from here."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping
from decimal import Decimal
from itertools import accumulate, pairwise

HOUR, _DAY = 3600, 86_400
_LEAST_CALLS = 50
RECENT_HOURS = 7 * 24  # A whole week, so that weekends count as much as they should.
# Fewer affected calls than this show neither when a fault began, nor that it has ended.
ENOUGH = 10
# A pause is an end once it is this many times as long as any before it.
_UNUSUAL = 3
_LONG_WEEKEND_HOURS = 4 * 24
PROJECTION_RULE = (
    f"A monthly figure needs a log of at least 24 hours with {_LEAST_CALLS} timed calls in its last week, "
    "and a fault that is not over."
)


def hour_of(seconds: float) -> int:
    return int(seconds // HOUR)


class LastWeek:
    """The end of a log, by the hour, so that stored sums give the same figures as single calls do."""

    def __init__(self, first: float, last: float) -> None:
        """The starts of the log's first and last call."""
        self.first_hour = hour_of(last) - RECENT_HOURS
        self._start, self._end = max(first, self.first_hour * HOUR), last
        self._all_calls = 0
        self._calls: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._affected: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._struck: defaultdict[str, set[int]] = defaultdict(set)  # One-off prompts are an application each.
        self._dollars: defaultdict[str, Decimal] = defaultdict(Decimal)

    def add_traffic(self, application: int, hour: int, calls: int) -> None:
        if hour >= self.first_hour:
            self._calls[application][hour] += calls
            self._all_calls += calls

    def add_cost(self, application: int, fault: str, hour: int, calls: int, dollars: Decimal) -> None:
        """`calls` are those that the fault affected. They are traffic too."""
        if hour >= self.first_hour:
            self._dollars[fault] += dollars
            self._struck[fault].add(application)
            if calls:
                self._affected[fault][hour] += calls

    def monthly(self, fault: str, first_seen: float) -> Decimal | None:
        """None if the fault is over, or the log too short to tell."""
        affected, calls = self._affected.get(fault), Counter[int]()
        for application in self._struck[fault]:
            calls.update(self._calls[application])
        if self._all_calls < _LEAST_CALLS or self._end - self._start < _DAY:
            return None
        counted, now = CallsByHour(calls), hour_of(self._end)
        if not affected or is_long_gone(affected, now):
            return None
        if went_on_without(affected, counted, counted.between(min(affected) - 1, max(affected) + 1), now):
            return None
        dollars = self._dollars[fault]
        since = max(self._start, first_seen) if affected.total() >= ENOUGH else self._start
        if self._end - since < _DAY:
            # A few hours say little about a day. Take it that it had struck the week's other calls as often.
            dollars *= Decimal(calls.total()) / counted.between(min(affected) - 1, now + 1)
            since = min(max(self._start, min(calls) * HOUR), self._end - _DAY)
        return dollars * 30 * _DAY / Decimal(self._end - since)


class CallsByHour:
    """Counts the calls of any stretch at once, however long it is."""

    def __init__(self, calls: Mapping[int, int]) -> None:
        self._hours = sorted(calls)
        self.first_hour, self.last_hour = min(calls, default=0), max(calls, default=0)
        self._before = [0, *accumulate(calls[hour] for hour in self._hours)]

    def between(self, after: int, before: int) -> int:
        """Leaves out both hours."""
        return self._before[bisect_left(self._hours, before)] - self._before[bisect_right(self._hours, after)]


def went_on_without(affected: Counter[int], calls: CallsByHour, among: int, now: int) -> bool:
    """Whether too many calls have come since for a fault to be pausing. While it lasted, it struck `among` so many."""
    hours = sorted(affected)
    spared = calls.between(hours[-1], now + 1)
    expected = spared * affected.total() / among
    return expected >= ENOUGH and all(spared > _UNUSUAL * calls.between(*pause) for pause in pairwise(hours))


def is_long_gone(affected: Counter[int], now: int) -> bool:
    """Whether a fault has not been seen for days, whatever its application did meanwhile."""
    hours = sorted(affected)
    return now - hours[-1] > max([_LONG_WEEKEND_HOURS, *(_UNUSUAL * (end - start) for start, end in pairwise(hours))])


def monthly_calls(calls: CallsByHour, first: float, last: float) -> Decimal | None:
    """In 30 days at the last week's rate. `first` and `last` are the log's. None if it is too short to tell."""
    first_hour = hour_of(last) - RECENT_HOURS
    seconds = last - max(first, first_hour * HOUR)
    return calls.between(first_hour - 1, hour_of(last) + 1) * 30 * _DAY / Decimal(seconds) if seconds >= _DAY else None
