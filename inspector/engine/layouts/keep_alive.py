"""Keep five-minute entries alive with calls that generate nothing."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from math import inf

from inspector.engine.analysis import Analysis
from inspector.engine.cache import LIFETIME
from inspector.engine.call import Call
from inspector.engine.fixes.bill import Bill, bill
from inspector.engine.fixes.groups import applications_of
from inspector.engine.fixes.places import Places
from inspector.engine.layouts.costs import billed
from inspector.engine.pricing import input_cost, prices_for, saving_if_read
from inspector.engine.usage import Usage

INTERVAL = 270
# Enough to bridge an hour.
_MOST_REPEATS = 13


def keep_alive(simulation: Analysis, places: Places) -> tuple[int, Bill]:
    """How many times in a row an idle prompt is best resent, and the bill with those calls in it.

    The sender cannot know that a conversation is over, so it pays for them after the last call too.
    """
    pauses = [(index, idle) for index, idle in _pauses(simulation, places) if idle > INTERVAL]
    repeats = max(range(1, _MOST_REPEATS + 1), key=lambda most: sum(_gain(simulation, *one, most) for one in pauses))
    extra = [call for index, idle in pauses for call in _resent(simulation.calls[index], _count(idle, repeats))]
    return repeats, bill(simulation.simulate([*simulation.calls, *extra]).verdicts if extra else simulation.verdicts)


def _pauses(simulation: Analysis, places: Places) -> Iterator[tuple[int, float]]:
    """The time from each call to the next of its conversation, or of its application where each call stands alone."""
    for application in applications_of(simulation):
        following: dict[int, float] = {}
        for index in reversed(billed(simulation, application)):
            verdict = simulation.verdicts[index]
            stream = verdict.conversation if places.converses(index) else -1
            if verdict.started and verdict.entries:
                yield index, following.get(stream, inf) - verdict.started
                following[stream] = verdict.started


def _count(idle: float, most: int) -> int:
    return int(min(most, idle / INTERVAL))


def _gain(simulation: Analysis, index: int, idle: float, most: int) -> Decimal:
    """Roughly, to choose the number of repeats. The bill comes from a simulation."""
    usage = simulation.verdicts[index].billed
    if not (prices := prices_for(simulation.calls[index], usage.prompt)):
        return Decimal(0)
    bridged = LIFETIME["5m"] < idle <= most * INTERVAL + LIFETIME["5m"]
    saved = saving_if_read(usage.cached, Usage(written=usage.cached), prices) if bridged else Decimal(0)
    return saved - _count(idle, most) * input_cost(Usage(uncached=usage.uncached, read=usage.cached), prices)


def _resent(call: Call, times: int) -> Iterator[Call]:
    assert call.started
    for number in range(1, times + 1):
        yield replace(
            call, started=call.started + timedelta(seconds=number * INTERVAL), duration_ms=None, first_byte_ms=None
        )
