import json

import pytest

from tests.engine.bodies import assistant, effort, system, user
from tests.experiments.test_drafts import current, edited
from tests.experiments.traffic import body, tool

CHAT = [user("One"), assistant("Two"), user("Three"), assistant("Four"), user("Five")]


def chat(index, message):
    return [*CHAT[:index], message, *CHAT[index:]]


@pytest.fixture
def draft_of(person, load):
    return lambda messages: person.opens_draft(load([body(0, messages=messages)])[0])


def test_a_change_of_effort_has_a_row_and_can_be_removed(person, draft_of):
    draft = draft_of(CHAT)
    rows = person.edits(draft, "effort", level="low", turn=2).context["rows"]
    assert [(row.path, row.preview, row.edited) for row in rows if row.kind == "effort"] == [
        ("messages[3]", "low", True)
    ]
    person.edits(draft, "remove", path="messages[3]")
    assert edited(draft)["messages"] == CHAT


def test_removing_the_effort_keeps_the_instruction_beside_it(person, draft_of):
    draft = draft_of(chat(3, effort("low") | system()))
    person.edits(draft, "remove", path="messages[3]")
    assert edited(draft)["messages"] == chat(3, system())


@pytest.mark.parametrize(("message", "path"), [(system(), "messages[3].content[0]"), (effort("low"), "messages[3]")])
@pytest.mark.parametrize(("to", "index"), [("up", 1), ("down", 5)])
def test_a_system_message_moves_to_the_next_turn_and_stays_one(person, draft_of, message, path, to, index):
    draft = draft_of(chat(3, message))
    page = person.edits(draft, "move", path=path, to=to, order=6).context
    assert edited(draft)["messages"] == chat(index, message)
    assert page["outline"].row(page["focus"]).path == path.replace("3", str(index))
    refused = person.edits(draft, "move", path=path.replace("3", str(index)), to=to)
    assert "A system message follows a user turn" in refused.text


def test_user_text_never_passes_to_another_role(person, draft_of):
    draft = draft_of(chat(3, system()))
    person.edits(draft, "move", path="messages[2].content[0]", to="down")
    assert edited(draft)["messages"][-3:] == [system(), assistant("Four"), user("Three", "Five")]
    assert "of the same role" in person.edits(draft, "move", path="messages[1].content[0]", to="up").text


def test_a_block_that_was_edited_as_json_names_the_field(person, draft_of):
    draft = draft_of(CHAT)
    person.edits(draft, "block-json", path="tools[0]", text=json.dumps(tool("track") | {"strict": True}))
    assert [edit.label for edit in current(draft).edits] == ["Rewrite strict of the tool track"]
