"""The overview's chart: cost, avoidable cost and hit rate, with releases and regressions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from operator import sub
from typing import Any, NamedTuple

from django.db.models import F, Sum
from django.db.models.functions import Floor

from inspector.conversations.charts.chart import Chart, Mark, Step
from inspector.conversations.charts.plots import COLOURS, Series, bar_plot, hit_rate_plot
from inspector.conversations.charts.time_axis import HOUR, TimeAxis, moment
from inspector.conversations.models import IN_TIME_INDEX
from inspector.conversations.pages.filters import Filters, query_of
from inspector.conversations.pages.group_table import group_titles
from inspector.conversations.storage.findings import HAS_TIME
from inspector.conversations.storage.groups import grouped
from inspector.conversations.storage.releases import releases
from inspector.conversations.storage.selected import selected_verdicts, summed_rows
from inspector.engine.figures import counted, dollars, period
from inspector.engine.regressions.regression import Regression
from inspector.engine.reports.selection import BY_APPLICATION, BY_DAY, BY_MODEL, Selection
from inspector.engine.reports.sums import NANO
from inspector.projects.models import Project

_MOST_CALLS_READ = 20_000
_MOST_MARKS_A_STEP = 4


class _Figures(NamedTuple):
    calls: int
    prompt: int
    read: int
    cost_nano: int
    net_nano: int  # Below 0 where writes take back more than that step's expiries could have saved.

    @property
    def cost(self) -> float:
        return self.cost_nano / NANO

    @property
    def avoidable(self) -> float:
        return min(max(0, self.net_nano), self.cost_nano) / NANO


class _Part(NamedTuple):
    name: str
    colour: int | str
    steps: dict[int, _Figures]

    def series(self, figure: str) -> Series:
        return Series(self.name, self.colour, {step: getattr(one, figure) for step, one in self.steps.items()})

    def needed_and_avoidable(self) -> list[Series]:
        needed = {step: one.cost - one.avoidable for step, one in self.steps.items()}
        return [Series("needed", "needed", needed), Series("avoidable", "avoidable", self.series("avoidable").values)]

    def hit_rates(self) -> Series:
        rates = {step: one.read / one.prompt for step, one in self.steps.items() if one.prompt > 0}
        return Series(self.name, self.colour, rates)


def over_time(
    project: Project, filters: Filters, totals: Mapping[str, Any], regressions: Sequence[Regression]
) -> Chart | None:
    if not totals["first"]:
        return None
    selection = filters.selection
    axis = _axis(project, selection, totals)
    whole = _Part("all calls", "read", _by_step(project, selection, axis))
    groups = enumerate(_groups(project, selection, filters.by))
    parts = [_Part(name, colour, _by_step(project, own, axis)) for colour, (name, own) in groups]
    if parts and (rest := _rest(whole, parts)).steps:
        parts.append(rest)
    if not totals["cost"]:
        legend = [one.series("prompt") for one in parts or [whole]]
        plots = [bar_plot("Input tokens", axis, legend, in_dollars=False)]
    elif parts:
        legend = [one.series("cost") for one in parts]
        avoidable = [one.series("avoidable") for one in parts]
        plots = [bar_plot("Cost", axis, legend), bar_plot("Avoidable cost", axis, avoidable)]
    else:
        legend = whole.needed_and_avoidable()
        plots = [bar_plot("Cost", axis, legend)]
    plots.append(hit_rate_plot(axis, [one.hit_rates() for one in parts or [whole]]))
    marks = _marks(project, selection, axis, regressions)
    return Chart(axis, plots, legend, marks, _steps(filters, axis, whole, marks))


def spend_over_time(project: Project, selection: Selection, totals: Mapping[str, Any]) -> Chart | None:
    """Only the bars, in the summary's words."""
    if not (totals["first"] and totals["cost"]):
        return None
    axis = _axis(project, selection, totals)
    needed, avoidable = _Part("", "", _by_step(project, selection, axis)).needed_and_avoidable()
    series = [needed, avoidable._replace(name="waste")]
    return Chart(axis, [bar_plot("Spend", axis, series)], series)


def _groups(project: Project, selection: Selection, by: str) -> list[tuple[str, Selection]]:
    """The dearest, each with its name and what selects it. Days are told apart by the axis."""
    if by in ("", BY_DAY):
        return []
    titles = group_titles(project, by, list(grouped(project, selection, by, COLOURS).top)).items()
    if by == BY_MODEL:
        return [(title, replace(selection, model=key)) for key, title in titles if key]
    if by == BY_APPLICATION:
        return [(title, replace(selection, application=key)) for key, title in titles]
    others = [label for label in selection.labels if label[0] != by]
    return [(title, replace(selection, labels=(*others, (by, key)))) for key, title in titles]


