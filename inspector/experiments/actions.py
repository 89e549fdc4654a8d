"""What each control of the editor does: from the call as it stands and the form's fields, to edits."""

from collections.abc import Callable, Mapping
from typing import Any

from inspector.engine.calls.call import Call
from inspector.engine.calls.readable import one_line
from inspector.engine.calls.request import SECTIONS, Request, Ttl, block_path
from inspector.engine.calls.tool_offer import tool_name
from inspector.engine.edits import Edit, EditError, mid_conversation
from inspector.engine.edits.blocks import DropThinking, InsertBlock, RemoveBlock, SetBreakpoint, has_tool
from inspector.engine.edits.body import SetBetas, SpliceMessages
from inspector.engine.edits.derive import block_edit, edits_between, name_of, setting_edit, text_edit
from inspector.engine.edits.moving import move_block, move_system_message, splice_out
from inspector.engine.edits.targets import Target, Turn, place_at
from inspector.engine.edits.text import as_typed, text_field, text_in
from inspector.engine.jsondata import Json, dumps
from inspector.engine.rewrite.blocks import Place, item_at, item_of
from inspector.experiments.outline import changes_effort
from inspector.experiments.settings_fields import setting_value
from inspector.formats.limits import parse
from inspector.formats.masking import mask_value

_TTLS: dict[str, Ttl] = {"5m": "5m", "1h": "1h"}


class Form:
    """A control's fields, and the call that they speak of. Credentials are masked, as they are in a log."""

    def __init__(self, call: Call, fields: Mapping[str, Any]) -> None:
        self.call, self.request, self.fields = call, call.request or Request({}), fields

    def __getitem__(self, name: str) -> str:
        return str(self.fields.get(name, ""))

    @property
    def place(self) -> Place:
        return place_at(self.request, self["path"])

    @property
    def effort_message(self) -> int | None:
        """A change of effort is no block, so its row has the path of its message."""
        changes = (index for index, message in enumerate(self.request.messages) if changes_effort(message))
        return next((index for index in changes if block_path("messages", index) == self["path"]), None)

    @property
    def text(self) -> str:
        if not self["text"].strip():
            raise EditError("Write some text first.")
        return str(mask_value(self["text"].replace("\r\n", "\n")))

    @property
    def json(self) -> Json:
        try:
            value = mask_value(parse(self["text"]))
        except ValueError as error:
            raise EditError(f"That is not valid JSON: {one_line(str(error), 200)}") from None
        if not isinstance(value, dict):
            raise EditError("That must be a JSON object, in curly braces.")
        return value

    @property
    def turn(self) -> int | None:
        return int(self["turn"]) if self["turn"].isdecimal() and len(self["turn"]) < 9 else None


def _text(form: Form) -> list[Edit]:
    block = item_at(form.request, form.place).blocks[0]
    original = text_in(block.value, text_field(block) or ()) or ""
    typed = as_typed(original, form["text"])
    return [text_edit(form.request, form.place, mask_value(typed))] if typed != original else []


def _block_json(form: Form) -> list[Edit]:
    wanted = item_of(form.json)
    old = item_at(form.request, form.place)
    unchanged = wanted.digest == old.digest or (not old.markers and dumps(old.blocks[0].value) == dumps(form.json))
    return [] if unchanged else [block_edit(form.request, form.place, wanted)]


def _json(form: Form) -> list[Edit]:
    """A new setting goes last. Its place means nothing to the API, and keeping it would take a second edit."""
    typed, known = form.json, {*form.request.settings, *SECTIONS}
    ordered = {name: typed[name] for name in sorted(typed, key=lambda name: name not in known)}
    return edits_between(form.request, Request.from_json(ordered))


def _move(form: Form) -> list[Edit]:
    if (index := form.effort_message) is not None:
        return move_system_message(form.request, index, down=form["to"] == "down")
    return move_block(form.request, form.place, down=form["to"] == "down")


def _remove(form: Form) -> list[Edit]:
    if (index := form.effort_message) is not None:
        message = form.request.messages[index]
        rest = {name: value for name, value in message.to_json().items() if name != "output_config"}
        kept = [dumps(rest).decode()] if message.blocks else []
        return [splice_out(form.request, index, f"Remove the change of effort at {form['path']}", *kept)]
    return [RemoveBlock(Target.at(form.request, form.place), label=f"Remove {name_of(form.request, form.place)}")]


def _add(form: Form) -> list[Edit]:
    """A tool, a system block, a message, or a text block after a given one."""
    if form["kind"] == "tool":
        if has_tool(form.request, name := tool_name(form.json)):
            raise EditError("There is a tool of that name already.")
        return [InsertBlock("tools", dumps(form.json).decode(), label=f"Add the tool {one_line(name, 60)}")]
    block, quoted = {"type": "text", "text": form.text}, f"“{one_line(form.text, 40)}”"
    if form["kind"] == "system":
        return [InsertBlock("system", dumps(block).decode(), label=f"Add {quoted} to the system prompt")]
    if form["kind"] in ("user", "assistant"):
        last = Turn.at(form.request, len(form.request.messages) - 1) if form.request.messages else None
        message = dumps({"role": form["kind"], "content": [block]}).decode()
        return [SpliceMessages(last, (message,), label=f"Add the {form['kind']} message {quoted}")]
    beside, label = Target.at(form.request, form.place), f"Add {quoted} after {form.place.path}"
    return [InsertBlock(form.place.section, dumps(block).decode(), beside, label=label)]


def _drop_thinking(form: Form) -> list[Edit]:
    return [DropThinking(Target.at(form.request, form.place), label=f"Drop the thinking from {form.place.path} on")]


def _setting(form: Form) -> list[Edit]:
    return [setting_edit(*setting_value(form.call, form["name"], mask_value(form["value"].strip())))]


def _betas(form: Form) -> list[Edit]:
    old, new = form.call.betas or frozenset(), set(mask_value(form["value"]).replace(",", " ").split())
    added, removed = tuple(sorted(new - old)), tuple(sorted(old - new))
    label = one_line("Betas: " + ", ".join([*(f"+ {b}" for b in added), *(f"− {b}" for b in removed)]), 200)
    return [SetBetas(added, removed, label=label)] if added or removed else []


def _tool_change(form: Form) -> list[Edit]:
    verb, _, name = form["change"].partition(" ")
    if form["text"].strip() or not name:
        return mid_conversation.offer_new_tool(form.call, form.turn, form.json)
    return mid_conversation.change_tool(form.call, form.turn, name, offer=verb == "offer")


ACTIONS: dict[str, Callable[[Form], list[Edit]]] = {
    "text": _text,
    "block-json": _block_json,
    "json": _json,
    "breakpoint": lambda form: [SetBreakpoint.at(form.request, form.place, _TTLS.get(form["ttl"]))],
    "move": _move,
    "remove": _remove,
    "add": _add,
    "drop-thinking": _drop_thinking,
    "setting": _setting,
    "betas": _betas,
    "instruction": lambda form: mid_conversation.add_instruction(
        form.call, form.turn, form.text, this_turn_only=bool(form["this_turn_only"])
    ),
    "user-input": lambda form: mid_conversation.pass_on_user_input(form.call, form.turn, form.text),
    "tool-change": _tool_change,
    "effort": lambda form: mid_conversation.change_effort(form.call, form.turn, one_line(form["level"], 20)),
}
# These come from a box that is being typed in, so the page around it is left as it is.
TYPED = frozenset({"text", "block-json", "json", "setting", "betas"})
