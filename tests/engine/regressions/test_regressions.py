from itertools import groupby

import pytest

from inspector.engine.regressions.find import regressions_in
from tests.engine.regressions.logs import HOUR, START, Log, hours_in

FAULT = "system_changed"


def a_good_week(**how):
    return Log().days(0, 7, **how)


def test_a_release_that_breaks_the_cache_has_a_start_a_price_and_its_labels():
    [found] = a_good_week(release="1.3").days(7, 9, FAULT, release="1.4").regressions()
    assert hours_in(found.started) == pytest.approx(7 * 24 + 8 + 40 / 3600)
    assert (found.ended, found.calls, float(found.avoidable)) == (None, 120, 1.2)
    assert found.labels == {"app": "shop", "release": "1.4"}
    assert found.summary == (
        "shop 1.4 has had a system prompt that keeps changing since 8 Dec 08:00 UTC, at shop/chat.py:88. $26 a month."
    )


def test_a_few_hours_are_priced_by_the_usual_number_of_calls():
    [found] = a_good_week().days(7, 8, FAULT, hours=range(8, 12)).regressions()
    assert float(found.monthly) == pytest.approx(30 * 20 * 3 * 0.01)


def test_it_ends_with_the_last_call_of_its_release_though_that_one_had_nothing_to_miss():
    log = a_good_week(release="1").days(7, 9, FAULT, release="2").chat(9 * 24 + 3, turns=1, release="2")
    [found] = log.days(9, 10, release="3").regressions()
    assert hours_in(found.ended) == 9 * 24 + 3


def test_silence_does_not_end_it():
    [found] = a_good_week().days(7, 8, FAULT).days(8, 11, app="other").regressions()
    assert found.ended is None


def test_a_fault_that_returns_is_a_second_regression():
    again, first = a_good_week().days(7, 8, FAULT).days(8, 11).days(11, 12, FAULT).regressions()
    assert [int(hours_in(at) // 24) for at in (first.started, first.ended, again.started)] == [7, 7, 11]
    assert again.ended is None


def test_a_fault_that_grows_is_priced_by_what_it_adds():
    log = a_good_week(an_hour=9).days(0, 7, FAULT, an_hour=1).days(7, 9, FAULT, an_hour=5).days(7, 9, an_hour=5)
    [found] = log.regressions()
    assert "more often" in found.summary
    assert float(found.avoidable) == pytest.approx(2 * 10 * 4 * 3 * 0.01)


def test_one_fault_is_one_regression_through_several_causes_and_a_rewritten_prompt():
    log = a_good_week().days(7, 9, FAULT, prompt=2).days(7, 9, "tools_changed", an_hour=1, prompt=3)
    [found] = log.regressions()
    assert (found.cause, found.calls) == (FAULT, 180)


def test_a_later_fault_is_a_regression_of_its_own():
    log = a_good_week().days(7, 12, FAULT).days(7, 10).days(10, 12, "model_changed")
    assert [found.cause for found in log.regressions()] == ["model_changed", FAULT]


def test_a_customer_is_named_if_the_others_are_spared_and_their_health_does_not_end_it():
    log = Log().days(0, 12, customer="birch").days(0, 7, customer="cedar").days(7, 8, FAULT, customer="cedar")
    [found] = log.regressions()
    assert (found.labels, found.ended) == ({"app": "shop", "customer": "cedar"}, None)
    assert log.days(11, 12, customer="cedar").regressions()[0].ended


def test_a_customer_who_is_merely_frequent_is_not_named():
    log = a_good_week(customer="birch").days(7, 8, FAULT, customer="cedar")
    assert log.chat(7 * 24 + 9.5, FAULT, customer="birch").regressions()[0].labels == {"app": "shop"}


def test_a_shorter_ttl_shows_among_the_calls_that_follow_a_gap():
    [found] = a_good_week(an_hour=1, gap=600).days(7, 8, "expired", gap=600).regressions()
    assert "cache entries that expire sooner" in found.summary


def harmless_release():
    log = Log().days(0, 9)
    for place in range(60):
        log.chat(7 * 24 + 9.6 + place / 100, FAULT, missing=[2])
    return log


def rolling_restart():
    log = Log().days(0, 9)
    for place in range(30):
        log.chat(7 * 24 + 9 + place / 200, FAULT)
    return log


def shifting_mix(**who):
    log = Log().days(0, 10, an_hour=6).days(0, 7, FAULT, an_hour=1, **who)
    return log.days(7, 10, FAULT, an_hour=8, **who)


QUIET = {
    "a fault from the start, with growth": lambda: Log().days(0, 7, FAULT).days(7, 9, FAULT, an_hour=9),
    "a new application with a fault": lambda: Log().days(0, 9).days(7, 9, FAULT, app="new"),
    "one long conversation": lambda: Log().days(0, 9).chat(7 * 24 + 9, FAULT, turns=400),
    "a harmless release": harmless_release,
    "a rolling restart": rolling_restart,
    "a nightly job that always missed": lambda: Log().days(0, 9).days(0, 9, FAULT, an_hour=30, hours=[2]),
    "more calls of a customer who always missed": lambda: shifting_mix(customer="cedar"),
    "more calls of a prompt that always missed": lambda: shifting_mix(prompt=2),
    "quiet days with more expiries": lambda: (
        a_good_week(an_hour=6).days(0, 10, "expired", an_hour=1, turns=1, missing=[0]).days(7, 10, an_hour=1)
    ),
}


@pytest.mark.parametrize("name", QUIET)
def test_nothing_is_raised_by(name):
    assert QUIET[name]().regressions() == []


def test_call_by_call_it_begins_once_and_ends_once():
    log = Log().days(0, 4, release="1").days(4, 5, FAULT, release="2").days(4, 5, release="1").days(5, 6, release="3")
    states = (
        [found.ended is None for found in regressions_in(traffic)]
        for verdict, traffic in log.arriving()
        if verdict.started >= START + 4 * 24 * HOUR
    )
    assert [state for state, _ in groupby(states)] == [[], [True], [False]]


def test_without_bodies_a_fault_that_only_shows_under_another_name_is_no_regression():
    assert Log().days(0, 7, "prefix_lost").days(7, 9, "history_lost").regressions() == []
