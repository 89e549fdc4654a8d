from datetime import UTC, datetime

import pytest

from benchmarks.fortnights import Fortnight
from inspector.conversations.storage.deleting import expire_calls
from inspector.conversations.storage.regressions import stored_regressions
from inspector.conversations.storage.store import Store
from inspector.engine.analysis import Analysis
from inspector.engine.regressions.find import regressions
from inspector.engine.reports.selection import Selection
from tests.conversations.logs import ingest


@pytest.fixture(scope="module")
def calls():
    """One customer has a clock for two days, and again on the last."""
    days = Fortnight(1, "clock", "one customer", ((6.1, 7.9), (9.9, 99)), chats_a_day=26, days=11, others=False)
    return [one.call for one in days.calls()]


def test_stored_regressions_equal_those_of_analyze_and_outlive_their_calls(project, calls):
    ingest(project, calls)
    analysis = Analysis(calls)
    again, first = found = stored_regressions(Store(project))
    assert found == regressions(analysis)
    assert (again.ended, again.labels["customer"], again.caller) == (None, "cedar", "shop/support.py:88")
    assert first.ended < again.started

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


def test_a_project_without_calls_has_none(project):
    assert stored_regressions(Store(project)) == []
