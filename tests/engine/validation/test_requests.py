import base64
from io import BytesIO

import pytest
from PIL import Image

from tests.engine.bodies import (
    add,
    assistant,
    call,
    remove,
    result,
    system,
    text,
    thought,
    tool,
    use,
    user,
)
from tests.engine.validation.verdicts import BEDROCK, verdict

OLDER = "claude-sonnet-4-5"
WAIT = {"type": "wait_20261101", "name": "wait"}
RUNNING = [assistant(use()), user(result(status="running")), assistant(), user(result(status="completed"))]
FOUND = {"type": "tool_reference", "tool_name": "track"}
ANSWER = "messages[2].content[0]"
THREAD = {"type": "continue", "previous_message_id": "msg_1"}


def image(width=1, **source):
    Image.new("1", (width, 1)).save(file := BytesIO(), "PNG")
    data = base64.b64encode(file.getvalue()).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data} | source}


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([assistant(use("a")), assistant(use("b")), user(result("b")), user(result("a"), "Thanks")], ""),
        ([assistant(use()), user()], "tool_call_without_result messages[1].content[0]"),
        ([assistant(use()), user(), assistant(), user()], "tool_call_without_result messages[1].content[0]"),
        ([assistant(), user(result())], f"tool_result_without_call {ANSWER}"),
        ([assistant(use()), user("Here", result())], "tool_result_not_first messages[2].content[1]"),
        ([assistant(use(), use()), user(result())], "tool_call_id_repeated messages[1].content[1]"),
        ([assistant(use()), user(result())] * 2, "?tool_call_id_repeated messages[3].content[0]"),
        ([assistant(use()), user(result(content="", is_error=True))], f"empty_text {ANSWER}"),
        ([assistant(use()), user(result(status="failed", is_error=True))], f"tool_result_status {ANSWER}"),
        ([assistant(use()), user(result(status="late"))], f"tool_result_status {ANSWER}"),
        ([assistant(use()), user(result(content=[FOUND, text()]))], f"tool_reference_mixed {ANSWER}"),
        ([assistant(use()), user(result(content=[FOUND | {"tool_name": "x"}]))], f"tool_reference_unresolved {ANSWER}"),
        (RUNNING, f"wait_tool_missing {ANSWER}"),
    ],
)
def test_tool_calls_and_results_pair_up(turns, expected):
    assert verdict(call(user(), *turns, tools=[tool("track")])) == expected


def test_a_running_call_may_be_answered_again():
    assert verdict(call(user(), *RUNNING, tools=[tool("track"), WAIT])) == ""


