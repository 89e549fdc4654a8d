from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from inspector.engine.figures import period
from inspector.engine.reports.breakdown import Breakdown
from tests.conversations.logs import ingest
from tests.conversations.test_pages import HOME, words
from tests.engine.traffic import history, turn, usage, verdicts, without_body

# A first write, a hit, an expiry, and a miss for another reason.
CALLS = [
    without_body(0, usage(written=50_000)),
    without_body(30, usage(read=50_000, written=1000, output_tokens=70)),
    without_body(630, usage(written=52_000)),
    without_body(700, usage(read=40_000, written=13_000)),
]


@pytest.mark.parametrize("batch", [False, True])
def test_first_writes_stand_apart_from_waste_and_all_adds_up_to_the_bill(batch):
    judged = verdicts(*(replace(call, batch=batch) for call in CALLS))
    breakdown = Breakdown.of(judged)
    read, first, again, _, _ = breakdown.shares
    assert [share.tokens for share in breakdown.shares] == [90_000, 53_000, 63_000, 8, 70]
    assert breakdown.cost == sum(verdict.cost for verdict in judged)
    assert first.cost / first.tokens == again.cost / again.tokens > read.cost / read.tokens


def test_the_balance_of_an_hour_is_the_difference_between_the_two_bills():
    with_an_hour = [
        without_body(0, usage(written=50_000, hour=50_000)),
        without_body(30, usage(read=50_000, written=1000, hour=1000, output_tokens=70)),
        without_body(630, usage(read=51_000, written=1000, hour=1000)),
        without_body(700, usage(read=40_000, written=13_000, hour=13_000)),
    ]
    logged, hour = Breakdown.of(verdicts(*CALLS)), Breakdown.of(verdicts(*with_an_hour))
    assert logged.hour_balance == logged.cost - hour.cost
    assert (hour.hour_balance, hour.balance_in_use) == (0, logged.hour_balance)
    assert [(gap.calls, gap.expiries) for gap in logged.gaps] == [(1, 0), (1, 0), (1, 1), (0, 0), (0, 0)]


def test_the_page_follows_the_lists_filters_and_says_when_misses_are_not_expiries(client, project):
    assert "no gaps to tell by" in words(client.get(f"{HOME}breakdown/"))
    ingest(project, [*CALLS, without_body(0, usage(written=900), "our-model", session_id="other")])
    page = words(client.get(f"{HOME}breakdown/"))
    assert "Yes: on every write" in page
    assert "1 miss had another cause than expiry" in page
    assert "our-model 1 No prices" in page
    page = words(client.get(f"{HOME}breakdown/?model=our-model"))
    assert "Where the tokens went 1 billed call that you chose" in page
    assert "another cause" not in page
    assert "$0.00" not in page


@pytest.mark.parametrize("busy", [False, True])
@pytest.mark.parametrize(("gap", "answer"), [(1200, "Yes: it is in use"), (30, "No: it is in use")])
def test_an_hour_in_use_is_credited_with_the_gaps_that_it_bridged(client, project, gap, answer, busy):
    def log(ttl):
        mark = {"cache_control": {"type": "ephemeral", "ttl": ttl}}
        # Other conversations keep the tools and the system prompt alive at either TTL.
        others = [turn(history(1, f"b{n}"), 200 * n + 1, mark=mark) for n in range(gap * 8 // 200 * busy)]
        return [*(turn(history(n + 1), gap * n, mark=mark) for n in range(9)), *others]

    hour, short = (Breakdown.of(verdicts(*log(ttl))) for ttl in ("1h", "5m"))
    assert hour.balance_in_use == pytest.approx(short.cost - hour.cost, rel=Decimal("0.01"))
    ingest(project, log("1h"))
    assert busy or answer in words(client.get(f"{HOME}breakdown/"))


def test_the_layout_search_keeps_the_chosen_conversations(client, project):
    ingest(project, [turn(history(1)), turn(history(1, "b"), 9, model="claude-sonnet-4-6")])
    action = f"{HOME}experiments/best-layout/?model=claude-sonnet-4-6"
    assert f'action="{action}"' in client.get(f"{HOME}breakdown/?model=claude-sonnet-4-6").text
    client.post(action)
    assert project.experiments.get().call_ids == [project.calls.latest("pk").pk]


def test_a_layout_search_on_usage_alone_points_to_the_breakdown(client, project, run_jobs):
    ingest(project, CALLS)
    experiment = client.post(f"{HOME}experiments/best-layout/").url
    run_jobs()
    page = words(client.get(experiment))
    assert "There is nothing to simulate" in page
    assert "no price" not in page


@pytest.mark.parametrize(
    ("end", "expected"),
    [((1, 9, 0, 40), ""), ((1, 9, 5), " to 09:05"), ((2, 9, 0), " to 2 Dec 2026, 09:00")],
)
def test_a_period_repeats_nothing(end, expected):
    start = datetime(2026, 12, 1, 9, tzinfo=UTC)
    assert period(start, datetime(2026, 12, *end, tzinfo=UTC)) == f"1 Dec 2026, 09:00{expected} UTC"
