"""Verdicts come, change and go in any order, and what is stored always equals a recount."""

from collections import Counter, defaultdict
from dataclasses import replace
from decimal import Decimal

import pytest
from django.db import connection, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import structs

from inspector.conversations.models import Conversation, ConversationSums, GroupSums, HourSums, StoredVerdict
from inspector.conversations.outcomes import extended, outcome_of
from inspector.conversations.pages.searching import ConversationFilter
from inspector.conversations.storage.findings import stored_findings
from inspector.conversations.storage.store import Store
from inspector.conversations.storage.sums import SUMS
from inspector.conversations.storage.verdicts import remove_verdicts, save_verdicts
from inspector.engine.calls.usage import Usage
from inspector.engine.reports import sums as engine_sums
from inspector.engine.reports.breakdown import Breakdown
from inspector.engine.reports.finding_keys import finding_key
from inspector.engine.reports.findings import findings
from inspector.engine.reports.selection import Selection
from inspector.engine.reports.sums import sums_of, total
from inspector.engine.validation import Problem
from inspector.engine.verdict import Verdict
from tests.conversations.logs import ingest
from tests.engine.traffic import history, turn, usage, without_body

MODELS = ["claude-opus-5-5", "claude-haiku-4-5", "ours"]
CALLS = 8
SHOWN = {
    "": lambda sums: True,
    "misses": lambda sums: sums.misses,
    "healthy": lambda sums: not (sums.misses or sums.errors),
    "refused": lambda sums: sums.errors,
    "several": lambda sums: sums.calls > 1,
}


@st.composite
def verdict_on(draw, call, ids):
    model, cause = draw(st.sampled_from(MODELS)), draw(st.sampled_from([None, "expired", "no_breakpoint"]))
    billed = Usage(3, draw(st.sampled_from([0, 900])), 2000)
    money = {
        "cost": Decimal("0.03"),
        "input_cost": Decimal("0.02"),
        "avoidable": Decimal(draw(st.integers(0, 2))) / 100,
    }
    return Verdict(
        call=call,
        conversation=draw(st.sampled_from(ids[:3])),
        started=draw(st.sampled_from([None, 1.8e9, 1.8e9 + 0.5, 1.8e9 + 4000])),
        model=model,
        follows=draw(st.booleans()),
        observed=draw(st.sampled_from([None, billed])),
        billed=billed,
        cause=cause,
        paid_again=1000 if cause else 0,
        idle=draw(st.sampled_from([None, 20.0, 700.0])),
        problems=draw(st.sampled_from([(), (Problem("error", "code", "", "No."),)])),
        **({} if model == "ours" else money | {"hour_offset": Decimal(0 if cause else "0.001")}),
    )


def totals(project):
    by_hour, by_group = (
        {name: sum(getattr(row, name) for row in rows) for name in SUMS}
        for rows in (HourSums.objects.filter(project=project), GroupSums.objects.filter(project=project, finding=""))
    )
    assert by_hour == by_group
    return by_hour


