from decimal import Decimal

import pytest

from inspector.engine.reports.finding_keys import expiry_key
from inspector.engine.reports.stopped import History, Stop

CENT = 10**7
APPLICATION, FAULT = 7, "system_changed"


def stop_of(misses, healthy, *, end=None, key=FAULT, offset=0, other_cause=""):
    """By the hour. Each miss costs a cent."""
    end = max([*misses, *healthy]) if end is None else end
    history = History(0, end * 3600)
    for hour, calls in misses.items():
        history.add_calls(APPLICATION, key, hour, calls)
        history.add_cost(APPLICATION, key, hour, calls * CENT, 0)
    for hour, calls in healthy.items():
        history.add_calls(APPLICATION, other_cause, hour, calls)
        history.add_cost(APPLICATION, "", hour, 0, offset)
    history.add_calls(APPLICATION + 1, "", end, 1000)
    return history.stop(key)


def hourly(calls, *hours):
    return dict.fromkeys(range(*hours), calls)


def test_a_fix_saves_the_cost_per_call_while_it_lasted_for_each_call_since():
    stop = stop_of(hourly(5, 24, 48), hourly(10, 24) | hourly(5, 24, 48) | hourly(10, 48, 72), end=72)
    assert stop == Stop(240, is_fixed=True, saved=Decimal("1.2"), monthly_saving=Decimal("0.005") * 240 * 30)


def test_an_application_that_went_quiet_has_saved_nothing():
    assert stop_of(hourly(10, 48), {}, end=24 * 10) == Stop(0)


def test_a_short_log_beside_later_ones_has_not_gone_quiet():
    assert stop_of(hourly(10, 3), {}, end=24 * 10) is None


def test_a_fault_that_another_cause_hides_is_not_fixed():
    assert stop_of(hourly(10, 24), hourly(10, 24, 48)).is_fixed
    assert stop_of(hourly(10, 24), hourly(10, 24, 48), other_cause="tools_changed") is None


def test_a_weekend_without_calls_is_no_end():
    assert stop_of(hourly(10, 48), {}, end=24 * 4) is None


def test_a_fault_of_every_night_has_not_stopped_by_the_evening():
    assert stop_of(hourly(50, 0, 24 * 20, 24), hourly(100, 24 * 20)) is None


def test_a_rare_fault_has_not_stopped_between_two_of_its_misses():
    assert stop_of(hourly(1, 0, 24 * 100, 24 * 10), hourly(100, 24 * 99)) is None


def test_one_miss_long_ago_is_over_and_is_no_saving():
    assert stop_of({0: 1}, hourly(10, 1, 48)) is None
    assert stop_of({0: 1}, hourly(10, 1, 101)) == Stop(1000)


def test_a_fault_that_came_back_is_judged_by_its_latest_bout():
    again = hourly(10, 24) | hourly(10, 24 * 30, 24 * 31)
    assert stop_of(again, hourly(10, 24, 24 * 30)) is None
    assert stop_of(again, hourly(10, 24, 24 * 30) | hourly(10, 24 * 31, 24 * 32)).saved == Decimal("2.4")


@pytest.mark.parametrize(("offset", "saved"), [(2 * CENT, "0.72"), (9 * CENT, "0")])
def test_expiries_save_only_what_a_longer_ttl_leaves(offset, saved):
    healthy = hourly(5, 24) | hourly(10, 24, 48)
    assert stop_of(hourly(5, 24), healthy, key=expiry_key(APPLICATION), offset=offset).saved == Decimal(saved)


def test_a_log_of_hours_shows_no_fix_and_a_longer_one_shows_it_within_the_hour():
    assert stop_of({0: 20}, {1: 30}) is None
    assert stop_of({24: 20}, {0: 9, 25: 30}).saved == Decimal("0.3")
