"""Reports and pages say when their figures cover a sample."""

import json

import pytest

from inspector import cli
from tests.capture.traffic import lines_of
from tests.conversations.conftest import Dashboard

SAMPLE = "These figures cover a sample of 10% of conversations."


def log_of(kind, **fields):
    lines = lines_of(kind, conversations=2)
    return [{name: value for name, value in line.items() if name != "conversation"} | fields for line in lines]


@pytest.mark.parametrize("flags", [[], ["--json"], ["--markdown"]])
@pytest.mark.parametrize(
    ("mark", "said"),
    [({"sample": 0.1}, [True, False]), ({"dropped_until": "2026-12-01T08:00:00Z"}, [False, True]), ({}, [False] * 2)],
)
def test_a_report_says_what_its_log_lacks(tmp_path, capsys, flags, mark, said):
    (path := tmp_path / "calls.jsonl").write_text("\n".join(map(json.dumps, log_of("chat", **mark))))
    cli.main(["analyze", str(path), *flags])
    report = capsys.readouterr().out
    assert [words in report for words in (SAMPLE, "dropped some calls")] == said


def test_pages_say_so_for_the_calls_that_they_show(client, project, run_jobs):
    dashboard, sampled = Dashboard(client, project, run_jobs), log_of("system_changed", sample=0.1, labels={"app": "a"})
    dashboard.add(sampled)
    for page in ("", "summary/", "findings/", "conversations/", "breakdown/"):
        assert SAMPLE in dashboard.page(page)
    dashboard.add(log_of("documents", labels={"app": "b"}))
    assert f"include {len(sampled)} calls from a sample of 10%" in dashboard.page("")
    assert SAMPLE in dashboard.page("?where=app=a")
    assert SAMPLE in dashboard.page("?where=sampled=10%25")
    assert "a sample of" not in dashboard.page("?where=app=b")
