import json
from datetime import UTC, datetime
from unittest.mock import ANY

import pytest

from benchmarks.accuracy import calls_in
from benchmarks.fortnights import Fortnight
from inspector.analyze.markdown import markdown_report
from inspector.analyze.text import text_report
from inspector.conversations.storage.deleting import expire_calls
from inspector.conversations.storage.regressions import stored_regressions
from inspector.conversations.storage.store import Store
from inspector.engine.analysis import Analysis
from inspector.engine.regressions.find import regressions
from inspector.engine.reports.json_report import regression_json
from inspector.engine.reports.selected import Selected
from inspector.engine.reports.selection import Selection
from tests.conversations.logs import ingest


@pytest.fixture(scope="module")
def calls():
    """One customer has a clock for two days, and again on the last."""
    days = Fortnight(1, "clock", "one customer", ((6.1, 7.9), (9.9, 99)), chats_a_day=26, days=11, others=False)
    return [one.call for one in days.calls()]


@pytest.fixture(scope="module")
def analysis(calls):
    return Analysis(calls)


def test_reports_open_with_them_and_a_public_comment_names_no_customer(analysis):
    selected = Selected(analysis)
    text, comment = (
        " ".join(one.split()) for one in (text_report(selected, []), markdown_report(selected, [], [], []))
    )
    assert text.index("has had a clock in its system prompt for customer cedar since") < text.index("1. ")
    assert comment.index("has had a clock in its system prompt since") < comment.index("**Findings**")
    assert "cedar" not in comment


def test_stored_regressions_equal_those_of_analyze_and_outlive_their_calls(project, calls, analysis, dashboard):
    ingest(project, calls)
    again, first = found = stored_regressions(Store(project))
    assert found == regressions(analysis)
    assert (again.ended, again.labels["customer"], again.caller) == (None, "cedar", "shop/support.py:88")
    assert first.ended < again.started
    [served] = dashboard.items("regressions", until="2026-12-09")
    assert served == regression_json(first) | {"started": ANY, "ended": ANY}  # The API gives milliseconds.
    assert [one["summary"] for one in dashboard.items("regressions")] == [one.summary for one in found]

    for asked, expected in [
        ({"until": "2026-12-09"}, [first]),
        ({"since": "2026-12-10"}, [again]),
        ({"application": "support", "where": ["customer=cedar"]}, found),
        ({"where": [f"release={first.labels['release']}"]}, [first]),
        ({"where": ["customer=birch"]}, []),
        ({"application": "agent"}, []),
        ({"model": "claude-sonnet-4-6"}, []),
    ]:
        selection = Selection.parse(**asked)
        assert stored_regressions(Store(project), selection) == regressions(analysis, selection) == expected

    expire_calls(project, lambda: project.calls.filter(started__lt=datetime(2026, 12, 10, tzinfo=UTC)))
    still, from_sums = stored_regressions(Store(project))
    assert (still.started, still.ended, still.labels) == (again.started, None, again.labels)
    assert from_sums.started == first.started.replace(minute=0, second=0, microsecond=0)
    assert (from_sums.finding, from_sums.path) == (first.finding, "system[0]")
    assert 0.8 < from_sums.avoidable / first.avoidable < 1.2
    assert from_sums.labels == {"app": "support", "release": first.labels["release"]}


@pytest.mark.slow
def test_retention_does_not_take_back_an_end_that_was_only_just_proven(project, shared):
    until, cutoff = datetime(2026, 12, 12, 20, tzinfo=UTC), datetime(2026, 12, 11, 7, tzinfo=UTC)
    log = calls_in(shared / "fleet/clock-in-one-release.jsonl.gz")
    ingest(project, [call for call in log if call.app == "support" and call.started < until])
    [before] = stored_regressions(Store(project))

    expire_calls(project, lambda: project.calls.filter(started__lt=cutoff))

    assert before.ended
    assert [one.ended for one in stored_regressions(Store(project))] == [before.ended]


def test_a_project_without_calls_has_none(project):
    assert stored_regressions(Store(project)) == []


@pytest.mark.slow
def test_the_fortnights_beside_the_checkout(shared):
    for name, expected in json.loads((shared / "fleet/expected.json").read_text()).items():
        found = regressions(Analysis(calls_in(shared / f"fleet/{name}.jsonl.gz")))
        told = [(one.cause, one.labels, one.ended.isoformat()) for one in found]
        wanted = filter(None, [expected["regression"]])
        assert told == [(one["cause"], one["labels"], one["last_broken_call"]) for one in wanted]
