import json

import pytest

from inspector.analyze import main
from inspector.engine.analysis import Analysis
from inspector.engine.reports.selected import Selected
from inspector.engine.reports.selection import Selection
from tests.conversations.logs import as_log
from tests.engine.applications.traffic import DAY, GRADER, HOUR
from tests.engine.bodies import MARK, text
from tests.engine.traffic import POLICY, history, turn


def chat(number, at, release, customer):
    """Release 2 has a clock."""
    logged = {"labels": {"app": "shop", "release": release, "customer": customer}, "caller": "shop/chat.py:88"}
    for n in (1, 2, 3):
        clock = f"At {number % 24:02}:{number // 24}{n}. " * (release == "2")
        yield turn(history(n, number), at + 20 * n, system=[text(clock + POLICY) | MARK], logged=logged)


CALLS = [
    *chat(1, 0, "1", "oak"),
    *chat(2, DAY, "2", "oak"),
    *chat(3, DAY + HOUR, "2", "elm"),
    turn(history(1), DAY, system=[text(GRADER) | MARK], model="claude-haiku-4-5"),
]
FIRST_DAY, SECOND_DAY = (CALLS[n].started.date().isoformat() for n in (0, 3))


@pytest.fixture
def analyze(tmp_path, capfd):
    (path := tmp_path / "calls.jsonl").write_bytes(as_log(CALLS))

    def analyze(*flags, status=0):
        assert main([str(path), *flags]) == status
        told = capfd.readouterr()
        return json.loads(told.out) if "--json" in flags else " ".join((told.out + told.err).split())

    return analyze


def test_selected_calls_keep_the_verdicts_of_the_whole_log(analyze):
    whole = analyze("--json")
    second_turn = CALLS[4].started.isoformat()
    before, after = (analyze("--json", flag, second_turn) for flag in ("--until", "--since"))
    assert before["calls"] + after["calls"] == whole["calls"]
    assert after["calls"][0]["cause"] == "system_changed"
    for name in ("calls", "cost_usd", "avoidable_usd"):
        assert before["totals"][name] + after["totals"][name] == pytest.approx(whole["totals"][name])


@pytest.mark.parametrize(
    ("flags", "calls"),
    [
        (["--until", FIRST_DAY], 3),
        (["--where", "customer=oak", "--where", "release=2"], 3),
        (["--where", "customer=oak", "--where", "customer=elm"], 9),
        (["--where", "customer="], 1),
        (["--application", "shop", "--since", SECOND_DAY], 6),
        (["--model", "claude-haiku-4-5"], 1),
    ],
)
def test_flags_narrow_the_report(analyze, flags, calls):
    report = analyze("--json", *flags)
    assert (report["totals"]["calls"], len(report["calls"]), report["selection"]["calls_in_log"]) == (calls, calls, 10)
    assert f"Selected {calls} of 10 calls" in analyze(*flags)


def test_groups_add_up_and_their_values_select_them(analyze):
    for by, names in {"release": ["2", "1", "(none)"], "day": [FIRST_DAY, SECOND_DAY]}.items():
        assert [group["name"] for group in analyze("--json", "--by", by)["groups"]] == names
    for by in ("application", "model", "customer"):
        report = analyze("--json", "--by", by)
        assert sum(group["calls"] for group in report["groups"]) == 10
        for group in report["groups"]:
            totals = analyze("--json", "--where", f"{by}={group['value'] or ''}")["totals"]
            assert totals.items() <= group.items()
    assert "By day (UTC) calls read cost avoidable" in analyze("--by", "day")


def test_a_finding_says_who_and_where_but_a_comment_names_no_customer_or_prompt(analyze):
    told = analyze("--where", "customer=elm")
    assert "In “shop” at shop/chat.py:88," in told
    finding = analyze("--json", "--where", "customer=elm")["findings"][0]
    customers = {"label": "customer", "values": 1, "top": [{"value": "elm", "calls": finding["calls"]}]}
    assert (finding["affected"][1], finding["caller"]) == (customers, "shop/chat.py:88")
    assert f"Affects release 2 ({finding['calls']}); customer elm" in told
    comment = analyze("--markdown", "--by", "application")
    assert ("2 values of customer" in comment, "oak" in comment, "essay" in comment) == (True, False, False)


def test_a_gate_checks_the_selection_and_fails_on_an_empty_one(analyze):
    analyze("--max-avoidable", "5", status=1)
    analyze("--max-avoidable", "5", "--where", "release=1")
    told = analyze("--max-avoidable", "5", "--where", "relase=1", status=1)
    assert "has these keys: application, model, release, customer, app" in told
    assert "FAILED: No call is selected" in told


def test_fixes_cover_the_selected_applications_between_the_dates(analyze, tmp_path):
    flags = "--fix", "all", "--write-fixed", str(out := tmp_path / "fixed.jsonl")
    assert "all 6 calls of the selected applications" in analyze(
        *flags, "--since", SECOND_DAY, "--where", "customer=elm"
    )
    assert len(out.read_text().splitlines()) == 6
    assert "no call is selected" in analyze(*flags, "--where", "customer=ash", status=2)


def test_a_bad_flag_is_named(analyze, capfd):
    with pytest.raises(SystemExit, match="2"):
        analyze("--until", "soon")
    assert "argument --until: “soon” is not a time" in capfd.readouterr().err


def test_a_monthly_rate_is_that_at_the_end_of_the_log():
    def rate(last_release, **texts):
        calls = [call for n in range(96) for call in chat(n, n * HOUR, "2" if n < 48 else last_release, "oak")]
        found = Selected(Analysis(calls), Selection.parse(**texts)).findings
        return next(one.monthly for one in found if one.first.cause == "system_changed")

    assert rate("3", where=["release=2"]) is None
    assert rate("3", until=SECOND_DAY) is None
    assert rate("2", since=SECOND_DAY, until=SECOND_DAY) == rate("2") > 0
