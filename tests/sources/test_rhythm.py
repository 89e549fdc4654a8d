"""Seeded traffic of several kinds, looked at again and again while it is well and after it stops."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from inspector.sources.rhythm import KEPT_SLOTS, SLOT, is_silent, slot_of

MONDAY = datetime(2026, 11, 2, tzinfo=UTC)


def office(offset, days=range(5), chance=0.8):
    def chance_at(time):
        local = time + timedelta(hours=offset)
        return chance * (local.weekday() in days and 9 <= local.hour < 18)

    return chance_at


# The chance of a call in a slot, and the hours within which a stop on a Wednesday at 01:00 UTC must show.
KINDS = {
    "round the clock": (lambda time: 1, 1),
    "London office": (office(0), 12),
    "San Francisco office": (office(-8), 20),
    "Sydney office": (office(11), 4),
    "Sunday to Thursday": (office(3, days=(6, 0, 1, 2, 3)), 9),
    "summer time ends": (lambda time: office(1 if time < MONDAY + timedelta(days=13) else 0)(time), 13),
    "quiet nights": (lambda time: office(0)(time) or 0.02, 18),
    "nightly job": (lambda time: (time.hour, time.minute) == (3, 0), 3 * 24),
    "a few calls a day": (lambda time: 0.03, 5 * 24),
}


def traffic(kind, until, seed=0, since=MONDAY):
    chance, dice = KINDS[kind][0], random.Random(seed)
    times = (since + SLOT * number for number in range((until - since) // SLOT))
    return [slot_of(time) for time in times if dice.random() < chance(time)]


def false_alarms(kind, seed, weeks):
    """The times at which a healthy source is called silent, looking at the end of each pause of half an hour."""
    slots = traffic(kind, MONDAY + timedelta(weeks=weeks), seed, MONDAY + timedelta(days=seed % 7))
    ends = [(index, slot) for index, slot in enumerate(slots[1:], 1) if slot - slots[index - 1] > 3]
    looks = ((index, datetime.fromtimestamp(slot * SLOT.total_seconds(), UTC)) for index, slot in ends)
    return [now for index, now in looks if is_silent([s for s in slots[:index] if s > slots[index] - KEPT_SLOTS], now)]


@pytest.mark.parametrize("kind", KINDS)
def test_nights_weekends_and_chance_are_no_silence_from_the_first_day_on(kind):
    assert false_alarms(kind, seed=0, weeks=3) + false_alarms(kind, seed=3, weeks=2) == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_source_that_stops_is_silent_soon_and_stays_so(kind):
    stop = MONDAY + timedelta(weeks=3, days=2, hours=1)
    slots = traffic(kind, stop)
    assert not is_silent(slots, stop)
    assert is_silent(slots, stop + timedelta(hours=KINDS[kind][1]))
    assert is_silent(slots, stop + timedelta(days=400))


@pytest.mark.parametrize("days", [2, 5])
def test_a_source_needs_no_whole_week_to_be_missed(days):
    stop = MONDAY + timedelta(days=days)
    assert is_silent(traffic("round the clock", stop), stop + timedelta(hours=3))


def test_a_script_that_ran_once_is_not_missed():
    assert not is_silent(traffic("round the clock", MONDAY + timedelta(hours=2)), MONDAY + timedelta(days=9))
