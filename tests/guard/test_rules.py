"""Broken applications fail and healthy ones pass, with toy prompts as with long ones."""

import time
import uuid
from datetime import UTC, datetime

import pytest

from tests.guard.apps import MARK, MODEL, SIZES, TOY, chat, marked, text, tool

TOOLS = [tool("track"), tool("refund"), tool("cancel")]


@pytest.fixture(params=SIZES)
def prompt(request):
    return SIZES[request.param]


def now():
    return datetime.now(UTC).isoformat(timespec="seconds")


def user(content):
    return {"role": "user", "content": content}


def ask(client, system, question, model=MODEL, **options):
    client.messages.create(model=model, max_tokens=99, system=system, messages=[user(question)], **options)


def restamped(history, turn):
    return [user(f"[10:00:0{turn}] {one['content']}") if one["role"] == "user" else one for one in history]


def shortened(history, turn):
    return [history[0], {"role": "assistant", "content": "Gone."}, *history[2:]] if turn > 1 else history


def with_passages(question_mark, passage_mark):
    def sends(history, turn):
        blocks = [text(history[-1]["content"], **question_mark), text(f"Passage {'abc'[turn] * 9}.", **passage_mark)]
        return [*history[:-1], user(blocks)]

    return sends


def many_blocks(question):
    return [user([text(f"{question} Part {number}.") for number in range(25)])]