def assert_recounted(store, verdicts, titles):
    project, verdicts = store.project, sorted(verdicts, key=lambda verdict: verdict.order)
    assert store.verdicts() == verdicts
    assert [replace(one, application=None) for one in stored_findings(store)] == findings(verdicts)
    assert structs.asdict(total(map(sums_of, verdicts))) == totals(project)
    hours = Counter((v.started and v.started // 3600, v.model, finding_key(v)) for v in verdicts)
    stored = HourSums.objects.values_list("hour", "model", "finding", "calls")
    assert {(hour if hour > 0 else None, *key): calls for hour, *key, calls in stored} == hours
    assert not any(table.objects.filter(calls__lte=0).exists() for table in (ConversationSums, GroupSums))

    conversations = defaultdict(list)
    for verdict in verdicts:
        conversations[verdict.conversation].append(verdict)
    sums = {pk: total(map(sums_of, own)) for pk, own in conversations.items()}
    assert {one.pk for one in project.conversations.all()} == conversations.keys()
    for one in project.conversations.all():
        own = conversations[one.pk]
        assert (one.title, one.model, one.outcomes) == (
            titles[own[0].call],
            own[0].model,
            "".join(map(outcome_of, own)),
        )
        assert [time and time.timestamp() for time in (one.started, one.ended)] == [own[0].started, own[-1].started]
        for name in ("calls", "misses", "errors", "unpriced", "prompt", "read", "paid_again"):
            assert getattr(one, name) == getattr(sums[one.pk], name)
        priced = [verdict.net_avoidable for verdict in own if verdict.cost]
        assert one.avoidable == (sum(priced) if priced else None)
    return conversations, sums


@given(st.data())
@settings(max_examples=25, suppress_health_check=list(HealthCheck))
def test_any_order_of_arrival_replacement_and_removal_equals_a_recount(project, data):
    with transaction.atomic():
        ingest(project, [replace(without_body(n, usage(written=9)), title=f"Title {n}") for n in range(CALLS)])
        store = Store(project)
        calls = dict(store.calls(ids := store.all_ids()))
        remove_verdicts(store, ids)
        kept = {}
        for _ in range(data.draw(st.integers(1, 5))):
            chosen = data.draw(st.lists(st.sampled_from(ids), unique=True))
            if data.draw(st.integers(0, 3)):
                new = {pk: data.draw(verdict_on(pk, ids)) for pk in chosen}
                save_verdicts(store, [(verdict, calls[pk]) for pk, verdict in new.items()])
                kept |= new
            else:
                remove_verdicts(store, chosen)
                kept = {pk: verdict for pk, verdict in kept.items() if pk not in chosen}
        conversations, sums = assert_recounted(store, kept.values(), {pk: call.title for pk, call in calls.items()})

        for show, shown in SHOWN.items():
            model, finding = data.draw(st.sampled_from(["", *MODELS])), data.draw(st.sampled_from(["", "expired"]))
            expected = {
                pk: own
                for pk, own in conversations.items()
                if shown(sums[pk])
                and model in ("", *(one.model for one in own))
                and finding in ("", *(one.cause for one in own))
            }
            form = ConversationFilter({"show": show, "finding": finding}, Selection(model=model))
            assert {one.pk for one in form.conversations(project)} == expected.keys()
            assert len(form.listing(project)) == len(expected)
            whole = Breakdown.of(
                verdict for own in expected.values() for verdict in own if model in ("", verdict.model)
            )
            assert vars(Breakdown(form.sums_by_model(project))) == vars(whole)
        transaction.set_rollback(True)


@given(st.lists(st.text("mhhhhhhwwwwu", min_size=1, max_size=70), min_size=1, max_size=8))
def test_a_bar_that_grew_in_steps_equals_one_made_at_once(steps):
    bar, calls = "", 0
    for outcomes in steps:
        bar, calls = extended(bar, calls, outcomes), calls + len(outcomes)
    assert bar == extended("", 0, whole := "".join(steps))
    assert min(calls, 16) <= len(bar) <= 30
    assert ("m" in bar) == ("m" in whole)


def test_removal_takes_off_what_was_stored_whatever_the_prices_are_now(project, monkeypatch):
    ingest(project, [turn(history(n), 900 * n) for n in (1, 2)])
    store = Store(project)
    first, second = store.verdicts()
    expected = structs.asdict(sums_of(first))
    monkeypatch.setattr(engine_sums, "_list_prices", lambda facts, model: (1.0, 1.0, 1.0, 9.0))
    assert structs.asdict(sums_of(first)) != expected
    remove_verdicts(store, [second.call])
    assert expected == totals(project)


def test_another_projects_calls_are_not_removed(project):
    ingest(project, [turn(history(1))])
    other = type(project).objects.create(slug="other", name="Other")
    remove_verdicts(Store(other), Store(project).all_ids())
    assert (StoredVerdict.objects.count(), Conversation.objects.count()) == (1, 1)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It counts SQLite's steps")
def test_appending_a_miss_takes_as_many_steps_in_a_long_conversation_as_in_a_short_one(project):
    ingest(project, [without_body(700 * n, usage(written=5000 + n)) for n in range(400)])
    store = Store(project)
    judged = list(zip(store.verdicts(), (call for _, call in store.calls(store.all_ids())), strict=True))
    assert project.conversations.get().misses == 399
    remove_verdicts(store, store.all_ids())

    def steps(batch):
        taken = []
        connection.connection.set_progress_handler(lambda: taken.append(1), 10)
        save_verdicts(store, batch)
        connection.connection.set_progress_handler(None, 0)
        return len(taken)

    _, early, _, late = map(steps, (judged[:3], judged[3:4], judged[4:-1], judged[-1:]))
    assert late < 1.1 * early
