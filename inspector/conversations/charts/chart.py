"""Plots above one time axis, with what happened meanwhile."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from inspector.conversations.charts.plots import Plot, Series
from inspector.conversations.charts.time_axis import Tick, TimeAxis, percent

# For each of the two layouts in `charts.css`: the least width of a plot in pixels, and how many times fit under it.
_LAYOUTS = {"small": (270, 5), "large": (800, 12)}
_LETTER_PIXELS, _GAP_PIXELS = 6.6, 10
_NAME_BASELINES = (27, 12)
_LONGEST_NAME = 24


class Mark(NamedTuple):
    kind: Literal["release", "regression"]
    start: float
    title: str
    name: str = ""  # Written above it where there is room. Earlier marks of the list are served first.
    end: float | None = None  # If it lasted.


class Step(NamedTuple):
    """A column that can be chosen."""

    since: str
    until: str
    url: str  # Empty if it has no calls.
    facts: list[str]


class PlacedMark(NamedTuple):
    kind: str
    x: str
    width: str
    title: str


class Name(NamedTuple):
    x: str
    y: int
    anchor: str
    text: str


class Layout(NamedTuple):
    name: str
    times: list[Tick]
    names: list[Name]


@dataclass
class Chart:
    axis: TimeAxis
    plots: Sequence[Plot]
    legend: Sequence[Series]
    marks: Sequence[Mark] = ()
    steps: Sequence[Step] = ()

    @property
    def placed_marks(self) -> list[PlacedMark]:
        """Of marks that would hide each other, the first."""
        placed: dict[tuple[str, int, float | None], PlacedMark] = {}
        for kind, start, title, _, end in self.marks:
            x = self.axis.place(start)
            width = "" if end is None else percent(self.axis.place(end) - x)
            placed.setdefault((kind, round(200 * x), end), PlacedMark(kind, percent(x), width, title))
        return list(placed.values())

    @property
    def layouts(self) -> list[Layout]:
        return [Layout(name, self.axis.ticks(times), self._names(width)) for name, (width, times) in _LAYOUTS.items()]

    @property
    def has_names(self) -> bool:
        return any(mark.name for mark in self.marks)

    def _names(self, pixels: int) -> list[Name]:
        taken: dict[int, list[tuple[float, float]]] = {y: [] for y in _NAME_BASELINES}
        names = []
        for mark in (one for one in self.marks if one.name):
            text = mark.name if len(mark.name) <= _LONGEST_NAME else f"{mark.name[: _LONGEST_NAME - 1]}…"
            x, width = self.axis.place(mark.start), (_LETTER_PIXELS * len(text) + _GAP_PIXELS) / pixels
            anchor, left = ("start", x) if x + width <= 1 else ("end", x - width)
            for y, row in taken.items():
                if all(left >= end or left + width <= start for start, end in row):
                    names.append(Name(percent(x), y, anchor, text))
                    row.append((left, left + width))
                    for lower in (other for other in taken if other > y):  # Its line passes through those rows.
                        taken[lower].append((x, x))
                    break
                if any(start < x < end for start, end in row):
                    break
        return names
