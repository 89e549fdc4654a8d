"""Stacked bars of amounts, and lines of hit rates."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise
from math import ceil, floor, log10
from typing import NamedTuple

from inspector.conversations.charts.time_axis import Tick, TimeAxis, percent
from inspector.engine.figures import dollars, short_count

COLOURS = 6  # Any further groups share one more.
_WIDEST_BAR = 0.08
_MOST_INTERVALS = 4


class Series(NamedTuple):
    name: str
    colour: int | str  # The ending of a `series-` class in `charts.css`.
    values: Mapping[int, float]  # By the start of a step.


class Bar(NamedTuple):
    x: str
    y: str
    width: str
    height: str
    colour: int | str
    title: str


class Point(NamedTuple):
    x: str
    y: str
    title: str


class Line(NamedTuple):
    colour: int | str
    points: list[Point]
    segments: list[tuple[Point, Point]]  # None crosses a step without usage.


@dataclass
class Plot:
    title: str
    note: str
    ticks: list[Tick]
    bars: list[Bar] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)


def bar_plot(title: str, axis: TimeAxis, series: Sequence[Series], *, in_dollars: bool = True) -> Plot:
    """The first series is at the bottom. Amounts that are not dollars are tokens."""
    spelled = _dollars if in_dollars else _tokens
    tops: dict[int, float] = defaultdict(float)
    pieces = []
    for one in series:
        for step, amount in sorted(one.values.items()):
            if amount > 0:
                tops[step] += amount
                pieces.append((one, step, amount, tops[step]))
    highest = max(tops.values(), default=1)
    interval = _round_interval(highest) if in_dollars else max(1, _round_interval(highest))
    marked = [interval * number for number in range(ceil(highest / interval) + 1)]
    width = min(_WIDEST_BAR, 0.76 / len(axis.steps))
    bars = [
        Bar(
            x=percent(axis.middle(step) - width / 2),
            y=percent(1 - top / marked[-1]),
            width=percent(width),
            height=percent(amount / marked[-1]),
            colour=one.colour,
            title=f"{axis.title(step)} · {one.name} · {spelled(amount)}",
        )
        for one, step, amount, top in pieces
    ]
    places = 0 if interval >= 1 else max(2, -floor(log10(interval)))
    ticks = [
        Tick(percent(1 - one / marked[-1]), f"${one:,.{places}f}" if in_dollars else spelled(one)) for one in marked
    ]
    return Plot(f"{title} per {axis.step_name}", "US dollars" if in_dollars else "", ticks, bars=bars)


def hit_rate_plot(axis: TimeAxis, series: Sequence[Series]) -> Plot:
    """For shares from 0 to 1. The first series is drawn on top."""
    ticks = [Tick(percent(1 - share), f"{share:.0%}") for share in (0, 0.5, 1)]
    lines = [_line(axis, one) for one in reversed(series)]
    return Plot("Hit rate", "input tokens read from the cache", ticks, lines=lines)


def _line(axis: TimeAxis, series: Series) -> Line:
    points = {
        step: Point(
            percent(axis.middle(step)),
            percent(1 - share),
            f"{axis.title(step)} · {series.name} · {floor(round(100 * share, 9))}% read",
        )
        for step, share in sorted(series.values.items())
    }
    segments = [(points[one], points[other]) for one, other in pairwise(points) if other - one == axis.seconds]
    return Line(series.colour, list(points.values()), segments)


def _round_interval(highest: float) -> float:
    """1, 2 or 5 times a power of ten, of which a few reach the highest value."""
    power = 10.0 ** floor(log10(highest / _MOST_INTERVALS))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if _MOST_INTERVALS * power * factor >= highest)


def _dollars(amount: float) -> str:
    return dollars(Decimal(f"{amount:.8f}"))


def _tokens(amount: float) -> str:
    return short_count(round(amount))
