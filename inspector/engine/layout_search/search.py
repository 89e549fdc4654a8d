"""Find the cheapest rule for breakpoints and TTLs.

On a log of up to `SAMPLE_CALLS` calls every layout is priced. On a longer one every layout is priced on a sample of
whole conversations, and only the finalists on all calls, so the work grows with the log and no faster.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

from inspector.engine.analysis import Analysis
from inspector.engine.fixes.bill import Bill
from inspector.engine.fixes.fix import Layout, Mark, Place
from inspector.engine.fixes.groups import lines_of
from inspector.engine.fixes.places import Places
from inspector.engine.layout_search.costs import billed, layout_bills
from inspector.engine.validation.breakpoints import MOST_BREAKPOINTS

SAMPLE_CALLS = 300
AUTOMATIC: Layout = (Mark("automatic"),)
USUAL: Layout = (Mark("shared"), Mark("system"), Mark("previous"), Mark("lasting"))
# What conversations share can end inside `system` or after it.
_ORDERS: tuple[tuple[Place, ...], ...] = (
    ("tools", "system", "shared", "previous", "lasting"),
    ("tools", "shared", "system", "previous", "lasting"),
)


def every_layout() -> list[Layout]:
    """The simplest first, so that it wins a tie: few breakpoints, few hours, and places that are easy to find."""
    layouts: dict[frozenset[Mark], Layout] = {frozenset(layout): layout for layout in _timed([Mark("automatic")])}
    for order in _ORDERS:
        for count in range(MOST_BREAKPOINTS + 1):
            for places in combinations(order, count):
                for layout in _timed([Mark(place) for place in places]):
                    layouts.setdefault(frozenset(layout), layout)
    return sorted(layouts.values(), key=lambda layout: (len(layout), sum(mark.ttl == "1h" for mark in layout)))


def finalist_bills(simulation: Analysis, places: Places) -> dict[Layout, Bill]:
    """The finalists' bills for the whole log, simplest first. Automatic caching and no caching are always there."""
    layouts, everything = every_layout(), billed(simulation)
    if len(everything) > SAMPLE_CALLS:
        sample = _sample(simulation)
        trial = layout_bills(simulation, places, layouts, (send for send in everything if send.call in sample))
        # A sample has longer gaps than the log, and may lack a rare long turn, so both questions are asked again.
        finalists = {(), AUTOMATIC, *_timed(min(trial, key=trial.__getitem__)), *_timed(USUAL)}
        sets = set(map(frozenset, finalists))
        layouts = [layout for layout in layouts if frozenset(layout) in sets]
    return layout_bills(simulation, places, layouts, everything)


def _timed(marks: Sequence[Mark]) -> Iterator[Layout]:
    """Every way to give these places TTLs. An hour cannot follow five minutes."""
    for hours in range(len(marks) + 1):
        yield tuple(Mark(mark.place, "1h" if number < hours else "5m") for number, mark in enumerate(marks))


def _sample(simulation: Analysis) -> set[int]:
    """Conversations from all over the log, none of which takes more than a quarter of the sample."""
    lines = [line[: SAMPLE_CALLS // 4] for line in lines_of(simulation) if simulation.verdicts[line[0]].predicted]
    stride = max(1, sum(map(len, lines)) // SAMPLE_CALLS)
    return set([index for line in lines[::stride] for index in line][:SAMPLE_CALLS])
