"""Misses come in runs within a conversation, so evidence is counted in conversations."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import inf
from statistics import fmean
from typing import NamedTuple

from inspector.engine.regressions.history import History

LONGEST_RUN = 5  # Misses of one conversation that count, unless the past had longer runs.
_HOURS_OF_A_RELEASE = 2
_ROLLING_RESTART = 20 * 60  # Seconds in which old and new servers may take turns at one conversation.


class _Hour(NamedTuple):
    """Misses by conversation. A harmless release makes each open conversation miss once, so those are kept apart."""

    telling: Counter[object]
    once: Counter[object]
    first: float
    last: float
    follows: bool


class Runs:
    def __init__(self, history: History) -> None:
        self._history = history
        self._hour = lru_cache(maxsize=None)(self._read)

    def lengths(self, hours: Iterable[int]) -> list[int]:
        """The misses of each conversation in these hours, less what a release would explain."""
        parts = [self._hour(hour) for hour in hours if self._history.whole[hour].misses]
        lasted = max(part.last for part in parts) - min(part.first for part in parts)
        if lasted < _ROLLING_RESTART and any(part.follows for part in parts):
            return []
        found: Counter[object] = Counter()
        for place, part in enumerate(sorted(parts, key=lambda part: -part.once.total())):
            found.update(part.telling)
            if place >= _HOURS_OF_A_RELEASE:
                found.update(part.once)
        return list(found.values())

    def usual_length(self, hours: Sequence[int]) -> float:
        """1 once calls are deleted, since a guess at longer runs would take back an end that was already proven."""
        if any(self._hour(hour).first == -inf for hour in hours if self._history.whole[hour].misses):
            return 1
        return fmean(self.lengths(hours))

    def is_telling(self, hour: int) -> bool:
        return bool(self._hour(hour).telling)

    def _read(self, hour: int) -> _Hour:
        misses = self._history.misses(hour)
        counts: Counter[object] = Counter(miss.conversation for miss in misses)
        once = Counter[object](miss.conversation for miss in misses if miss.follows and counts[miss.conversation] == 1)
        telling = counts - once
        if (gone := int(self._history.whole[hour].misses) - len(misses)) > 0:
            # Nothing is known of deleted calls, so they are taken at their least telling.
            once.update((hour, miss // LONGEST_RUN) for miss in range(gone))
            return _Hour(telling, once, -inf, inf, follows=True)
        return _Hour(telling, once, misses[0].started, misses[-1].started, any(miss.follows for miss in misses))
