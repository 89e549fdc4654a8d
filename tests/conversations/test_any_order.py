"""The stored analysis equals `analyze` whatever order calls come and go in, at a cost in step with what they touch."""

import json
import random
from collections import Counter
from dataclasses import replace
from itertools import islice

import pytest
from msgspec import structs

from benchmarks.workload import Workload
from inspector.conversations.ingest import analysing, intake, runs
from inspector.conversations.models import CallKeys, StateKey, StoredBlock
from inspector.conversations.storage import dependents, records
from inspector.conversations.storage.deleting import delete_calls, expire_calls
from inspector.conversations.storage.findings import stored_findings
from inspector.conversations.storage.store import Store
from inspector.engine import replay
from inspector.engine.catalog import catalog
from inspector.engine.jsondata import loads
from tests.conversations.logs import as_log, ingest, stored_calls, stored_text
from tests.conversations.test_storage import assert_analysed_like
from tests.engine.agents import agent_calls
from tests.engine.applications.traffic import mixed_calls, with_side_calls
from tests.engine.bodies import MODEL
from tests.engine.causes import waste
from tests.engine.misses import sessionless
from tests.engine.traffic import history, turn, usage
from tests.formats.transcripts import NOTIFICATION, command, said, session

pytestmark = pytest.mark.slow

SHOWN_LATER = {
    "prefix_lost": lambda: sessionless.calls(
        [*sessionless.cold(range(3000, 5100, 300)), (3000, 200), *sessionless.cold(range(6000, 12_000, 300))]
    ),
    "caches_split": lambda: waste.served(waste.chat(14), "ABCABCABACBBCA"),
    "repeated_after_change": lambda: waste.graded(lambda n: [f"{waste.essay(n)}\n\n{waste.DOCUMENTS[n % 3]}"], 20),
    "unread_write": lambda: [*waste.one_offs(18), *waste.chat(2, at=400), *waste.one_offs(4, at=500)],
}


@pytest.fixture
def no_neighbours(monkeypatch):
    """Calls are otherwise judged again for being near, which would hide one that the clues fail to find."""
    monkeypatch.setattr(dependents, "_NEAR", 1)
    monkeypatch.setattr(analysing, "_WIDEST_GAP", 1)
    monkeypatch.setattr(runs.Runs, "least", lambda self, start: 1)


@pytest.fixture
def judged(monkeypatch):
    """The ids of the calls that were judged, as often as they were."""
    ids, step = [], replay.Replay._step
    monkeypatch.setattr(
        replay.Replay, "_step", lambda self, pk, *more, **named: ids.append(pk) or step(self, pk, *more, **named)
    )
    return ids


def assert_blocks_are_counted(project):
    read = [records.read_record(data) for data in project.calls.values_list("record", flat=True)]
    pages = Counter(pk for record in read for pk in record.get("pages", ()))
    parts = [part for record in read for part in records.stored_parts(record)]
    parts += [
        part for page in StoredBlock.objects.filter(pk__in=pages) for part in loads(records.decompress(page.data))
    ]
    assert dict(StoredBlock.objects.values_list("pk", "uses")) == pages + Counter(records.blocks_in(parts))


def come_and_go(project, seed, calls=None):
    pick, calls = random.Random(seed), calls or agent_calls(seed, 30)
    late = pick.sample(calls, 4)
    ingest(project, [call for call in calls if call not in late])
    for call in late:
        ingest(project, [call])
    assert_analysed_like(project, calls)
    ids = dict(zip(Store(project).all_ids(), calls, strict=True))
    for doomed in (pick.sample(sorted(ids), 1), pick.sample(sorted(ids), 3)):
        delete_calls(project, doomed)
        ids = {pk: call for pk, call in ids.items() if pk not in doomed}
        assert_analysed_like(project, list(ids.values()))
    assert_blocks_are_counted(project)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 150])
def test_late_and_deleted_calls_reach_every_call_that_they_concern(project, no_neighbours, seed):
    come_and_go(project, seed)


@pytest.mark.parametrize("seed", range(2))
def test_applications_and_releases_are_told_apart_in_any_order(project, no_neighbours, seed):
    come_and_go(project, seed, mixed_calls(seed))


