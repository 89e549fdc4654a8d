"""Stored labels, and the sums of any selection, always equal a recount."""

import random
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from django.db.models import Sum

from inspector.conversations.models import CallLabel, HourSums, LabelName, LabelSums, SetLabel
from inspector.conversations.storage import labels
from inspector.conversations.storage.applications import stored_applications
from inspector.conversations.storage.deleting import delete_calls
from inspector.conversations.storage.groups import FIGURES, grouped
from inspector.conversations.storage.selected import conversation_rows, selected_verdicts, summed_rows
from inspector.conversations.storage.store import Store
from inspector.conversations.storage.sums import summed_by
from inspector.engine.applications.names import applications, id_of
from inspector.engine.reports.selection import EVERYTHING, Selection
from inspector.engine.reports.sums import sums_of, total
from tests.conversations.logs import ingest
from tests.engine.traffic import history, turn, usage, without_body

START = datetime(2026, 12, 1, 22, tzinfo=UTC)
MODELS = ["claude-opus-5-5", "claude-haiku-4-5-20251001"]


def call(number, seconds, model=MODELS[0], **labels):
    made = without_body(0, usage(written=5000 + number))
    started = None if seconds is None else START + timedelta(seconds=seconds)
    response = made.response | {"id": f"msg_{number}", "model": model}
    return replace(made, started=started, response=response, labels=labels, session_id=f"s{number % 40}")


def traffic(rng, numbers):
    choices = {"app": ["shop", "mail"], "release": ["1", "2"], "customer": ["ash", "elm", "fir"], "tenant": range(90)}
    return [
        call(
            number,
            None if number % 50 == 7 else rng.randrange(0, 5 * 3600, 60),
            rng.choice(MODELS),
            **{name: str(rng.choice(values)) for name, values in choices.items() if rng.random() < 0.85},
        )
        for number in numbers
    ]


def any_selection(rng, judged):
    since, until = sorted(rng.sample(range(-1800, 6 * 3600, 1200), 2))
    pairs = [("release", "1"), ("release", ""), ("customer", "elm"), ("customer", "fir"), ("customer", "")]
    pairs += [("tenant", rng.choice(judged)[1].get("tenant", "")), ("app", ""), ("unknown", "x")]
    return Selection(
        rng.choice([None, START + timedelta(seconds=since)]),
        rng.choice([None, START + timedelta(seconds=until)]),
        rng.choice(["", "", "shop", id_of(rng.choice(judged)[0].application)]),
        rng.choice(["", "", *MODELS]),
        tuple(rng.sample(pairs, rng.choice([0, 0, 1, 2]))),
    )


def recount(chosen, key):
    parts = defaultdict(list)
    for verdict, own in chosen:
        parts[key(verdict, own)].append(sums_of(verdict))
    return {value: total(own) for value, own in parts.items()}


def figures(sums):
    return [getattr(sums, name) for name in FIGURES]


KEYS = {
    "application": lambda verdict, own: id_of(verdict.application),
    "model": lambda verdict, own: verdict.model,
    "day": lambda verdict, own: f"{datetime.fromtimestamp(verdict.started, UTC):%F}" if verdict.started else "",
    **{name: lambda verdict, own, name=name: own.get(name, "") for name in ("release", "customer", "tenant")},
}


