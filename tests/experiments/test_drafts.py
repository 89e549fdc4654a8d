import html
import json
import re

import pytest

from inspector.conversations.storage.deleting import delete_calls
from inspector.conversations.storage.store import Store
from inspector.engine.jsondata import dumps, pretty
from inspector.experiments import steps
from inspector.experiments.copies import copies_of, originals_of
from inspector.experiments.drafts import Draft
from inspector.experiments.models import Experiment, Run
from inspector.experiments.proposals import proposal_of
from tests.experiments.traffic import POLICY, body, call, text, tool


def current(experiment):
    return Draft(experiment, experiment.variants.get())


def edited(experiment):
    return current(experiment).call.request.to_json()


def test_an_edit_changes_the_draft_and_never_the_logged_call(draft, project):
    assert edited(draft) == body(2, clock=False)
    assert Store(project).call(draft.call_ids[1]).request.to_json() == body(2)


def test_the_person_chooses_whether_the_edit_was_there_all_along(draft, person):
    assert current(draft).prediction.verdicts[1].cause is None
    person.edits(draft, "arrival", all_along="no")
    assert current(draft).prediction.verdicts[1].cause == "system_changed"


def test_typing_on_in_one_box_is_one_edit_and_typing_it_back_is_none(draft, person):
    person.edits(draft, "text", path="system[0]", text="Be brief.")
    assert len(current(draft).edits) == 1
    person.edits(draft, "text", path="system[0]", text=body(2)["system"][0]["text"].replace("\n", "\r\n"))
    assert current(draft).edits == []


def test_saving_the_json_as_it_was_shown_is_no_edit(person, load):
    odd = body(0, system="\nA\r\nB\0C\ud83d\u2028", metadata={"n": 10**30, "f": 1.5})
    experiment = person.opens_draft(load([odd])[0])
    page = person.client.get(experiment.get_absolute_url(), {"tab": "json"}).content.decode()
    shown = html.unescape(re.search(r"data-json>(.*?)</textarea>", page, re.DOTALL)[1])
    assert person.edits(experiment, "json", text=shown.replace("\n", "\r\n")).status_code == 200
    assert current(experiment).edits == []
    person.edits(experiment, "json", text=shown.replace("A\\r", "Z\\r"))
    assert edited(experiment) == odd | {"system": "\nZ\r\nB\0C\ud83d\u2028"}


def test_a_second_editor_is_told_and_overwrites_nothing(draft, person):
    seen = draft.variants.get().version
    person.edits(draft, "remove", path="tools[1]", version=seen)
    response = person.edits(draft, "text", path="system[0]", text="Mine.", version=seen)
    assert response.status_code == 409
    assert b"Someone else changed this" in response.content
    assert edited(draft) == body(2, clock=False, tools=[tool("track")])


@pytest.mark.parametrize(
    ("action", "fields", "check"),
    [
        ("move", {"path": "tools[0]", "to": "down"}, lambda b: b["tools"] == [tool("refund"), tool("track")]),
        ("move", {"path": "tools[0]", "to": "up"}, lambda b: b["tools"] == [tool("track"), tool("refund")]),
        ("add", {"kind": "tool", "text": json.dumps(tool("x"))}, lambda b: b["tools"][2] == tool("x")),
        ("add", {"kind": "system", "text": "A\r\nB"}, lambda b: b["system"][1] == text("A\nB")),
        ("add", {"kind": "assistant", "text": "Hi"}, lambda b: b["messages"][5]["content"] == [text("Hi")]),
        ("add", {"path": "messages[0].content[0]", "text": "P"}, lambda b: b["messages"][0]["content"][1] == text("P")),
        ("block-json", {"path": "tools[1]", "text": json.dumps(tool("x"))}, lambda b: b["tools"][1] == tool("x")),
        ("breakpoint", {"path": "system[0]", "ttl": "1h"}, lambda b: b["system"][0]["cache_control"]["ttl"] == "1h"),
        ("breakpoint", {"path": "system[0]", "ttl": ""}, lambda b: "cache_control" not in b["system"][0]),
        ("setting", {"name": "model", "value": "claude-haiku-4-5"}, lambda b: b["model"] == "claude-haiku-4-5"),
        (
            "setting",
            {"name": "output_config.effort", "value": '"low"'},
            lambda b: b["output_config"]["effort"] == "low",
        ),
        ("instruction", {"text": "Be kind.", "turn": "0"}, lambda b: b["messages"][1]["role"] == "system"),
        ("user-input", {"text": "And 12?"}, lambda b: b["messages"][5]["content"][0]["text"].endswith("And 12?")),
        (
            "tool-change",
            {"change": "withdraw refund"},
            lambda b: b["messages"][5]["content"][0]["type"] == "tool_removal",
        ),
        ("effort", {"level": "low"}, lambda b: b["messages"][5]["output_config"] == {"effort": "low"}),
        ("undo", {"step": "0"}, lambda b: b == body(2)),
    ],
)
def test_each_control_makes_its_edit(draft, person, action, fields, check):
    assert person.edits(draft, action, **fields).status_code == 200
    assert check(edited(draft))