TOLD_BY_OTHER_CALLS = {
    "one block": lambda: waste.asked_in_one_block(14),
    "rotation": lambda: waste.without_bodies(waste.served(waste.chat(16), "ABC" * 5 + "A")),
    "side calls": lambda: with_side_calls(8),
    "unmarked side calls": lambda: with_side_calls(8, marks_its_turn=False),
    "documents in system": lambda: waste.documents_in_system(14),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("log", TOLD_BY_OTHER_CALLS)
def test_what_only_several_calls_show_holds_in_any_order(project, no_neighbours, log, seed):
    come_and_go(project, seed, TOLD_BY_OTHER_CALLS[log]())


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_log_in_any_order_is_judged_at_most_twice(project, judged, monkeypatch, shuffled):
    monkeypatch.setattr(intake, "_CALLS_A_BATCH", 20)
    monkeypatch.setattr(runs, "_KEYS_IN_MEMORY", 100)
    pick, calls = random.Random(1), agent_calls(1, 80)
    judged.clear()
    ingest(
        project,
        pick.sample(calls, 80) if shuffled else sorted(calls, key=lambda one: calls.index(one) + 3 * pick.random()),
    )
    assert max(Counter(judged).values()) == 1 + shuffled
    assert_analysed_like(project, calls)


def test_a_call_that_gains_its_body_is_judged_again_with_its_successors(project, no_neighbours):
    calls = agent_calls(2, 20)
    ingest(project, [replace(call, request=None) if number in (2, 9) else call for number, call in enumerate(calls)])
    assert ingest(project, [calls[2], calls[9]], "bodies.jsonl").merged == 2
    assert_analysed_like(project, calls)
    assert_blocks_are_counted(project)


def test_a_late_call_has_few_others_judged_again(project, judged):
    lines = list(islice(Workload("small").lines(), 400))
    ingest(project, b"".join(lines[:62] + lines[63:]))
    judged.clear()
    ingest(project, lines[62])
    assert len(judged) < 60
    assert_analysed_like(project, b"".join(lines))


def test_a_long_history_is_stored_in_pages_that_its_turns_share(project):
    calls = [turn(history(n), n) for n in (30, 70, 71, 100)]
    ingest(project, calls)
    assert as_log(stored_calls(project)) == as_log(calls)
    assert [len(records.read_record(call.record).get("pages", ())) for call in project.calls.order_by("pk")] == [
        0,
        2,
        2,
        3,
    ]
    ids = Store(project).all_ids()
    delete_calls(project, [ids[1], ids[3]])
    assert as_log(stored_calls(project)) == as_log(calls[::2])
    assert_blocks_are_counted(project)
    delete_calls(project, ids)
    assert (stored_text(project), StateKey.objects.count(), CallKeys.objects.count()) == (b"", 0, 0)


@pytest.mark.parametrize("seed", range(3))
def test_after_retention_verdicts_stand_even_through_a_rebuild(project, judged, monkeypatch, seed):
    calls = agent_calls(seed)
    ingest(project, calls)
    before = Store(project).verdicts()[20:]
    judged.clear()
    assert expire_calls(project, lambda: project.calls.filter(started__lt=calls[20].started)) == 20
    assert (judged, apart_from_quotes(Store(project).verdicts())) == ([], apart_from_quotes(before))
    assert_blocks_are_counted(project)
    monkeypatch.setattr(replay, "VERSION", replay.VERSION + 1)
    analysing.analyse(project)
    gone = set(range(before[0].call))
    settled = [
        [(one.call, one.conversation, one.cause, one.avoidable) for one in some if one.reference in gone]
        for some in (before, Store(project).verdicts())
    ]
    assert settled[0] == settled[1] != []


def apart_from_quotes(verdicts):
    """Retention takes out what a verdict quotes of a call that is gone."""
    return [structs.replace(one, changes=[(its.cause, its.path, its.after) for its in one.changes]) for one in verdicts]


def changed_prompt():
    return [turn(history(1)), turn(history(2), 10, system="Another prompt. " * 500)]


def pauses():
    return [turn(history(n + 1), at) for n, at in enumerate((0, 10, 20, 900, 910, 1800, 5000, 5010, 6000))]


@pytest.mark.parametrize("log", [changed_prompt, pauses, *SHOWN_LATER.values()], ids=["change", "pauses", *SHOWN_LATER])
def test_verdicts_that_stand_still_follow_new_prices(project, model_facts, tmp_path, log):
    ingest(project, log())
    first, *before = Store(project).verdicts()
    expire_calls(project, lambda: project.calls.filter(pk=first.call))
    prices = catalog().find(MODEL).prices
    doubled = {name: str(2 * getattr(prices, name)) for name in prices.__struct_fields__}
    (tmp_path / "models.json").write_text(json.dumps({"models": [{"id": MODEL, "prices": doubled}]}))
    model_facts(tmp_path / "models.json")
    analysing.analyse(project)
    assert any(one.avoidable for one in before)
    assert [(one.cause, one.cost, one.net_avoidable) for one in Store(project).verdicts()] == [
        (one.cause, 2 * one.cost, 2 * one.net_avoidable) for one in before
    ]


def test_a_rebuild_keeps_the_sizes_that_were_learnt_from_expired_calls(project, monkeypatch):
    reports = [usage(written=4000), usage(read=3000, written=1000), usage(written=4000), usage(written=4000)]
    starts = zip((0, 10, 3400, 4000), reports, strict=True)
    ingest(project, [turn(history(1, f"topic {at}"), at, reported=reported) for at, reported in starts])
    *expired, settled, later = Store(project).verdicts()
    expire_calls(project, lambda: project.calls.filter(pk__in=[one.call for one in expired]))
    monkeypatch.setattr(replay, "VERSION", replay.VERSION + 1)
    analysing.analyse(project)
    assert (later.cause, later.paid_again) == ("expired", 3000)
    assert apart_from_quotes(Store(project).verdicts()) == apart_from_quotes([settled, later])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("cause", SHOWN_LATER)
def test_a_later_call_can_revise_an_earlier_verdict_and_takes_that_with_it(project, no_neighbours, cause, seed):
    come_and_go(project, seed, SHOWN_LATER[cause]())
    assert any(verdict.by_hindsight and verdict.cause == cause for verdict in Store(project).verdicts())


def test_events_are_counted_alike_when_a_session_comes_late(project, no_neighbours):
    woken = said(NOTIFICATION)
    logs = [
        session("hit", woken, "floor", woken, "hit"),
        session(command("/mcp"), "cold", woken, "hit", name="s2", after=5),
    ]
    for log in reversed(logs):
        ingest(project, log.encode())
    assert_analysed_like(project, *(log.encode() for log in logs))
    assert [one.triggers for one in stored_findings(Store(project))] == [
        (("command:/mcp", 1, 0),),
        (("task_notification", 1, 2),),
    ]