def _axis(project: Project, selection: Selection, totals: Mapping[str, Any]) -> TimeAxis:
    """Steps of under an hour come from the calls themselves, so those must be few, and all there."""
    first, last = totals["first"].timestamp(), totals["last"].timestamp()
    if (axis := TimeAxis(first, last)).seconds >= HOUR:
        return axis
    calls = summed_rows(project, selection).filter(HAS_TIME).aggregate(all=Sum("calls"))["all"] or 0
    timed = selected_verdicts(project, selection).filter(started__gte=axis.start).filter(IN_TIME_INDEX)
    return axis if calls <= _MOST_CALLS_READ and timed.count() >= calls else TimeAxis(first, last, shortest=HOUR)


def _by_step(project: Project, selection: Selection, axis: TimeAxis) -> dict[int, _Figures]:
    if axis.seconds < HOUR:
        timed = selected_verdicts(project, selection).filter(started__gte=axis.start).filter(IN_TIME_INDEX)
        rows = timed.values_list(Floor((F("started") - axis.start) / axis.seconds))
    else:
        hours = summed_rows(project, selection).filter(hour__gte=axis.start // HOUR)
        rows = hours.values_list((F("hour") - axis.start // HOUR) / (axis.seconds // HOUR))
    found = rows.annotate(
        all_calls=Sum("calls"),
        all_prompt=Sum(F("uncached") + F("read") + F("written")),
        all_read=Sum("read"),
        all_cost=Sum("cost_nano"),
        all_net=Sum(F("avoidable_nano") - F("hour_offset_nano")),
    )
    steps = {axis.start + int(number) * axis.seconds: _Figures(*map(int, sums)) for number, *sums in found}
    return {step: one for step, one in steps.items() if step in axis.steps}  # An import may have added later ones.


def _rest(whole: _Part, parts: Sequence[_Part]) -> _Part:
    left = dict(whole.steps)
    for part in parts:
        for step in part.steps.keys() & left.keys():
            left[step] = _Figures(*map(sub, left[step], part.steps[step]))
    return _Part("all others", COLOURS, {step: one for step, one in left.items() if one.calls > 0})


def _marks(project: Project, selection: Selection, axis: TimeAxis, regressions: Sequence[Regression]) -> list[Mark]:
    """Releases that a regression blames are named first, and then the latest."""
    marks = [
        Mark("regression", one.started.timestamp(), one.summary, end=one.ended.timestamp() if one.ended else axis.end)
        for one in regressions
    ]
    blamed = {one.labels.get(name) for one in regressions for name in ("release", "client_version")}
    found = releases(project, replace(selection, since=None, until=None))
    for one in sorted(found, key=lambda one: (one.version not in blamed, -one.hour)):
        if axis.start < (start := one.hour * HOUR) + HOUR and start < axis.end:
            title = f"{one} first ran {period(moment(start), moment(start + HOUR))}"
            marks.append(Mark("release", start, title, str(one)))
    return marks


def _steps(filters: Filters, axis: TimeAxis, whole: _Part, marks: Sequence[Mark]) -> list[Step]:
    events: defaultdict[int, list[str]] = defaultdict(list)
    for mark in marks:
        events[axis.step_of(mark.start)].append(f"Release: {mark.name}" if mark.name else "A regression began")
    selection, others = filters.selection, [one for one in filters.parameters if one[0] not in ("since", "until")]
    steps = []
    for step in axis.steps:
        start, end = moment(step), moment(step + axis.seconds)
        stretch = Selection(max(start, selection.since or start), min(end, selection.until or end)).parameters()
        figures = whole.steps.get(step)
        facts = [axis.title(step), *_facts(figures), *events[step][:_MOST_MARKS_A_STEP]] if figures else []
        (_, since), (_, until) = stretch
        steps.append(Step(since, until, query_of([*stretch, *others]) if figures else "", facts))
    return steps


def _facts(figures: _Figures) -> list[str]:
    cost, avoidable = (dollars(Decimal(f"{amount:.9f}")) for amount in (figures.cost, figures.avoidable))
    hit_rate = f", hit rate {100 * figures.read // figures.prompt}%" if figures.prompt else ""
    money = [f"{cost}, of which {avoidable} avoidable"] if figures.cost else []
    return [*money, f"{counted(figures.calls, 'call')}{hit_rate}"]
