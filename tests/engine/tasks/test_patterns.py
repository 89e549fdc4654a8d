"""The Python of a task, run as it is printed."""

import ast
import copy
from types import SimpleNamespace

import pytest

from inspector.engine.calls.call import Call
from inspector.engine.examples import LONG, MARKER, call, text, tool
from inspector.engine.tasks.miss import ShownMiss
from inspector.engine.tasks.patterns import before_and_after, patterns
from inspector.engine.tasks.sdk import Language
from inspector.engine.verdict import Verdict
from tests.api.logs import analysis_of
from tests.engine.tasks.tasks import after, as_log, task_of

TRACK, WEIGH = tool("track"), tool("weigh")
CHANGING = {
    "clock": lambda n: {"system": [text(f"It is 09:0{n}.\n{LONG}") | MARKER]},
    "passages": lambda n: {"system": [text(f"{LONG}\n{f'Passage {chr(97 + n)} is long. ' * 40}") | MARKER]},
    "tools": lambda n: {"tools": [TRACK, WEIGH][:n]},
    "definition": lambda n: {"tools": [tool("track", ("code", "town")[:n])]},
    "effort": lambda n: {"output_config": {"effort": ("low", "high")[n % 2]}},
}


def test_both_languages_have_the_same_patterns_and_the_python_parses():
    assert patterns(Language.PYTHON).keys() == patterns(Language.TYPESCRIPT).keys()
    miss = ShownMiss(Verdict(0, 0), Call(), None)
    for name in patterns(Language.PYTHON):
        assert all(map(ast.parse, before_and_after(name, miss, Language.PYTHON)))
        assert "$" not in "".join(before_and_after(name, miss, Language.TYPESCRIPT))


@pytest.mark.parametrize(
    ("what", "model"),
    [*((what, "claude-opus-5-5") for what in CHANGING), ("clock", "claude-sonnet-4-6"), ("tools", "claude-sonnet-4-6")],
)
def test_the_code_after_is_valid_and_hits(what, model):
    code = after(task_of([call(n, model=model, **CHANGING[what](n)) for n in (1, 2)]))
    lines = []

    def create(betas=(), **request):
        headers = {"anthropic-version": "2026-10-21", "anthropic-beta": ",".join(betas)}
        lines.append({"headers": headers, "request": copy.deepcopy(request)})

    client = SimpleNamespace(messages=SimpleNamespace(create=create))
    client.beta = client
    options = {"model": model, "max_tokens": 100} | ({} if what == "passages" else MARKER)
    options |= {} if "system=" in code else {"system": LONG}
    names = {"client": client, "options": options, "history": [], "INSTRUCTIONS": LONG, "FIRST_EFFORT": "low"}
    names |= {"FIRST_TOOLS": [TRACK], "LATER_TOOLS": [WEIGH], "ALL_TOOLS": [TRACK, WEIGH], "effort_in_force": "low"}
    for n, word in enumerate(["one", "two", "three"]):
        names |= {"question": f"Question {word}. " * 99, "changing_line": f"It is 09:0{n}.", "passages": word * 300}
        names |= {"names_added": ["weigh"] * (n == 1), "names_removed": ["weigh"] * (n == 2), "tools_for_now": [TRACK]}
        names |= {"effort": ("low", "high")[n % 2], "definition_changed": n, "new_definition": tool("track", (word,))}
        exec(code, names)
        names["history"].append({"role": "assistant", "content": f"Answer {word}."})
    verdicts = analysis_of(as_log(lines)).verdicts
    assert [(one.cause, one.problems) for one in verdicts] == [(None, ())] * 3
    assert 0 < verdicts[1].predicted.read < verdicts[2].predicted.read
