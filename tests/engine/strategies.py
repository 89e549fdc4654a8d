"""Random logs: a few conversations that take turns, and now and then go wrong."""

from dataclasses import replace

from hypothesis import strategies as st

from inspector.engine.analysis import Analysis
from tests.engine.bodies import HOUR, MARK, assistant, text
from tests.engine.traffic import POLICY, TOOLS, history, marked, turn, usage

SLIPS = {
    "none": lambda messages, at: {},
    "clock": lambda messages, at: {"system": [text(f"Second {at}. {POLICY}") | MARK]},
    "reorder": lambda messages, at: {"tools": marked(TOOLS[::-1])},
    "model": lambda messages, at: {"model": "claude-sonnet-5-5"},
    "hour": lambda messages, at: {"mark": HOUR},
    "unmarked": lambda messages, at: {"mark": None},
    "window": lambda messages, at: {"messages": messages[-3:]},
    "edit": lambda messages, at: {"messages": [m if i != 1 else assistant("Edited.") for i, m in enumerate(messages)]},
    "slow": lambda messages, at: {"logged": {"duration_ms": 30_000}},
    "failed": lambda messages, at: {"logged": {"status": 529}},
}
STEPS = st.tuples(
    st.sampled_from("abc"), st.sampled_from([1, 20, 20, 400, 5000]), st.sampled_from([*SLIPS, *["none"] * 6])
)


@st.composite
def logs(draw):
    """Calls in order of time. Some have usage, and some of those have no body."""
    calls, at, turns = [], 0, dict.fromkeys("abc", 0)
    for topic, gap, slip in draw(st.lists(STEPS, min_size=2, max_size=12)):
        at, turns[topic] = at + gap, turns[topic] + 1
        messages = history(turns[topic], topic)
        calls.append(turn(**{"messages": messages, "at": at} | SLIPS[slip](messages, at)))
    kinds = draw(st.lists(st.sampled_from(["body", "both", "both", "usage"]), min_size=len(calls), max_size=len(calls)))
    return [_logged_as(*one) for one in zip(kinds, calls, Analysis(calls).verdicts, strict=True)]


def _logged_as(kind, call, verdict):
    if kind == "body" or call.failed:
        return call
    billed = verdict.billed
    reported = usage(billed.uncached, billed.read, billed.written, billed.written_1h)
    response = {"id": f"msg_{verdict.call}", "model": call.model_name, "usage": reported}
    return replace(call, response=response, request=call.request if kind == "both" else None)
