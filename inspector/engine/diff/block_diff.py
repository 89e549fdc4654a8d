"""Where two versions of one block part, to the character."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from inspector.engine.calls.block import Block
from inspector.engine.calls.hashed import has_digests
from inspector.engine.diff.volatile import Volatile, volatile_value
from inspector.engine.jsondata import as_text, dumps, printable

_EXCERPT = 60


class BlockDiff(NamedTuple):
    field: str  # Empty for a text block's text.
    before: str  # That field's whole text.
    after: str
    start: int  # How many characters the two share at the start,
    end: int  # and at the end.
    is_text: bool  # Otherwise the field is given as JSON.

    @property
    def volatile(self) -> Volatile | None:
        return volatile_value(self.before, self.after, self.start, self.end)

    @property
    def is_hashed(self) -> bool:
        return has_digests(self.before) or has_digests(self.after) or has_digests(self.field)

    @property
    def excerpts(self) -> tuple[str, str]:
        window = slice(max(0, self.start - _EXCERPT // 3), self.start + _EXCERPT)
        return printable(self.before[window]), printable(self.after[window])


def common_ends(one: Sequence[Hashable], other: Sequence[Hashable]) -> tuple[int, int]:
    """How many items the two share at the start, and how many of the rest at the end."""
    start = Prefix.similarity(one, other)
    return start, min(Postfix.similarity(one, other), len(one) - start, len(other) - start)


def block_diff(earlier: Block, later: Block) -> BlockDiff:
    """The first field that differs."""
    field, old, new = _first_unequal(earlier.rendered, later.rendered, "")
    is_text = isinstance(old, str) and isinstance(new, str)
    before, after = (old, new) if is_text else (_spelled(old), _spelled(new))
    start, end = common_ends(before, after)
    field = field.removeprefix(".").removesuffix("text").removesuffix(".") if field.endswith(".text") else field[1:]
    return BlockDiff(printable(field), before, after, start, end, is_text)


def share_kept(earlier: Block, later: Block) -> float:
    """The share of a block that its edited version still holds: by common ends, or by common lines."""
    if earlier.match_key == later.match_key:
        return 1.0
    old, new = earlier.data, later.data
    kept = sum(common_ends(old, new)) / len(old)
    if kept < 0.9 and (text := as_text(earlier.value.get("text"))):
        lines = set(as_text(later.value.get("text")).splitlines())
        kept = max(kept, sum(len(line) + 1 for line in text.splitlines() if line in lines) / (len(text) + 1))
    return kept


def _first_unequal(old: Any, new: Any, field: str) -> tuple[str, Any, Any]:
    if isinstance(old, dict) and isinstance(new, dict) and list(old) == list(new):
        steps = [(f"{field}.{name}", old[name], new[name]) for name in old]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        steps = [(f"{field}[{index}]", *pair) for index, pair in enumerate(zip(old, new, strict=True))]
    else:
        return field, old, new
    for inner, one, other in steps:
        if dumps(one) != dumps(other):
            return _first_unequal(one, other, inner)
    return field, old, new


def _spelled(value: Any) -> str:
    return dumps(value).decode()