@pytest.mark.parametrize(
    ("action", "fields", "reason"),
    [
        ("json", {"text": "{"}, "not valid JSON"),
        ("json", {"text": "[]"}, "must be a JSON object"),
        ("json", {"text": "[" * 5000}, "200 levels of nesting"),
        ("remove", {"path": "messages[99].content[0]"}, "no such block"),
        ("text", {"path": "messages[1].content[0]", "text": "x"}, "has no text"),
        ("instruction", {"text": " "}, "Write some text"),
        ("setting", {"name": "max_tokens", "value": "many"}, "whole number"),
        ("setting", {"name": "thinking", "value": "{"}, "no longer on offer"),
    ],
)
def test_bad_input_is_explained_and_loses_nothing(draft, person, action, fields, reason):
    response = person.edits(draft, action, **fields)
    assert (response.status_code, reason in response.content.decode()) == (422, True)
    assert edited(draft) == body(2, clock=False)


@pytest.mark.parametrize(
    "shape",
    [{}, {"messages": 3, "tools": "x", "system": {"a": 1}}, {"messages": [1, {"role": 2, "content": [None, "a"]}]}],
)
def test_a_body_of_any_shape_can_be_saved_shown_and_resent(draft, person, run_jobs, api, shape):
    assert b"would refuse" in person.edits(draft, "json", text=json.dumps(shape)).content
    assert dumps(edited(draft)) == dumps(shape)
    for tab in ("blocks", "settings", "json"):
        person.reads(f"{draft.get_absolute_url()}?tab={tab}")
    person.reads(person.url("take-home", draft.variants.get().pk))
    person.post("resend-simulated", draft.pk)
    run_jobs()
    assert "would refuse" in person.reads(Run.objects.get())
    assert "Send it anyway" in person.reads(person.prepares(draft))


def test_a_key_typed_into_a_draft_is_masked(draft, person):
    response = person.edits(draft, "text", path="system[0]", text="Use sk-ant-api03-abcdefghijkl")
    assert "sk-ant" not in pretty(edited(draft)) + response.content.decode()


def test_an_edit_before_bound_thinking_is_flagged_and_mended_in_a_click(person, load):
    bodies = [body(turn, clock=False, model="claude-opus-5-6") for turn in range(3)]
    for request in bodies[1:]:
        request["messages"][1]["content"].insert(0, {"type": "thinking", "thinking": "", "signature": "c2ln"})
    experiment = person.opens_draft(load(bodies)[2])
    assert current(experiment).problems == []
    person.edits(experiment, "text", path="system[0]", text=POLICY)
    [problem] = current(experiment).problems
    assert (problem.severity, problem.code) == ("error", "thinking_invalidated")
    person.edits(experiment, "drop-thinking", path=problem.path)
    assert current(experiment).problems == []


def test_a_side_call_can_take_over_what_differs_from_its_parent(person, load):
    side_call = body(4, tools=[tool("read")], system="Summarise. " * 300)
    parent = body(3)
    parent["messages"][0]["content"].insert(0, text("A reminder."))
    experiment = person.opens_draft(load([parent, side_call])[1])
    assert "Use the preceding call's tools and system" in person.reads(experiment)
    person.edits(experiment, "match")
    assert edited(experiment) == body(4, system=body(3)["system"])
    assert "Use the preceding call's messages[0]" in person.reads(experiment)
    person.edits(experiment, "match")
    assert current(experiment).calls[0].request.to_json() == parent
    assert current(experiment).prediction.verdicts[1].cause is None


