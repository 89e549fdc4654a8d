"""Five conversations of the demo's shop, for tests that need something to look at but not two weeks of it."""

from datetime import UTC, datetime, timedelta

import pytest

from inspector.conversations.demo import scenarios
from inspector.conversations.demo.chat import Chat, as_log

_MORNING = datetime(2026, 12, 1, 9, 0, 2, tzinfo=UTC)


def _reordered_tools(chat):
    chat.ask("The stove in order 6038 won't light. What now?").look_up()
    chat.answer("I'm sorry about that. Could you send a photo of the burner, so that I can start a replacement?")
    chat.tools = sorted(chat.tools, key=lambda tool: tool["name"])
    chat.ask("The igniter is snapped off, so a photo won't show much.")
    chat.use("check_stock", "31 in the north warehouse.", sku="70137").answer(
        "That is clearly a fault. Would you like a new one?"
    )
    chat.tools = chat.tools[3:] + chat.tools[:3]
    chat.ask("Yes, a new one please.")
    chat.use(
        "create_return", "Label sent. Return 88240 is open for 30 days.", order_id="6038", sku="70137", reason="faulty"
    )
    chat.answer("A new stove leaves today, and the label for the broken one is in your inbox.")


def _clock_in_the_system_prompt(chat):
    chat.shows_the_time = True
    scenarios.delayed_parcel(chat)


def small_log():
    calls = []
    for scenario, order, minute in (
        (scenarios.size_swap, "5120", 0),
        (_clock_in_the_system_prompt, "4471", -68),
        (_reordered_tools, "6038", 3),
        (scenarios.late_for_a_trip, "7302", 7),
        (scenarios.winter_tent, "8215", 16),
    ):
        scenario(chat := Chat(order, _MORNING + timedelta(minutes=minute)))
        calls += chat.calls
    return as_log(calls)


@pytest.fixture(autouse=True)
def small_demo(monkeypatch):
    """Loading the demo gives this log, except in other processes."""
    monkeypatch.setattr("inspector.conversations.demo.demo_log", small_log)


@pytest.fixture
def serve_small_demo(serve, command, tmp_path):
    def start():
        (log := tmp_path / "small.jsonl").write_bytes(small_log())
        assert command("ingest", str(log)).returncode == 0
        return serve()

    return start
