"""The rows of a revision's diff, and the anchors by which comments follow them into later revisions."""

from dataclasses import dataclass
from functools import cached_property

from inspector.conversations.pages.diff import Line, blocks_diff, text_diff
from inspector.engine.jsondata import digest, dumps
from inspector.engine.layouts.pairing import Pair, counterparts, pairs_of
from inspector.engine.layouts.prompt import PromptLayout
from inspector.engine.layouts.simulation import HISTORY
from inspector.reviews.content import Content, RowLeft

MODEL = "model"
_MOST_CHANGES_NAMED = 3
_MOST_EDITED_LINES = 2000  # An edit that is not shown would be approved unseen.
_MOST_WHOLE_LINES = 12  # Of a block that came or went.


@dataclass
class Row:
    """A block, the model, or the breakpoint in `messages`."""

    key: str  # Unique within a revision.
    path: str
    label: str
    changes: list[str]
    pair: Pair | None = None
    values: tuple[str, str] = ("", "")  # Before and after, for a row that is no block.
    anchor: str = ""
    left: RowLeft | None = None  # Once its logged text has expired.

    @property
    def digest(self) -> str:
        """Differs when a later revision proposes something else here."""
        if self.left:
            return self.left.digest
        after = self.pair.after if self.pair else None
        return digest(dumps([after.block.key, after.ttl] if after else self.values[1])).hex()

    @cached_property
    def lines(self) -> list[Line]:
        if self.left:
            return []
        if self.pair is None:
            return text_diff(*self.values) if self.changes else []
        old, new = (item.block if item else None for item in self.pair[:2])
        if old and new:
            return blocks_diff(old, new, _MOST_EDITED_LINES) if self.pair.edited else []
        return blocks_diff(old, new, _MOST_WHOLE_LINES)

    @property
    def is_cut(self) -> bool:
        return len(self.lines) > (_MOST_EDITED_LINES if self.pair and self.pair.edited else _MOST_WHOLE_LINES)


def rows_between(before: PromptLayout | None, after: PromptLayout) -> list[Row]:
    old = before or PromptLayout(after.model)
    rows = [_value_row(MODEL, MODEL, old.model, after.model, "changed")]
    if old.shuffled != after.shuffled:
        rows.append(_value_row("order", "tools", _tool_order(old), _tool_order(after), "order changed"))
    for pair in pairs_of(old, after):
        key = pair.item.path if pair.after else f"removed {pair.item.path}"
        rows.append(Row(key, pair.item.path, pair.item.label, pair.changes, pair))
    return [*rows, _value_row(HISTORY, HISTORY, _history(old), _history(after), "breakpoint changed")]


def _value_row(key: str, path: str, was: str, now: str, change: str) -> Row:
    return Row(key, path, now, [change] if was != now else [], values=(was, now))


def _tool_order(layout: PromptLayout) -> str:
    return "The order of the tools varies" if layout.shuffled else "The tools have one fixed order"


def _history(layout: PromptLayout) -> str:
    return f"Breakpoint: {layout.history}" if layout.history else "No breakpoint"


def rows_of(content: Content) -> list[Row]:
    rows = rows_between(content.before, content.after)
    if content.expired:
        blocks = {row.key: row for row in rows if row.pair}
        rows = [_row_left(left, blocks.get(left.key)) for left in content.expired.rows]
    for row in rows:
        row.anchor = content.anchors.get(row.key, row.key)
    return rows


def _row_left(left: RowLeft, block: Row | None) -> Row:
    label = block.label if block else left.label or "text expired"
    return Row(left.key, left.path, label, list(left.changes), block.pair if block else None, left=left)


def anchors_for(content: Content, number: int, previous: Content | None) -> dict[str, str]:
    """A block takes over the anchor of its counterpart in the previous revision, or gets a new one."""
    new = [(row.key, row.pair.item) for row in rows_between(content.before, content.after) if row.pair]
    old = [(row.anchor, row.pair.item) for row in rows_of(previous) if row.pair] if previous else []
    found = counterparts([item for _, item in old], [item for _, item in new])
    return {key: old[found[n]][0] if n in found else f"{number}-{n}" for n, (key, _) in enumerate(new)}


def summary_of(before: PromptLayout, after: PromptLayout) -> str:
    """It names no tool and quotes no text, since `before` may be deleted while this stays."""
    changes = [f"{row.path} {', '.join(row.changes)}" for row in rows_between(before, after) if row.changes]
    more = len(changes) - _MOST_CHANGES_NAMED
    return "; ".join(changes[:_MOST_CHANGES_NAMED]) + (f"; and {more:,} more" if more > 0 else "")