def test_a_setting_typed_at_the_top_of_the_json_is_one_edit(person, load):
    experiment = person.opens_draft(load()[1])
    person.edits(experiment, "json", text=json.dumps({"top_k": 5} | body(1)))
    assert [edit.label for edit in current(experiment).edits] == ["Set top_k to 5"]


def test_putting_back_a_tool_does_not_give_it_twice_to_the_preceding_call(person, load):
    experiment = person.opens_draft(load([body(0, clock=False), body(1, clock=False, tools=[tool("track")])])[1])
    person.edits(experiment, "add", kind="tool", text=json.dumps(tool("refund")))
    assert [one.request.to_json() for one in current(experiment).calls] == [body(turn, clock=False) for turn in (0, 1)]


def test_a_refused_call_is_predicted_once_it_is_mended(person, load):
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": "No."}}
    experiment = person.opens_draft(load([body(0, max_tokens=-1)], status=400, response=error)[0])
    assert "would refuse" in person.reads(experiment)
    person.edits(experiment, "setting", name="max_tokens", value="5")
    assert current(experiment).prediction.verdicts[1].billed.read > 0


def test_a_draft_outlives_its_calls_and_says_that_it_keeps_a_copy(draft, person, project):
    ids = Store(project).all_ids()
    assert copies_of(project, ids[:1]) == []
    assert copies_of(project, ids) == [(draft.name, draft.get_absolute_url())]
    delete_calls(project, ids, None)
    originals_of.cache_clear()
    assert "logged call has been deleted" in person.reads(draft)
    assert edited(draft) == body(2, clock=False)


def test_two_thousand_blocks_are_folded_and_come_on_demand(person, load):
    experiment = person.opens_draft(load([body(1000)])[0])
    page = person.reads(experiment)
    assert page.count('class="edit-row"') < 10
    more = person.reads(html.unescape(re.search(r'class="folded"[^>]* hx-get="(.*?)"', page)[1]))
    assert (more.count('class="edit-row"'), more.count('class="folded"')) == (60, 1)


def test_a_simulated_resend_is_frozen_and_never_looks_measured(draft, person, run_jobs):
    person.post("resend-simulated", draft.pk)
    person.edits(draft, "undo", step=0)
    run_jobs()
    page = person.reads(Run.objects.get())
    assert re.search(r"Simulated: the edit saves <span class=\"good\">≈ \$0\.0\d+", page)
    assert "reported by the API" not in page


def test_opening_a_call_twice_makes_one_draft_until_it_is_edited(person, load):
    ids = load()
    first = person.opens_draft(ids[1])
    assert person.opens_draft(ids[1]) == first
    person.removes_clock(first)
    assert person.opens_draft(ids[1]) != first


def test_a_call_without_a_body_says_that_there_is_nothing_to_edit(person, load):
    response = person.post("draft-call", load([body(0)], request=None)[0])
    assert "nothing to edit" in person.reads(response.url)
    assert not Experiment.objects.exists()


def test_a_proposal_holds_the_requests_before_and_after(draft):
    proposal = proposal_of(draft.variants.get())
    assert proposal.before[proposal.focus].request.to_json() == body(2)
    assert proposal.after[proposal.focus].request.to_json() == body(2, clock=False)
    assert [step.label for step in proposal.steps] == ["Remove “Current time: 2026-12-01 09:02:00” from system[0]"]


def test_steps_stored_by_this_version_still_find_their_blocks():
    stored = b"""{"format": 1, "steps": [{"type": "Fix", "fix": {"kind": "system"}},
        {"type": "RemoveBlock", "label": "", "target": {"section": "messages", "key": 274682865507800783}}]}"""
    fix, removal = steps.decode(stored)
    assert fix.label == "Keep the system prompt fixed"
    assert removal.apply(call(body(1))).request.to_json()["messages"] == body(1)["messages"][1:]
