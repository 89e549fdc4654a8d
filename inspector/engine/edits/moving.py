"""Move a block one place up or down. It never passes to another role, which would change who is speaking."""

from inspector.engine.calls.request import Part, Request, block_path
from inspector.engine.edits import Edit, EditError
from inspector.engine.edits.blocks import MoveBlock
from inspector.engine.edits.body import SpliceMessages
from inspector.engine.edits.derive import name_of
from inspector.engine.edits.mid_conversation import turn_ends
from inspector.engine.edits.targets import Target, Turn
from inspector.engine.jsondata import dumps
from inspector.engine.rewrite.blocks import Place, blocks_in


def move_block(request: Request, place: Place, *, down: bool) -> list[Edit]:
    places = [one for one, _ in blocks_in(request, [place.section])]
    index = places.index(place)
    ahead = places[index + 1 :] if down else places[:index][::-1]
    if place.section == "messages":
        own = request.messages[place.message]
        alike = [one for one in ahead if _speaker(request.messages[one.message]) == _speaker(own)]
        if own.role == "system" and (not alike or alike[0] != ahead[0]):
            return move_system_message(request, place.message, down=down)
        if ahead and not alike:
            raise EditError(f"There is no {_way(down)} message of the same role to move this into.")
        ahead = alike
    if not ahead:
        return []
    beside = ahead[0]
    after = down == (beside.message == place.message)  # In another message, it lands at the near end.
    label = f"Move {name_of(request, place)} {'after' if after else 'before'} {name_of(request, beside)}"
    return [MoveBlock(Target.at(request, place), Target.at(request, beside), after, label=label)]


def move_system_message(request: Request, index: int, *, down: bool) -> list[Edit]:
    """All of it, to the end of the neighbouring user turn."""
    spoken = max((n for n in range(index) if request.messages[n].role != "system"), default=-1)
    ends = [end for end in turn_ends(request) if (end > index if down else end < spoken)]
    if not ends:
        raise EditError(f"A system message follows a user turn, and there is no {_way(down)} one.")
    end = ends[0] if down else ends[-1]
    taken = splice_out(request, index, f"Take the system message from {block_path('messages', index)}")
    message = dumps(request.messages[index].to_json()).decode()
    return [taken, SpliceMessages(Turn.at(request, end), (message,), label=f"Put it after messages[{end - down}]")]


def splice_out(request: Request, index: int, label: str, *instead: str) -> Edit:
    before = Turn.at(request, index - 1) if index else None
    return SpliceMessages(before, instead, (request.messages[index].key,), label=label)


def _speaker(message: Part) -> tuple[str, bool]:
    return message.role, message.is_turn_scoped


def _way(down: bool) -> str:
    return "later" if down else "earlier"
