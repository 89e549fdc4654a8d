import json

import pytest

from inspector.engine.edits.blocks import EditText, InsertBlock, ReplaceBlock
from inspector.engine.edits.body import ReplaceSection, SpliceMessages
from inspector.engine.edits.targets import Target
from inspector.engine.edits.typed_text import LoggedText

SYSTEM = "You help Ann Smith of Elm Road.\nRefunds take 30 days.\nNever mention the weather."
TOOL = {"name": "track", "description": "Tracks a parcel for Ann.", "input_schema": {"type": "object"}}
LOGGED = LoggedText([{"type": "text", "text": SYSTEM}, TOOL, "我的地址是北京市朝阳区"])
TARGET = Target("system", 1)


@pytest.mark.parametrize(
    ("before", "after", "typed"),
    [
        (SYSTEM, SYSTEM.replace("30", "60"), "[…]60[…]"),
        (SYSTEM, f"{SYSTEM}\nBe brief, and be kind.", "[…]\nBe brief, and be kind."),
        (SYSTEM, SYSTEM.replace("Refunds take 30 days.\n", ""), ""),
        (SYSTEM, "\n".join(reversed(SYSTEM.split("\n"))), ""),
        ("Hello", f"Hello\n{SYSTEM}", ""),
        ("我的地址是北京市朝阳区", "我的住址是北京市朝阳区", "[…]住[…]"),
    ],
)
def test_a_changed_text_keeps_only_its_new_words(before, after, typed):
    assert LOGGED.typed_in(EditText(TARGET, ("text",), before, after, label="")) == typed


def test_rewritten_json_keeps_only_what_differs():
    schema = {"type": "object", "properties": {"postcode": {"type": "string"}}}
    tool = TOOL | {"description": "Tracks a parcel for Ann, quickly.", "input_schema": schema}

    typed = LOGGED.typed_in(ReplaceBlock(TARGET, json.dumps(tool), label=""))

    assert "quickly" in typed
    assert "postcode" in typed
    assert "Ann" not in typed
    assert "track" not in typed


def test_a_new_block_stays_whole_and_a_copied_one_goes():
    block = {"type": "text", "text": "Sign off with a haiku."}
    copied = json.dumps({"role": "user", "content": [{"type": "text", "text": SYSTEM}]})

    assert json.loads(LOGGED.typed_in(InsertBlock("system", json.dumps(block), label=""))) == block
    assert LOGGED.typed_in(SpliceMessages(None, (copied,), (1,), label="")) == ""
    assert LOGGED.typed_in(ReplaceSection("tools", 1, (json.dumps(TOOL),), label="")) == ""
