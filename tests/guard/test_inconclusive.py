"""`analyze --max-avoidable` on logs that could show nothing."""

import json
from datetime import timedelta

import pytest

from inspector.analyze import main
from tests.engine.layouts.traffic import POLICY, START, body, chats

CLOCK = f"Sent {START:%Y-%m-%d %H:%M:%S}\n{POLICY}"


def greeting(chat, turn):
    return [f"You help {('Ann', 'Bo')[chat % 2]}.\n{POLICY}"]


@pytest.fixture
def gate(tmp_path, capsys):
    def run(bodies, apart=20):
        times = (
            {"timestamp": (START + timedelta(seconds=apart * n)).isoformat()} if apart else {}
            for n in range(len(bodies))
        )
        lines = (json.dumps(time | {"request": one}) for time, one in zip(times, bodies, strict=True))
        (log := tmp_path / "calls.jsonl").write_text("\n".join(lines))
        status = main([str(log), "--json", "--max-avoidable", "5"])
        [result] = json.loads(capsys.readouterr().out)["gates"]
        return status, result["summary"]

    return run


@pytest.mark.parametrize(
    ("bodies", "apart", "reason"),
    [
        (chats(1, 1), 20, "only one call"),
        ([body(0), body(1, system=["Translate. " * 900], tools=[])], 20, "No call could have reused"),
        (chats(3, 1), 86400, "No call could have reused"),
        (chats(3, 1, system=["Be brief."], tools=[]), 20, "too short"),
        (chats(1, 3, system=[CLOCK]), 0.1, "system[0] holds the time of day, and the calls came too close"),
        (chats(1, 3, system=[f"It is {START:%I:%M %p}.\n{POLICY}"]), 10, "holds the time of day"),
        (chats(1, 3, system=[f"Current time: 2020-01-01 10:00:07\n{POLICY}"]), None, "have no timestamps"),
        (chats(2, 3, system=greeting), 0.1, "system[0] differs between conversations"),
        (chats(2, 3, system=greeting), None, "system[0] differs between conversations"),
    ],
)
def test_it_fails_and_says_why(gate, bodies, apart, reason):
    status, summary = gate(bodies, apart)
    assert (status, reason in summary) == (1, True), summary


@pytest.mark.parametrize(
    ("bodies", "apart"),
    [
        (chats(1, 2), 0.1),
        (chats(), None),
        (chats(1, 3, system=[f"Today is {START:%Y-%m-%d}. Write times like 2024-01-15 09:31:07.\n{POLICY}"]), 0.1),
        (chats(1, 3, system=[CLOCK]), 20),  # The log shows that this time stands still.
        (chats(4, 3, system=greeting), 0.1),  # Each of the two prompts is reused.
        (chats(2, 3, system=greeting), 90),  # It may be a release.
    ],
)
def test_a_short_healthy_log_passes(gate, bodies, apart):
    assert gate(bodies, apart)[0] == 0


@pytest.mark.parametrize(("calls", "reason"), [(4, "over the limit"), (260, "holds the time of day")])
def test_one_tick_shows_a_clock_only_among_few_calls(gate, calls, reason):
    ticked = CLOCK.replace("09:00:00", "09:00:01")
    status, summary = gate([body(system=[ticked if n > 1 else CLOCK]) for n in range(calls)], 0.01)
    assert (status, reason in summary) == (1, True), summary