BROKEN = {
    "clock": ("system_changed", lambda c, p: chat(c, f"{p}\nCurrent time: {now()}")),
    "clock in a tool": ("tools_changed", lambda c, p: chat(c, p, tools=[tool("track", f"As of {now()}.")])),
    "clock in history": ("messages_changed", lambda c, p: chat(c, p, sends=restamped)),
    "clock in unmarked history": ("messages_changed", lambda c, p: chat(c, p, sends=restamped, automatic=False)),
    "id per call": ("system_changed", lambda c, p: chat(c, system=lambda _: marked(f"Trace {uuid.uuid4()}. {p}"))),
    "id per chat": ("system_changed", lambda c, p: [chat(c, f"Chat {uuid.uuid4()}. {p}", name=n) for n in "AB"]),
    "id, same questions": ("system_changed", lambda c, p: [chat(c, f"{p} Chat {uuid.uuid4()}.") for _ in "AB"]),
    "id, no chat": ("system_changed", lambda c, p: [ask(c, marked(f"{p} {uuid.uuid4()}"), q) for q in "AB"]),
    "shortened reply": ("messages_changed", lambda c, p: chat(c, p, sends=shortened)),
    "name per chat": ("system_changed", lambda c, p: [chat(c, f"{p} Help {n}.", name=n) for n in ("Ann", "Bo")]),
    "growing system": ("system_changed", lambda c, p: chat(c, system=lambda turn: marked(p + " Be kind." * turn))),
    "tool order": ("tools_reordered", lambda c, p: chat(c, p, tools=lambda turn: TOOLS[turn:] + TOOLS[:turn])),
    "tool added": ("tools_changed", lambda c, p: chat(c, p, tools=lambda turn: TOOLS[: turn + 1])),
    "key order": (
        "key_order_changed",
        lambda c, p: chat(c, p, tools=lambda t: [tool("a", fields=("xy", "yx")[t % 2])]),
    ),
    "window": ("history_trimmed", lambda c, p: chat(c, p, turns=5, sends=lambda history, _: history[-3:])),
    "effort": ("setting_changed", lambda c, p: chat(c, p, output_config=lambda t: {"effort": ("low", "high")[t % 2]})),
    "model": ("model_changed", lambda c, p: chat(c, p, model=lambda turn: (MODEL, "claude-sonnet-5-5")[turn // 2])),
    "no breakpoint": ("no_breakpoint", lambda c, p: chat(c, system=p, automatic=False)),
    "no breakpoint, no chat": ("no_breakpoint", lambda c, p: [ask(c, p, question) for question in "ABC"]),
    "marked input": ("breakpoint_on_changing_block", lambda c, p: [ask(c, p, q, **MARK) for q in "ABC"]),
    "marked passages": (
        "breakpoint_on_changing_block",
        lambda c, p: chat(c, system=p, automatic=False, sends=with_passages({}, MARK)),
    ),
    "long turns": ("lookback_exceeded", lambda c, p: chat(c, p, asks=many_blocks)),
}
HEALTHY = {
    "tools": lambda c, p: chat(c, p, tools=TOOLS),
    "id after the breakpoint": lambda c, p: [
        chat(c, name=name, system=[*marked(p), text(f"Chat {uuid.uuid4()}.")]) for name in "ABC"
    ],
    "two turns": lambda c, p: chat(c, p, turns=2),
    "two chats": lambda c, p: [chat(c, p, name=name) for name in ("Ann", "Bo", "Ann")],
    "no chat": lambda c, p: [ask(c, marked(p), question) for question in "ABCDEFG"],
    "time in a system message": lambda c, p: chat(
        c, p, asks=lambda question: [user(question), {"role": "system", "content": f"Current time: {now()}"}]
    ),
    "time in the user's turn": lambda c, p: chat(c, p, asks=lambda question: [user(f"{time.time()}: {question}")]),
    "example date": lambda c, p: chat(c, f"{p}\nWrite times like 2024-03-15T10:42:17Z. We open at 9:00 AM."),
    "passages sent once": lambda c, p: chat(c, p, automatic=False, sends=with_passages(MARK, {})),
    "name after the breakpoint": lambda c, p: [
        chat(c, name=name, system=[*marked(p), text(f"Help {name}.")]) for name in ("Ann", "Bo", "Cy")
    ],
    "title calls": lambda c, p: [(chat(c, p, name=name), ask(c, "Write a title.", name)) for name in "ABC"],
    "other applications": lambda c, p: [
        chat(c, prompt, name=prompt[:12]) for prompt in (p, "You are a poet.", "You are a stern critic of verse.")
    ],
    "thinking": lambda c, p: [chat(c, p, thinking={"type": "adaptive"}) for _ in "AB"],
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_application_fails_with_its_cause(guard, checked, prompt, name):
    cause, run = BROKEN[name]
    run(guard.client, prompt)
    failure, _ = checked()
    assert f"({cause})" in failure
    assert "Fix: " in failure
    assert checked(allow=cause)[0] == ""


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_application_passes_and_a_toy_is_told_its_size(guard, checked, prompt, name):
    HEALTHY[name](guard.client, prompt)
    failure, warned = checked()
    assert failure == ""
    is_short = prompt is TOY and name != "tools"  # With what the API adds for tools, they pass the minimum.
    assert "under the cacheable minimum (512 tokens" in warned if is_short else warned == ""


def test_a_failure_quotes_the_text_and_names_the_line(guard, checked):
    chat(guard.client, system=lambda turn: marked(f"{TOY} Request id: req_{turn}a7f3c9"))
    failure, _ = checked()
    assert "found 1 fault" in failure
    assert "At `system[0]`, sent by tests/guard/apps.py:" in failure
    assert "“req_0a7f3c9” became “req_1a7f3c9”" in failure
    assert "Request id: req_1a7f3c9" in failure


def test_a_clock_that_moves_is_one_fault(guard, checked):
    chat(guard.client, system=lambda turn: marked(f"Current time: 2020-05-01 10:00:0{turn}\n{TOY}"))
    assert "found 1 fault" in checked()[0]


def test_a_frozen_clock_is_the_present(guard, checked, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: datetime(2020, 5, 1, 10, 7, 3, tzinfo=UTC).timestamp())
    chat(guard.client, f"{TOY} [2020-05-01 10:07:03]")
    assert "holds the current time" in checked()[0]


@pytest.mark.parametrize(
    ("run", "warning"),
    [
        (lambda c, p: chat(c, f"{p}\n{datetime.now(UTC).date()}"), "holds today's date"),
        (lambda c, p: chat(c, p, automatic=False), "The history has no breakpoint"),
        (lambda c, p: chat(c, f"Session {uuid.uuid4()}. {p}"), "Begin a second conversation"),
    ],
)
def test_what_may_cost_money_is_a_warning(guard, checked, prompt, run, warning):
    run(guard.client, prompt)
    failure, warned = checked()
    assert (failure, warning in warned) == ("", True)


@pytest.mark.parametrize(
    ("run", "told"),
    [
        (lambda c, p: None, "It made no call"),
        (lambda c, p: chat(c, p, turns=1), "It made one call"),
        (lambda c, p: [ask(c, marked(p), "A"), ask(c, marked("Translate."), "B")], "None of its 2 calls"),
    ],
)
def test_a_test_that_could_show_nothing_is_refused(guard, checked, prompt, run, told):
    run(guard.client, prompt)
    failure, _ = checked()
    assert ("too short" in failure, told in failure) == (True, True)


def test_a_misspelt_cause_allows_nothing(guard):
    with pytest.raises(ValueError, match="history_trimmed"):
        guard.check(allow=["trimmed"])