def test_a_result_under_the_wrong_id_is_only_doubted_on_an_unknown_model():
    turns = [user(), assistant(use("a")), user(result("b"))]
    assert verdict(call(*turns)).startswith("tool_result_without_call")
    assert "?tool_result_without_call" in verdict(call(*turns, model="claude-3-opus-20240229"))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"tools": [tool("a"), tool("a")]}, "tool_name_conflict tools[1]"),
        ({"tools": [tool("a" * 128), tool("a.b")]}, "tool_name tools[1]"),
        ({"tools": [tool("a", input_schema={})]}, "tool_schema tools[0].input_schema"),
        ({"tools": [tool("a", input_schema={"type": "object", "anyOf": []})]}, "tool_schema tools[0].input_schema"),
        ({"tools": [tool("a", defer_loading=True)]}, "all_tools_deferred tools"),
        ({"tools": [tool("a", defer_loading=True)], "messages": [user(), system(add("a"))]}, ""),
        ({"tools": [tool(f"t{n}", strict=True) for n in range(21)]}, "too_many_tools tools"),
        ({"tools": {}}, "malformed tools"),
        ({"tool_choice": {"type": "any"}}, "feature_unsupported tool_choice"),
        ({"model": OLDER, "tool_choice": {"type": "tool", "name": "a"}}, "tool_reference_unresolved tool_choice"),
        ({"model": None}, "malformed model"),
        ({"max_tokens": None}, "malformed max_tokens"),
        ({"max_tokens": 10**6}, "?support_unconfirmed max_tokens"),
        ({"max_tokens": 0}, ""),
        ({"max_tokens": 0, "stream": True}, "settings_conflict max_tokens"),
        ({"colour": "red"}, "?unknown_field colour"),
        ({"temperature": 1, "top_k": -1}, ""),
        ({"temperature": 0.5}, "sampling temperature"),
        ({"temperature": 0.5, "model": OLDER}, ""),
        ({"temperature": 2, "model": OLDER}, "sampling temperature"),
        ({"temperature": 1, "version": "2026-10-21"}, "sampling temperature"),
        ({"inference_geo": "us", "model": OLDER}, "feature_unsupported inference_geo"),
        ({"output_config": {"effort": "xhigh"}, "model": "claude-opus-4-6"}, "effort_level output_config.effort"),
        (
            {"output_config": {"effort": "max"}, "model": "claude-opus-5", "thinking": {"type": "disabled"}},
            "effort_without_thinking output_config.effort",
        ),
        ({"thinking": {"type": "disabled"}}, "thinking_type thinking"),
        (
            {"thinking": {"type": "enabled", "budget_tokens": 9}, "model": OLDER},
            "thinking_budget thinking.budget_tokens",
        ),
        (
            {"thinking": {"type": "enabled", "budget_tokens": 5000}, "model": OLDER},
            "thinking_budget thinking.budget_tokens",
        ),
        ({"thinking": {"type": "adaptive", "block_binding": {}}, "betas": []}, "beta_missing thinking.block_binding"),
        (
            {"compaction": {"type": "summarize"}, "context_management": {"edits": []}},
            "beta_missing compaction, settings_conflict compaction",
        ),
        ({"system": [text(" ")]}, "empty_text system[0]"),
        ({"system": ["Be brief."]}, "malformed system[0]"),
        ({"thread": THREAD, "system": "Be brief."}, "thread_continuation system"),
    ],
)
def test_tools_and_settings_are_checked_by_model(fields, expected):
    assert verdict(call(**fields)) == expected


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (call(messages=[]), "malformed messages"),
        (call("Hello"), "malformed messages[0]"),
        (call({"role": "user"}), "malformed messages[0].content"),
        (call({"role": "user", "content": ""}), "empty_message messages[0]"),
        (call(user({"type": "text"})), "malformed messages[0].content[0]"),
        (call(user({"type": "hologram"})), "?unknown_block_type messages[0].content[0]"),
        (call(user(), assistant()), "prefill messages[1]"),
        (call(user(), assistant({"type": "server_tool_use"})), ""),
        (call(user(), assistant("Dear"), model=OLDER), ""),
        (call(user(), assistant("Dear "), model=OLDER), "prefill messages[1].content[0]"),
        (call(user(), assistant(thought("s")), model=OLDER), "prefill messages[1].content[0]"),
        (call(user(text() | {"citations": [{}]})), ""),
        (call(user(text() | {"citations": [{}]}), version="2026-10-21"), "block_misplaced messages[0].content[0]"),
        (
            call(user(), assistant({"type": "document", "source": {}}), user(), version="2026-10-21"),
            "block_misplaced messages[1].content[0]",
        ),
        (call(user(result()), system(remove("track")), thread=THREAD), ""),
        (call(messages=[], thread=THREAD), ""),
        (call(user(image(8001))), "image messages[0].content[0]"),
        (call(user(image(3001), *[image()] * 19)), ""),
        (call(user(image(3001), *[image()] * 20)), "image messages[0].content[0]"),
        (call(user(image(media_type="image/bmp"))), "image messages[0].content[0]"),
        (call(user(*[image()] * 101), model=OLDER), "too_large messages"),
        (call(user(image(type="url")), logged=BEDROCK), "feature_unsupported messages[0].content[0]"),
    ],
)
def test_messages_are_checked_for_shape_and_ending(made, expected):
    assert verdict(made) == expected


def test_size_limits_depend_on_the_platform():
    heavy = user(image(data="A" * 6_000_000), "a" * 16_000_000)
    assert verdict(call(heavy)) == ""
    assert verdict(call(heavy, logged=BEDROCK)) == "too_large, image messages[0].content[0]"
