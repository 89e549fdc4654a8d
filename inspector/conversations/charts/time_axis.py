"""A stretch of time in equal steps. Times are seconds since 1970, and are spelled in UTC."""

from datetime import UTC, datetime, timedelta
from math import ceil
from typing import NamedTuple

from inspector.engine.figures import period

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 7 * 86_400
_WITHIN_A_DAY = {
    10: "10 seconds",
    MINUTE: "minute",
    5 * MINUTE: "5 minutes",
    15 * MINUTE: "15 minutes",
    HOUR: "hour",
    3 * HOUR: "3 hours",
    6 * HOUR: "6 hours",
}
_BETWEEN_TICKS = (10, 30, *(MINUTE * n for n in (1, 2, 5, 10, 15, 30)), *(HOUR * n for n in (1, 2, 3, 6, 12, 24, 48)))
_MOST_STEPS_WITHIN_A_DAY, _MOST_STEPS = 48, 100
_EPOCH = datetime.fromtimestamp(0, UTC)
_EARLIEST, _LATEST = (datetime(*day, tzinfo=UTC).timestamp() for day in ((1, 1, 1), (9999, 12, 31)))


class Tick(NamedTuple):
    at: str
    label: str


def moment(time: float) -> datetime:
    """An axis may end a step after the last date that there is."""
    return _EPOCH + timedelta(seconds=min(max(time, _EARLIEST), _LATEST))


def percent(share: float) -> str:
    return f"{100 * share:.2f}%"


class TimeAxis:
    def __init__(self, first: float, last: float, shortest: int = 0) -> None:
        """With the shortest steps of which not too many hold both times."""
        fitting = (size for size in _WITHIN_A_DAY if last // size - first // size < _MOST_STEPS_WITHIN_A_DAY)
        days = int(last // DAY - first // DAY) + 1
        weeks = ceil(days / 7 / _MOST_STEPS)
        self.seconds = next(
            (size for size in fitting if size >= shortest), DAY if days <= _MOST_STEPS else weeks * WEEK
        )
        self.step_name = (_WITHIN_A_DAY | {DAY: "day", WEEK: "week"}).get(self.seconds, f"{weeks} weeks")
        self.start = int(first - first % min(self.seconds, DAY))
        self.end = self.step_of(last) + self.seconds
        self.steps = range(self.start, self.end, self.seconds)  # Their starts.

    def __str__(self) -> str:
        if self.seconds < DAY:
            return period(moment(self.start), moment(self.end))
        return f"{' to '.join(dict.fromkeys(map(_day, (self.start, self.end - 1))))}, days in UTC"

    def step_of(self, time: float) -> int:
        return int(time - (time - self.start) % self.seconds)

    def place(self, time: float) -> float:
        """From 0 to 1."""
        return min(1, max(0, (time - self.start) / (self.end - self.start)))

    def middle(self, step: int) -> float:
        return self.place(step + self.seconds / 2)

    def title(self, step: int) -> str:
        if self.seconds < DAY:
            return f"{_day(step)}, {self._time(step)} to {self._time(step + self.seconds)} UTC"
        return _day(step) if self.seconds == DAY else f"{self.step_name.capitalize()} from {_day(step)}"

    def ticks(self, most: int) -> list[Tick]:
        """A time of day stands where it begins, and a day under its bar."""
        if self.seconds >= DAY:
            named = self.steps[:: ceil(len(self.steps) / most)]
            return [Tick(percent(self.middle(step)), self._label(step)) for step in named]
        least = max(self.seconds, (self.end - self.start) / most)
        apart = next((size for size in _BETWEEN_TICKS if size >= least), DAY * ceil(least / DAY))
        times = range(self.start + -self.start % min(apart, DAY), self.end, apart)
        return [Tick(percent(self.place(time)), self._label(time)) for time in times]

    def _label(self, time: int) -> str:
        if time % DAY:
            return self._time(time)
        day = moment(time)
        return f"{day:%b %Y}" if self.end - self.start > 365 * DAY else f"{day.day} {day:%b}"

    def _time(self, time: int) -> str:
        return f"{moment(time):%H:%M:%S}" if self.seconds < MINUTE else f"{moment(time):%H:%M}"


def _day(time: int) -> str:
    return f"{moment(time).day} {moment(time):%b %Y}"