def test_any_selection_and_grouping_equals_a_recount_after_arrivals_and_deletions(project):
    rng = random.Random(1)
    ingest(project, traffic(rng, range(20)), "first.jsonl")
    assert "tenant" in labels.names_in_sets(project)
    ingest(project, traffic(rng, range(20, 300)), "second.jsonl")
    assert labels.names_in_sets(project) == {"app", "release"}
    delete_calls(project, rng.sample(Store(project).all_ids(), 30))

    store = Store(project)
    calls = dict(store.calls(store.all_ids()))
    judged = [(verdict, calls[verdict.call].all_labels) for verdict in store.verdicts()]
    assert labels.labels_of_calls(calls) == {verdict.call: own for verdict, own in judged}
    selections = [EVERYTHING] * len(KEYS) + [any_selection(rng, judged) for _ in range(90)]
    for number, selection in enumerate(selections):
        chosen = [one for one in judged if selection.selects(*one)]
        assert {row.pk for row in selected_verdicts(project, selection)} == {verdict.call for verdict, _ in chosen}
        assert summed_by("model", summed_rows(project, selection)) == recount(chosen, KEYS["model"]), selection
        by_conversation = summed_by("conversation", conversation_rows(project, selection))
        assert by_conversation == recount(chosen, lambda verdict, own: verdict.conversation)

        by = list(KEYS)[number % len(KEYS)]
        expected, found = recount(chosen, KEYS[by]), grouped(project, selection, by, 3)
        assert all(figures(sums) == figures(expected[key]) for key, sums in found.top.items())
        others = [sums for key, sums in expected.items() if key not in found.top]
        assert (len(found.top), found.more) == (min(3, len(expected)), len(others))
        assert figures(found.rest) == figures(total(others))
        assert by == "day" or all(one.cost_nano <= top.cost_nano for one in others for top in found.top.values())


@pytest.mark.parametrize(
    "labels_of",
    [
        lambda n: {"trace": str(n), "release": "1"},
        lambda n: {"release": str(n)},
        lambda n: {f"name {n}": "yes", "release": "1"},
        lambda n: {f"flag {bit}": str(n >> bit & 1) for bit in range(8)},
    ],
)
def test_no_label_gives_the_hourly_sums_a_row_for_each_call(project, labels_of):
    ingest(project, [call(n, n, **labels_of(n)) for n in range(200)])
    assert HourSums.objects.values("labels").distinct().count() <= labels.MOST_SETS_A_DAY
    assert HourSums.objects.aggregate(all=Sum("calls"))["all"] == 200
    assert LabelName.objects.count() <= labels.MOST_NAMES_IN_SETS + 1
    ids = Store(project).all_ids()
    assert labels.labels_of_calls(ids) == {pk: labels_of(n) for n, pk in enumerate(ids)}
    assert [row.pk for row in selected_verdicts(project, Selection(labels=tuple(labels_of(150).items())))] == [ids[150]]


def test_a_release_a_day_stays_in_the_hourly_sums(project):
    ingest(project, [call(n, n * 86_400, release=str(n)) for n in range(100)])
    assert summed_rows(project, Selection(labels=(("release", "70"),))).model is HourSums


def test_labels_go_with_their_last_call(project):
    ingest(project, [call(1, 0, release="1", customer="ash"), call(2, 9, release="2", customer="elm")])
    first, second = Store(project).all_ids()
    delete_calls(project, [first])
    assert [str(one) for table in (SetLabel, LabelSums) for one in table.objects.all()] == ["release=2", "customer=elm"]
    delete_calls(project, [second])
    assert not any(table.objects.exists() for table in (SetLabel, LabelSums, CallLabel))


def test_projects_share_no_labels(project):
    other = type(project).objects.create(slug="other", name="Other")
    for one in (project, other):
        ingest(one, [call(1, 0, release="1", customer="ash")])
    other.delete()
    for by, value in (("release", "1"), ("customer", "ash")):
        assert grouped(project, EVERYTHING, by, 5).top[value].calls == 1
    assert [table.objects.count() for table in (SetLabel, LabelSums, CallLabel, LabelName)] == [1, 1, 1, 1]


def test_applications_are_named_as_the_engine_names_them(project):
    ingest(project, [turn(history(1)), replace(turn(history(2), 9000), labels={"app": "shop"})])
    store = Store(project)
    expected = applications(store.verdicts(), store)
    assert stored_applications(store, expected) == expected

    store.verdict_rows().delete()
    assert {key: one.name for key, one in stored_applications(store, expected).items()} == {
        key: one.public_name for key, one in expected.items()
    }
