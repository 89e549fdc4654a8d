from datetime import UTC, datetime, timedelta

import pytest

from inspector.conversations.demo.traffic import demo_log
from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Call
from inspector.engine.reports.selected import Selected
from inspector.formats.reading import read_logs
from tests.conversations.logs import log_file


@pytest.mark.slow
@pytest.mark.parametrize("now", [datetime(2027, 1, 7, 0, 5, tzinfo=UTC), datetime(2027, 1, 9, 23, 50, tzinfo=UTC)])
def test_the_demo_has_one_mended_regression_and_faults_that_go_on(now):
    demo = Selected(Analysis(one for one in read_logs([log_file(demo_log(now))]) if isinstance(one, Call)))
    assert now - timedelta(days=1) < demo.calls[-1].started <= now < demo.calls[0].started + timedelta(days=15)
    [regression] = demo.regressions
    assert regression.summary.startswith("support 1.4.0 had a clock in its system prompt from")
    assert (regression.labels, regression.caller) == ({"app": "support", "release": "1.4.0"}, "shop/chat.py:88")
    assert {(finding.first.app, finding.first.cause) for finding in demo.findings if finding.monthly} == {
        ("purchasing", "tools_reordered"),
        ("grader", "no_breakpoint"),
        ("support", "expired"),
    }
    assert not any(problem.severity == "error" for verdict in demo.verdicts for problem in verdict.problems)
