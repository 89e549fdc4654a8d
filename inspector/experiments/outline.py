"""A draft's blocks as the editor lists them. Long runs that nothing happened to are folded."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from inspector.conversations.outcomes import Outcome, outcome_of
from inspector.engine.calls.block import Block
from inspector.engine.calls.readable import one_line, words_of
from inspector.engine.calls.request import Part, Request, Ttl, block_path
from inspector.engine.calls.tool_offer import tool_name
from inspector.engine.edits.blocks import breakpoint_of
from inspector.engine.jsondata import as_dict, as_text, dumps
from inspector.engine.rewrite.blocks import Place, blocks_in, item_at
from inspector.experiments.drafts import Draft

UNFOLDED = 60  # The most rows that are shown unasked, or for one click on a fold.
_SHORTEST_FOLD = 4
_SYSTEM_SHOWN = 8
_LAST_SHOWN = 4
_EFFORT = -1  # The position of a message's change of effort, which comes before its blocks.


@dataclass(frozen=True)
class Row:
    order: int
    path: str
    status: str
    kind: str
    preview: str
    tokens: int | None  # None for a block that does not reach the model.
    ttl: Ttl | None
    takes_marker: bool
    edited: bool
    is_block: bool = True


@dataclass(frozen=True)
class Fold:
    start: int
    stop: int
    first: str
    last: str
    tokens: int

    @property
    def count(self) -> int:
        return self.stop - self.start


def changes_effort(message: Part) -> bool:
    return message.role == "system" and "output_config" in message.fields


def _listed(request: Request) -> list[tuple[Place, Block]]:
    efforts = [
        (Place("messages", index, _EFFORT), message.envelope)
        for index, message in enumerate(request.messages)
        if message.envelope and changes_effort(message)
    ]
    messages = sorted([*efforts, *blocks_in(request, ["messages"])], key=lambda row: row[0])
    return [*blocks_in(request, ["tools", "system"]), *messages]


def _path(place: Place) -> str:
    return block_path("messages", place.message) if place.position == _EFFORT else place.path


class Outline:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._request = draft, draft.call.request or Request({})
        self._blocks = _listed(self._request)
        self.orders = {_path(place): order for order, (place, _) in enumerate(self._blocks)}
        self._logged = {block.data for _, block in _listed(draft.stages[0].request or Request({}))}
        prefix, verdict = draft.prediction.prefix(1), draft.prediction.verdicts[1]
        self._sizes = draft.prediction.sizes(prefix, 1)
        self._slots = {slot.path: number for number, slot in enumerate(prefix.slots)}
        usage, ends = verdict.billed, [self.orders.get(slot.path, -1) for slot in prefix.slots]
        missed = verdict.paid_again if outcome_of(verdict) is Outcome.MISS else 0
        # The last row that each colour of the prefix map reaches.
        self.reach = {
            status: max(ends[: self._sizes.last_slot_within(tokens) + 1], default=-1) if tokens else -1
            for status, tokens in (("read", usage.read), ("again", usage.read + missed), ("written", usage.cached))
        }

    def rows(self, around: int = -1) -> list[Row | Fold]:
        shown = set(sorted(self._notable())[-UNFOLDED:])
        if around >= 0:
            shown.update(range(around - 2, around + 3))
        rows: list[Row | Fold] = []
        for (is_shown, _), run in groupby(range(len(self._blocks)), lambda i: (i in shown, self._blocks[i][0].section)):
            orders = list(run)
            folds = not is_shown and len(orders) >= _SHORTEST_FOLD
            rows += [self._fold(orders[0], orders[-1] + 1)] if folds else map(self.row, orders)
        return rows

    def unfolded(self, start: int, stop: int) -> list[Row | Fold]:
        stop = min(stop, len(self._blocks))
        end = min(stop, start + UNFOLDED)
        return [*map(self.row, range(start, end)), *([self._fold(end, stop)] if end < stop else [])]

    def row(self, order: int) -> Row:
        place, block = self._blocks[order]
        tokens, edited = self._tokens(place), block.data not in self._logged
        status = next((status for status, last in self.reach.items() if order <= last), "")
        if place.position == _EFFORT:
            effort = one_line(as_text(as_dict(block.value["output_config"]).get("effort")), 40)
            return Row(order, _path(place), status, "effort", effort, tokens, None, False, edited, is_block=False)
        kind, preview = self._described(place, block)
        ttl = breakpoint_of(item_at(self._request, place))
        return Row(order, place.path, status, kind, preview, tokens, ttl, block.takes_marker, edited)

    def moved_row(self, earlier: Draft, order: int, step: int) -> int:
        """Where a row of the earlier draft went. It passes over the messages of other roles."""
        if not (moved := _listed(earlier.call.request or Request({}))[max(0, order) : order + 1]):
            return order
        ahead = range(order + step, len(self._blocks) if step > 0 else -1, step)
        return next((n for n in ahead if self._blocks[n][1].unordered_key == moved[0][1].unordered_key), order)

    def _notable(self) -> Iterator[int]:
        verdict = self._draft.prediction.verdicts[1]
        paths = [problem.path for problem in self._draft.problems] + [change.path for change in verdict.changes[:1]]
        yield from (self.orders[path] for path in paths if path in self.orders)
        yield from range(len(self._blocks))[-_LAST_SHOWN:]
        for order, (place, block) in enumerate(self._blocks):
            is_head = place.section == "system" and place.position < _SYSTEM_SHOWN
            if is_head or place.position == _EFFORT or block.data not in self._logged or self._is_marked(place):
                yield order

    def _is_marked(self, place: Place) -> bool:
        if place.section == "messages":
            return any(marker.block == place.position for marker in self._request.messages[place.message].markers)
        return bool(self._request.section(place.section)[place.position].markers)

    def _fold(self, start: int, stop: int) -> Fold:
        places = [place for place, _ in self._blocks[start:stop]]
        return Fold(start, stop, _path(places[0]), _path(places[-1]), sum(self._tokens(one) or 0 for one in places))

    def _tokens(self, place: Place) -> int | None:
        return self._sizes.of(self._slots[path]) if (path := _path(place)) in self._slots else None

    def _described(self, place: Place, block: Block) -> tuple[str, str]:
        if place.section == "tools":
            return one_line(tool_name(block.value), 40), one_line(words_of(block), 120)
        role = self._request.messages[place.message].role if place.section == "messages" else ""
        kind = role if block.type == "text" else block.type.replace("_", " ")
        words = as_text(block.value.get("text")) or tool_name(as_dict(block.value.get("tool")))
        if "input" in block.value:
            words = f"{block.name}({dumps(block.value['input']).decode()[:500]})"
        return one_line(kind, 40), one_line(words or words_of(block), 120)
