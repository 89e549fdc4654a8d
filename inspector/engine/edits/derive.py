"""Turn a request that was rewritten as JSON into the small edits that lead to it, so that they can apply elsewhere."""

from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein

from inspector.engine.calls.readable import one_line
from inspector.engine.calls.request import SECTIONS, Part, Request, Section
from inspector.engine.diff.block_diff import common_ends
from inspector.engine.edits import Edit, EditError
from inspector.engine.edits.blocks import (
    EditText,
    InsertBlock,
    RemoveBlock,
    ReplaceBlock,
    SetBreakpoint,
    breakpoint_of,
    marker_of,
)
from inspector.engine.edits.body import ReplaceBody, SetSetting, SpliceMessages
from inspector.engine.edits.targets import Target, Turn
from inspector.engine.edits.text import text_field, text_in
from inspector.engine.edits.wording import text_change
from inspector.engine.figures import counted
from inspector.engine.jsondata import dumps, printable
from inspector.engine.rewrite.blocks import Place, item_at, siblings

_MOST_EDITS = 40


def edits_between(request: Request, wanted: Request) -> list[Edit]:
    """Applied in order to `request`, they give exactly `wanted`."""
    edits: list[Edit] = []
    while len(edits) < _MOST_EDITS and (edit := next(_next_edits(request, wanted), None)):
        if (rewritten := edit.rewrite(request)) is None or rewritten.digest == request.digest:
            break
        request = rewritten
        edits.append(edit)
    if request.digest != wanted.digest:
        body = dumps(wanted.to_json()).decode()
        edits.append(ReplaceBody(request.digest.hex(), body, label="Rewrite the JSON of this one call"))
    return edits


def setting_edit(path: tuple[str, ...], json: str | None) -> SetSetting:
    name = printable(".".join(path))
    return SetSetting(path, json, label=f"Set {name} to {one_line(json, 60)}" if json else f"Remove {name}")


def block_edit(request: Request, place: Place, wanted: Part) -> Edit:
    """The narrowest edit that turns the block at this place into the wanted one."""
    old, target = item_at(request, place), Target.at(request, place)
    narrow: list[Edit] = [SetBreakpoint.at(request, place, breakpoint_of(wanted))]
    if (field := text_field(old.blocks[0])) and (after := text_in(wanted.blocks[0].value, field)) is not None:
        narrow.append(text_edit(request, place, after))
    for edit in narrow:
        if (result := edit.rewrite(request)) and item_at(result, place).digest == wanted.digest:
            return edit
    keeps_marker = marker_of(old) == marker_of(wanted)
    label = f"Rewrite {_changed_fields(old, wanted)}{name_of(request, place)}"
    return ReplaceBlock(target, _text_of(wanted), keeps_marker, label=label)


def _changed_fields(old: Part, new: Part) -> str:
    """Such as "input_schema of ". Empty where much of the block changed."""
    one, other = old.blocks[0].value, new.blocks[0].value
    names = [name for name in one | other if dumps(one.get(name)) != dumps(other.get(name))]
    return f"{one_line(' and '.join(names), 60)} of " if 0 < len(names) < 3 else ""


def text_edit(request: Request, place: Place, after: str) -> EditText:
    block = item_at(request, place).blocks[0]
    if (field := text_field(block)) is None:
        raise EditError("This block has no text. Edit it as JSON.")
    before = text_in(block.value, field) or ""
    label = text_change(before, after, name_of(request, place))
    return EditText(Target.at(request, place), field, before, after, label=label)


def name_of(request: Request, place: Place) -> str:
    name = item_at(request, place).blocks[0].name if place.section == "tools" else ""
    return f"the tool {one_line(name, 60)}" if name else place.path


def _next_edits(request: Request, wanted: Request) -> Iterator[Edit]:
    """Only the first is to be used, since it shifts the places of the others."""
    for name in request.settings | wanted.settings:
        old, new = (dumps(one.settings[name]).decode() if name in one.settings else None for one in (request, wanted))
        if name not in SECTIONS and old != new:
            yield setting_edit((name,), new)
    sections: tuple[Section, ...] = ("tools", "system")
    for section in sections:
        yield from _block_edits(request, wanted, Place(section, 0, 0))
    yield from _message_edits(request, wanted)


def _block_edits(request: Request, wanted: Request, start: Place) -> Iterator[Edit]:
    old, new = siblings(request, start), siblings(wanted, start)
    for change in Levenshtein.editops([item.digest for item in old], [item.digest for item in new]):
        place = start._replace(position=change.src_pos)
        if change.tag == "replace":
            yield block_edit(request, place, new[change.dest_pos])
        elif change.tag == "delete":
            yield RemoveBlock(Target.at(request, place), label=f"Remove {name_of(request, place)}")
        else:
            neighbour = Target.at(request, start._replace(position=max(0, place.position - 1))) if old else None
            json, label = _text_of(new[change.dest_pos]), f"Add {name_of(wanted, place)}"
            yield InsertBlock(start.section, json, neighbour, place.position > 0, label=label)


def _message_edits(request: Request, wanted: Request) -> Iterator[Edit]:
    old, new = ([message.digest for message in one.messages] for one in (request, wanted))
    if old == new:
        return
    start, end = common_ends(old, new)
    gone, come = request.messages[start : len(old) - end], wanted.messages[start : len(new) - end]
    if gone and come and _differ_only_in_blocks(gone[0], come[0]):
        yield from _block_edits(request, wanted, Place("messages", start, 0))
    changes = [f"{verb} {counted(len(some), 'message')}" for verb, some in (("remove", gone), ("add", come)) if some]
    yield SpliceMessages(
        Turn.at(request, start - 1) if start else None,
        tuple(map(_text_of, come)),
        tuple(message.key for message in gone),
        label=f"{' and '.join(changes).capitalize()} at messages[{start}]",
    )


def _differ_only_in_blocks(one: Part, other: Part) -> bool:
    return bool(one.blocks and other.blocks) and one.fields | {"content": []} == other.fields | {"content": []}


def _text_of(part: Part) -> str:
    return dumps(part.to_json()).decode()
