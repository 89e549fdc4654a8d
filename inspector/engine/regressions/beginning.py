"""When a fault's rate rose above that of the application's own past.

Each hour is judged by what was known then, so later calls do not take a regression back. The test is the G-test of two
rates: do the latest hours hold more of all misses than their share of the chances explains?
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain, repeat
from math import log
from typing import NamedTuple

from inspector.engine.regressions.history import Count, History, Series, dispersion
from inspector.engine.regressions.runs import LONGEST_RUN, Runs
from inspector.engine.regressions.traffic import Label

EVIDENCE = 9.0  # The logarithm of a likelihood ratio: about 8,000 to 1.
_EVIDENCE_OF_NEWS = 6.0  # 400 to 1 will do for what the past never had, since most faults are absent, not rare.
LEAST_CONVERSATIONS = 4
WEEK = 7 * 24
LEAST_PAST_HOURS = 24
_LEAST_PAST_CHANCES = 20  # Some causes are only named once they have been seen a few times.
_RISE = 2  # The least factor by which the rate must have grown.
# People pause longer on some days than on others.
_RISE_OF_PAUSES, _PAST_OF_PAUSES = 4, 6 * 24
# How many hours with misses a stretch may reach back.
_REACHES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96)
_ROLL_OUT_HOURS, _CLOSE_HOURS = 72, 6
_SHARE_OF_A_GROUP = 0.1


class Rise(NamedTuple):
    first: int  # Hours.
    raised: int
    past: Sequence[int]  # The hours that it is held against.
    run: float  # Misses a conversation.


class _Sums:
    """Of a series, between any two places in a list of hours."""

    def __init__(self, series: Series, hours: Sequence[int]) -> None:
        counts = map(series.get, hours, repeat(Count()))
        self._misses, self._chances = ([0, *accumulate(column)] for column in zip(*counts, strict=True))

    def __call__(self, places: range) -> Count:
        start, stop = places.start, places.stop
        return Count(self._misses[stop] - self._misses[start], self._chances[stop] - self._chances[start])

    def has_risen(self, first: int, last: int, factor: float) -> bool:
        """Nearly every stretch ends here, so this builds nothing."""
        misses, chances, earliest = self._misses, self._chances, max(0, first - WEEK)
        missed, usual = misses[last + 1] - misses[first], misses[first] - misses[earliest]
        expected = usual * (chances[last + 1] - chances[first]) / (chances[first] - chances[earliest])
        return missed >= LEAST_CONVERSATIONS and missed >= factor * expected


class RiseSearch:
    def __init__(self, history: History, hours: Sequence[int], now: int) -> None:
        """`hours` are those outside earlier regressions, and `now` is the one that is still filling."""
        self._history, self._hours, self._now = history, hours, now
        self._whole, self._runs = _Sums(history.whole, hours), Runs(history)
        self._labels: defaultdict[str, dict[Label, _Sums]] = defaultdict(dict)
        of_pauses = history.fault.of_pauses
        self._rise, self._least_past = (_RISE_OF_PAUSES, _PAST_OF_PAUSES) if of_pauses else (_RISE, LEAST_PAST_HOURS)

    def first_after(self, hour: int) -> Rise | None:
        earliest = max(hour + 1, self._hours[0] + self._least_past)
        struck: list[int] = []
        for place in range(bisect_left(self._hours, earliest), len(self._hours)):
            if self._history.whole[self._hours[place]].misses:
                struck.append(place)
                for start in dict.fromkeys(struck[-min(reach, len(struck))] for reach in _REACHES):
                    if self._whole.has_risen(start, place, self._rise) and self._is_proven(start, place):
                        run = self._runs.usual_length(self._hours[start : place + 1])
                        start = self._start(struck[-_REACHES[-1] :])
                        past = [self._hours[one] for one in _past(start)]
                        return Rise(self._hours[start], self._hours[place], past, run)
        return None

    def _is_proven(self, first: int, last: int) -> bool:
        """What costs least to find out is asked first."""
        stretch, past = range(first, last + 1), _past(first)
        now, before = self._whole(stretch), self._whole(past)
        exposure, enough = now.chances / before.chances, EVIDENCE if before.misses else _EVIDENCE_OF_NEWS

        def stands_out(misses: float, shift: float, together: float) -> bool:
            has_risen = misses >= self._rise * before.misses * exposure * shift
            return has_risen and _evidence(misses, before.misses, exposure * shift) >= enough * together

        if before.chances < _LEAST_PAST_CHANCES or not stands_out(now.misses, 1, 1):
            return False
        past_hours = self._hours[past.start : past.stop]
        if self._hours[stretch[-1]] == self._now:
            # Healthy calls may yet fill this hour. They must not undo what its first misses raised.
            busiest = max(self._history.whole[hour].chances for hour in past_hours)
            exposure *= 1 + max(0, busiest - self._history.whole[self._now].chances) / now.chances
        clumps = dispersion(self._history.whole, past_hours)

        def holds(misses: float, together: float) -> bool:
            # A shift towards calls that always missed more is no regression.
            shifts = self._shifts(stretch, past) if before.misses else ()
            return all(stands_out(misses, shift, max(clumps, together)) for shift in chain([1], shifts))

        if not holds(now.misses, 1):
            return False
        runs = self._runs.lengths(self._hours[stretch.start : stretch.stop])
        misses = sum(min(run, max(LONGEST_RUN, 2 * clumps)) for run in runs)
        return len(runs) >= LEAST_CONVERSATIONS and holds(misses, misses / len(runs))

    def _shifts(self, stretch: range, past: range) -> Iterator[float]:
        """For each way to group the calls: the factor by which their new mix alone would raise the rate."""
        for groups in (*self._groupings, *(list(values.values()) for values in self._labels.values())):
            yield self._shift(groups, stretch, past)
        hours = range(self._hours[stretch.start], self._hours[stretch[-1]] + 1)
        for label in self._history.common_labels(hours, _SHARE_OF_A_GROUP):
            if label not in (values := self._labels[label[0]]):
                values[label] = _Sums(self._history.with_label(label), self._hours)
        for values in self._labels.values():
            yield self._shift(list(values.values()), stretch, past)

    def _shift(self, groups: list[_Sums], stretch: range, past: range) -> float:
        now, before = self._whole(stretch), self._whole(past)
        pairs = [(group(stretch), group(past)) for group in groups]
        others = now, before
        for own, earlier in pairs:
            others = others[0].less(own), others[1].less(earlier)
        expected = sum(
            own.chances * (earlier if earlier.chances > 0 else before).rate for own, earlier in (*pairs, others)
        )
        return max(1, expected / now.chances / before.rate)

    @cached_property
    def _groupings(self) -> list[list[_Sums]]:
        """By the hour of the day, weekend or not, model and prompt."""
        split = self._history.split_by
        ways = (
            split(lambda tally: tally.hour % 24),
            split(lambda tally: (tally.hour // 24 + 3) % 7 >= 5),
            split(lambda tally: tally.model),
            split(lambda tally: tally.application),
        )
        return [[_Sums(part, self._hours) for part in parts if any(n.misses for n in part.values())] for parts in ways]

    def _start(self, struck: list[int]) -> int:
        """The likeliest, or else the first misses of a slow roll-out in an application that never had any."""

        def likelihood(start: int) -> float:
            now, before = self._whole(range(start, struck[-1] + 1)), self._whole(_past(start))
            return _evidence(now.misses, before.misses, now.chances / before.chances)

        start = max(struck, key=likelihood)
        lately = [one for one in struck if 0 < self._hours[start] - self._hours[one] <= _ROLL_OUT_HOURS]
        if lately and not self._whole(_past(lately[0])).misses:
            # A lone miss of long before may be a harmless release's.
            sure = next((one for one in lately if self._runs.is_telling(self._hours[one])), start)
            return next((one for one in lately if self._hours[sure] - self._hours[one] <= _CLOSE_HOURS), start)
        return start


def _past(start: int) -> range:
    return range(max(0, start - WEEK), start)


def _evidence(misses: float, earlier: float, exposure: float) -> float:
    """The log likelihood ratio of a rise. Without one, `exposure` misses are expected for each earlier one."""
    if misses <= earlier * exposure:
        return 0
    both = misses + earlier
    found = misses * log(misses / both * (1 + exposure) / exposure)
    return found + (earlier * log(earlier / both * (1 + exposure)) if earlier else 0)
