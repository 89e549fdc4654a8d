import pytest

from inspector.engine.calls.call import Call
from inspector.engine.calls.request import Request
from inspector.engine.edits.abridged import Abridged
from inspector.engine.examples import LONG, call, history, message
from inspector.engine.tasks.sdk import Language


def sent(**fields):
    return Call(Request.from_json(call(9, **fields)["request"]))


def test_only_what_differs_is_shown_even_in_the_middle_of_a_long_prompt():
    before = sent(system=f"{LONG}\nCurrent time: 09:01\n{LONG}")
    after = sent(system=f"{LONG}\n{LONG}", messages=[*history(9), message("system", "Current time: 09:01")])
    abridged = Abridged(Language.PYTHON)
    old, new = abridged.call(before, after), abridged.call(after, before)
    assert "Current time: 09:01" in old.partition("system=")[2].partition("\n")[0]
    assert (
        '        ...,\n        {"role": "system", "content": [{"type": "text", "text": "Current time: 09:01"}]},' in new
    )
    assert len(old + new) < 700
    assert "track" not in old + new


@pytest.mark.parametrize(
    ("language", "spelled"), [(Language.PYTHON, "stream=True"), (Language.TYPESCRIPT, "stream: true")]
)
def test_it_speaks_the_language_and_keeps_text_in_strings(language, spelled):
    code = Abridged(language).call(sent(stream=True, **{"a\nb": '"\u202e\n'}), sent())
    assert spelled in code
    assert [line.isprintable() for line in code.split("\n")] == [True] * 5
