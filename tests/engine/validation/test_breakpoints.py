import pytest

from tests.engine.bodies import (
    HOUR,
    MARK,
    TURN_SCOPED,
    assistant,
    call,
    result,
    system,
    text,
    thought,
    tool,
    use,
    user,
)
from tests.engine.validation.verdicts import BEDROCK, verdict

FIRST = "messages[0].content[0]"


def marked(**marker):
    return user(text() | {"cache_control": {"type": "ephemeral"} | marker})


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (call(user(*[text() | MARK] * 4, text() | {"cache_control": None})), ""),
        (call(user(*[text() | MARK] * 5)), "too_many_breakpoints messages[0].content[4]"),
        (call(user(*[text() | MARK] * 4), **MARK), "too_many_breakpoints cache_control"),
        (call(marked(), system=[text() | HOUR], **MARK), ""),
        (call(system=[text() | HOUR], tools=[tool("track") | MARK]), "ttl_order system[0]"),
        (call(system=[text() | MARK], **HOUR), "ttl_order cache_control"),
        (call(marked(ttl="1h"), **MARK), "ttl_conflict cache_control"),
        (call(marked(ttl="1h"), system() | TURN_SCOPED, **MARK), "ttl_conflict cache_control"),
        (call(marked(ttl="1h"), system(), **MARK), ""),
        (call(logged=BEDROCK, **MARK), "feature_unsupported cache_control"),
        (call(marked(ttl=None)), f"malformed_breakpoint {FIRST}"),
        (call(marked(ttl="2h")), f"malformed_breakpoint {FIRST}"),
        (call(marked(type="lasting")), f"malformed_breakpoint {FIRST}"),
        (call(cache_control=True), "malformed_breakpoint cache_control"),
        (call(marked(scope="global")), f"beta_missing {FIRST}"),
        (call(marked(scope="global"), betas=["prompt-caching-scope-2026-01-05"]), f"?beta_unconfirmed {FIRST}"),
        (call(user(text("") | MARK)), f"empty_text {FIRST}, breakpoint_misplaced {FIRST}"),
        (call(user(), assistant(thought("s") | MARK, "Yes"), user()), "breakpoint_misplaced messages[1].content[0]"),
        (call(tools=[tool("a"), tool("b", defer_loading=True) | MARK]), "breakpoint_misplaced tools[1]"),
        (call(tools=[tool("a", input_schema={"type": "object", "cache_control": 1})]), ""),
    ],
)
def test_breakpoints_are_counted_ordered_and_placed(made, expected):
    assert verdict(made) == expected


@pytest.mark.parametrize(("inner", "sign"), [([text() | MARK, text()], ""), ([text(), text() | MARK], "?")])
def test_inside_a_tool_result_only_the_last_block_may_get_away_with_one(inner, sign):
    made = call(user(), assistant(use()), user(result(content=inner)))
    assert verdict(made) == f"{sign}breakpoint_misplaced messages[2].content[0]"
