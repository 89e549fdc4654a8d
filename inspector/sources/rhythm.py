"""Tell a source that has stopped from one that is resting, by when it had calls before.

Time is cut into slots of ten minutes. No rule knows of nights: a source that never had calls then misses none.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import median

SLOT = timedelta(minutes=10)
KEPT_SLOTS = timedelta(weeks=5) // SLOT

_SLOTS_AN_HOUR = timedelta(hours=1) // SLOT
_DAY, _WEEK = 24, 7 * 24  # In hours.
_FEWEST_ACTIVE_HOURS = 6  # A script that ran once has no rhythm.
_FEWEST_MISSED_HOURS = 2  # Summer time moves a working day by one.
_CHANCE = 0.001  # That a source which is well misses so many of its usual hours.
_SHORTEST_SILENCE = timedelta(minutes=30)
_LONG_WEEKEND = timedelta(days=4)


def slot_of(time: datetime) -> int:
    return max(0, int(time.timestamp() // SLOT.total_seconds()))


def is_silent(active: Collection[int], now: datetime) -> bool:
    """`active` are the slots in which it had calls."""
    hours = Counter(slot // _SLOTS_AN_HOUR for slot in active)
    if len(hours) < _FEWEST_ACTIVE_HOURS:
        return False
    return _outlasts_its_pauses(sorted(active), slot_of(now)) or _misses_its_hours(hours, slot_of(now))


def _outlasts_its_pauses(slots: list[int], now: int) -> bool:
    """This is quick for a source that never rests, and finds one that keeps no hours."""
    longest = max(later - earlier for earlier, later in pairwise(slots))
    has_seen_a_week = slots[-1] - slots[0] >= _WEEK * _SLOTS_AN_HOUR
    return SLOT * (now - slots[-1]) > max(2 * longest * SLOT, _SHORTEST_SILENCE if has_seen_a_week else _LONG_WEEKEND)


def _misses_its_hours(hours: Counter[int], now: int) -> bool:
    """`hours` counts the active slots of each. One with a stray call at night does not become a usual one."""
    first, last = min(hours), max(hours)
    enough = median(hours[hour] for hour in hours.elements()) / 2
    busy = {hour for hour, slots in hours.items() if slots >= enough}
    over = range(last + 1, min(now // _SLOTS_AN_HOUR, last + KEPT_SLOTS // _SLOTS_AN_HOUR))
    missed = sum(_is_usual(hour, busy, first, last) for hour in over)
    if missed < _FEWEST_MISSED_HOURS:
        return False
    kept = [hour in hours for hour in range(first, last + 1) if _is_usual(hour, busy, first, hour - 1)]
    chance_of_a_miss = (kept.count(False) + 1) / (len(kept) + 2)
    return missed >= math.log(_CHANCE, chance_of_a_miss)


def _is_usual(hour: int, hours: set[int], first: int, last: int) -> bool:
    """Whether it had calls at this hour in most weeks from `first` to `last` or, in its first week, on most days."""
    if same_in_weeks := _earlier(hour, _WEEK, first, last):
        return _mostly(one in hours for one in same_in_weeks)
    if _may_be_weekend(hour) and not all(one in hours for one in range(last - _DAY, last)):
        return False  # It rests at times, and has yet to show whether it does on this day.
    return _mostly(one in hours for one in _earlier(hour, _DAY, first, last))


def _earlier(hour: int, step: int, first: int, last: int) -> list[int]:
    return [one for one in range(hour - step, first - 1, -step) if one <= last]


def _mostly(answers: Iterable[bool]) -> bool:
    return sum(1 if answer else -1 for answer in answers) > 0


def _may_be_weekend(hour: int) -> bool:
    """From Friday, which is one in some countries, until Sunday ends in California."""
    return any(datetime.fromtimestamp((hour - offset) * 3600, UTC).weekday() >= 4 for offset in (0, 8))
