"""The usage page's chart."""

from collections import defaultdict
from collections.abc import Sequence

from inspector.conversations.charts.chart import Chart, Mark
from inspector.conversations.charts.plots import COLOURS, Series, bar_plot, hit_rate_plot
from inspector.conversations.charts.time_axis import DAY, HOUR, TimeAxis
from inspector.engine.usage_reports.buckets import Spend
from inspector.engine.usage_reports.drops import Drop
from inspector.engine.usage_reports.summary import over_time


def usage_chart(spends: Sequence[Spend], dimension: str, names: Sequence[str], drops: Sequence[Drop]) -> Chart:
    """`names` are the dimension's values, the dearest first. Without any prices, the bars show input tokens."""
    first, last = min(one.start for one in spends), max(one.start + one.seconds for one in spends) - 1
    axis = TimeAxis(first, last, shortest=HOUR if all(one.seconds <= HOUR for one in spends) else DAY)
    colours = {name: colour for colour, name in enumerate(names[:COLOURS])}
    grouped: dict[int, list[Spend]] = defaultdict(list)
    for spend in spends:
        grouped[colours.get(getattr(spend.row, dimension), COLOURS)].append(spend)
    in_dollars = any(spend.cost for spend in spends)
    amounts, rates = [], []
    for colour, name in enumerate([*colours, f"{len(names) - COLOURS:,} more"][: len(grouped)]):
        totals = over_time(grouped[colour], axis.seconds, axis.start).items()
        sizes = {step: float(total.cost or 0) if in_dollars else total.prompt for step, total in totals}
        amounts.append(Series(name, colour, sizes))
        rates.append(Series(name, colour, {step: total.read / total.prompt for step, total in totals if total.prompt}))
    bars = bar_plot("Cost" if in_dollars else "Input tokens", axis, amounts, in_dollars=in_dollars)
    marks = [Mark("regression", drop.start, drop.summary) for drop in drops]
    return Chart(axis, [bars, hit_rate_plot(axis, rates)], amounts, marks)
