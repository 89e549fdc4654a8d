import json
from datetime import UTC, datetime, timedelta, timezone

import pytest

from inspector.engine.cache.context import Slot
from inspector.engine.calls.block import Block
from inspector.engine.layouts.present import readings

NOW = datetime(2026, 3, 4, 15, 4, 37, tzinfo=UTC)
ZONES = [timezone(timedelta(hours=hours)) for hours in (0, -8, 5.75, 13)]


def kinds(text, now=NOW):
    slot = Slot("system", 0, 0, Block(json.dumps(text).encode()))
    return {reading.kind for reading in readings(slot, now.timestamp() + 0.4)}


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%f%z",
        "Built %Y-%m-%d %H:%M.",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y, %I:%M:%S %p",
        "Stand: %d.%m.%Y, %H.%M Uhr",
        "le %d/%m/%Y à %Hh%M",
        "%A, %B %d, %Y at %I:%M %p",
        "%I:%M%p on %d %b %Y",
        "%a, %d %b %Y %H:%M:%S %z",
        "%c",
        "run-%Y%m%dT%H%M%SZ",
        "Be brief. It is %I:%M %p.",
        "The time is %H:%M",
        "Date: %Y-%m-%d\nTime: %H:%M",
        "<current_time>\n%H:%M:%S\n</current_time>",
        "The current time in New York is %I:%M %p",
        "It's %I %p.",
    ],
)
def test_the_present_is_found_in_any_zone_at_any_minute(spelling):
    for now in (NOW, NOW.replace(minute=0, second=0), NOW.replace(month=12, day=31, hour=23, minute=59)):
        assert all("time" in kinds(now.astimezone(zone).strftime(spelling), now) for zone in ZONES)


@pytest.mark.parametrize(
    "text",
    [
        f"ts={NOW.timestamp():.0f}",
        f"ts={NOW.timestamp() * 1000:.0f}",
        f"{NOW.timestamp() + 0.25}",
        "Greet them. 3:04 PM",
        "Started 2026-03-04 14:41:09",
        "Current time: 2001-01-01 00:00",
        "Use ISO times, e.g. 2026-03-04T15:04:37Z",
    ],
)
def test_other_signs_of_a_clock(text):
    assert kinds(text) == {"time"}


@pytest.mark.parametrize("text", ["2026-03-04", "4 March 2026", "03/04/2026", "Today is March 4th", "5. März 2026"])
def test_a_date_alone_is_no_time(text):
    assert kinds(text) == {"date"}


@pytest.mark.parametrize(
    "text",
    [
        "We are open 9:00 AM to 5:30 PM, and today 09:00-17:00. Closing time: 17:00. When it is 5 PM, say so.",
        "For example: Current time: 2024-01-15 09:31:07",
        "<example>\nCurrent time: 2024-01-15 09:31:07\n</example>",
        "The policy took effect on 2024-01-15T09:31:07Z (1705311067). Write times like 3:04 PM.",
        "The current time is given in the form 2024-01-15 09:31. Call 1800555019. Version 1.2.26, 99/99/2026.",
        "We close on March 4 each year.",
    ],
)
def test_a_constant_is_not_the_present_at_any_minute_of_the_day(text):
    assert not any(kinds(text, NOW + timedelta(minutes=minutes)) for minutes in range(0, 1440, 7))
    assert not any(kinds(text, NOW.replace(hour=hour, minute=0, second=1)) for hour in range(24))


def test_a_deadline_later_today_is_no_clock():
    assert "time" not in kinds("The offer ends 2026-03-04 23:59.")


@pytest.mark.parametrize("text", ["Today is 2026-03-04T00:00:00", "Current date: 2026-03-04 00:00:00+00:00"])
def test_a_date_printed_with_midnight_is_a_time_only_at_midnight(text):
    assert (kinds(text), kinds(text, NOW.replace(hour=0, minute=0, second=0))) == ({"date"}, {"time"})
    assert kinds("Current time: 2026-03-04 00:00:00") == {"time"}
