from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.conversations.charts.chart import Chart, Mark
from inspector.conversations.charts.plots import Series, bar_plot, hit_rate_plot
from inspector.conversations.charts.time_axis import DAY, HOUR, TimeAxis

START = int(datetime(2026, 12, 9, tzinfo=UTC).timestamp())
LAST_DAY = int(datetime(9999, 12, 31, 23, tzinfo=UTC).timestamp())


@pytest.mark.parametrize(
    ("seconds", "step", "labels"),
    [
        (HOUR - 1, "5 minutes", ["9 Dec", "00:15", "00:30", "00:45"]),
        (DAY - 1, "hour", ["9 Dec", "06:00", "12:00", "18:00"]),
        (3 * DAY - 1, "3 hours", ["9 Dec", "10 Dec", "11 Dec"]),
        (14 * DAY, "day", ["9 Dec", "12 Dec", "15 Dec", "18 Dec", "21 Dec"]),
        (400 * DAY, "week", ["Dec 2026", "Mar 2027", "May 2027", "Aug 2027", "Nov 2027"]),
    ],
)
def test_ticks_are_at_round_times(seconds, step, labels):
    axis = TimeAxis(START, START + seconds)
    assert (axis.step_name, [tick.label for tick in axis.ticks(5)]) == (step, labels)
    assert "UTC" in str(axis)


@given(st.integers(0, LAST_DAY), st.floats(0, 12), st.sampled_from([0, HOUR, DAY]))
def test_any_stretch_fits_on_an_axis(first, power, shortest):
    last = min(LAST_DAY, first + (10**power - 1))
    axis = TimeAxis(first, last, shortest)
    assert axis.start <= first <= last < axis.end
    assert len(axis.steps) <= 100
    assert axis.seconds >= shortest
    assert 1 <= len(axis.ticks(5)) <= 5
    assert str(axis)
    assert axis.title(axis.steps[-1])


@pytest.mark.parametrize(
    ("highest", "labels"), [(0.0007, ["$0.0000", "$0.0008"]), (1.7, ["$0.00", "$2.00"]), (4100, ["$0", "$6,000"])]
)
def test_amounts_are_on_a_scale_from_zero(highest, labels):
    plot = bar_plot("Cost", TimeAxis(START, START), [Series("a", 0, {START: highest})])
    assert [plot.ticks[0].label, plot.ticks[-1].label] == labels


def test_a_line_does_not_cross_a_step_without_calls():
    rates = {START: 0.5, START + HOUR: 1, START + 3 * HOUR: 0}
    (line,) = hit_rate_plot(TimeAxis(START, START + DAY), [Series("a", 0, rates)]).lines
    assert [(one.y, other.y) for one, other in line.segments] == [("50.00%", "0.00%")]


def test_crowded_marks_keep_their_lines_and_the_first_keeps_its_name():
    marks = [Mark("release", START + HOUR * hour, "", f"shop 1.{hour}") for hour in (24, 25, 26, 300)]
    chart = Chart(TimeAxis(START, START + 14 * DAY), [], [], marks)
    assert [name.text for name in chart.layouts[0].names] == ["shop 1.24", "shop 1.300"]
    assert len(chart.placed_marks) >= 3
