from datetime import UTC, datetime

import pytest

from inspector.engine.applications.names import id_of
from inspector.engine.reports.affected import affected, in_words
from inspector.engine.reports.selection import EVERYTHING, Selection, SelectionError, parse_by
from inspector.engine.verdict import Verdict

NOW = datetime(2026, 12, 15, 8, 30, 5, 77, tzinfo=UTC)


def december(*parts):
    return datetime(2026, 12, *parts, tzinfo=UTC)


def parse(**texts):
    return Selection.parse(**texts, now=NOW)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2026-12-09", december(9)),
        ("2026-12-09T14:04", december(9, 14, 4)),
        ("2026-12-09 14:04:31 UTC", december(9, 14, 4, 31)),
        ("2026-12-09T14:04+01:00", december(9, 13, 4)),
        ("2026-12-09T14:04 01:00", december(9, 13, 4)),
        ("7d", december(8, 8, 30, 5)),
        ("90m", december(15, 7, 0, 5)),
    ],
)
def test_spellings_of_a_time(text, moment):
    assert parse(since=text).since == moment


def test_a_date_includes_its_day_and_a_time_ends_before_itself():
    day = parse(since="2026-12-09", until="2026-12-09")
    times = [december(8, 23, 59), december(9), december(9, 23, 59), december(10)]
    assert [day.covers(one.timestamp()) for one in times] == [False, True, True, False]
    assert not parse(until="2026-12-09T00:00Z").covers(december(9).timestamp())
    assert (day.covers(None), EVERYTHING.covers(None)) == (False, True)
    assert str(day) == "from 9 Dec 2026 UTC, through 9 Dec 2026 UTC"


@pytest.mark.parametrize(
    ("texts", "field"),
    [
        ({"since": "yesterday"}, "since"),
        ({"since": "999999w"}, "since"),
        ({"until": "9999-12-31"}, "until"),
        ({"until": "0001-01-01T00:00+05:00"}, "until"),
        ({"since": "2026-12-09", "until": "2026-12-08"}, "until"),
        ({"where": ["release"]}, "where"),
        ({"where": ["=1"]}, "where"),
        ({"where": [f"a={n}" for n in range(51)]}, "where"),
        ({"application": "x" * 301}, "application"),
        ({"model": "a", "where": ["model=b"]}, "model"),
    ],
)
def test_a_refusal_names_its_field(texts, field):
    with pytest.raises(SelectionError) as refusal:
        parse(**texts)
    assert refusal.value.field == field


def test_application_and_model_are_keys_too_and_any_spelling_of_a_model_will_do():
    expected = Selection(application="shop", model="claude-sonnet-4-6")
    assert parse(where=["application=shop", "model=us.anthropic.claude-sonnet-4-6"]) == expected
    assert parse(where=["app=shop", ""], model="claude-sonnet-4-6") == expected
    assert not parse(since=" ", where=[""]).narrows


@pytest.mark.parametrize(
    "texts",
    [
        {"since": "7d", "until": "2026-12-20"},
        {"since": "2026-12-09T14:04:00.5", "until": "2026-12-10T00:00Z", "model": "home-made"},
        {"where": ["app=a", "app=b", "note=x=y & z", "customer="]},
        {"application": "a", "where": ["app=b"]},
    ],
)
def test_parameters_read_back(texts):
    selection = parse(**texts)
    pairs = selection.parameters()
    assert parse(**dict(pairs) | {"where": [text for name, text in pairs if name == "where"]}) == selection


def test_names_must_all_match_and_any_of_a_names_values():
    verdict, labels = Verdict(0, 0, app="shop", prompt=5, model="m"), {"app": "shop", "release": "2"}

    def selects(*where):
        return parse(where=where).selects(verdict, labels)

    assert selects("release=1", "release=2", "app=shop", "model=m", "customer=")
    assert selects(f"app={id_of(verdict.application)}")
    assert selects("app=shop", "app=other")
    assert not any([selects("release=2", "customer=oak"), selects("release="), selects("app="), selects("model=n")])


def test_grouping_takes_a_name_only():
    assert parse_by(" release ") == "release"
    with pytest.raises(SelectionError):
        parse_by("release=1")


def test_the_affected_are_the_commonest_values_of_each_label():
    sets = [({"app": "shop", "customer": f"c{n}", "release": "2"}, n) for n in range(1, 6)]
    assert in_words(affected(sets)) == "release 2 (15); customer c5 (5), c4 (4), c3 (3) and 2 more"
