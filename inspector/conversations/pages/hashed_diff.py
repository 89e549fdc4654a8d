"""What can be said of a difference in text that was not kept: where it is, and of what kind."""

from collections.abc import Iterator
from itertools import zip_longest

from inspector.engine.calls.hashed import is_hashed, without_hashed
from inspector.engine.diff.align import hunks
from inspector.engine.diff.volatile import volatile_value
from inspector.engine.misses.quoting import with_article

NUMBERED = "Text not kept. Equal numbers stand for equal names."


def changed_lines(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """The kind of each row of the diff, and its words. The lines of JSON still show their fields."""
    numbered = is_hashed("".join(old + new))

    def row(lines: list[str], at: int) -> str:
        shown = without_hashed(lines[at])
        return f"Line {at + 1:,}: {shown.strip() or 'empty'}" if numbered else shown

    old, new = ([line.removesuffix("\n") for line in lines] for lines in (old, new))
    for hunk in hunks(old, new):
        for gone, come in zip_longest(*hunk):
            if gone is not None:
                yield "removed", row(old, gone)
            if come is not None:
                yield "added", row(new, come)
            if gone is not None and come is not None and (value := volatile_value(old[gone], new[come], 0, 0)):
                yield "skipped", f"{with_article(value.kind)} differs, and the words around it are the same."


def numbered_names(before: list[str], after: list[str]) -> tuple[list[str], list[str]]:
    numbers = {name: f"no. {number}" for number, name in enumerate(dict.fromkeys([*before, *after]), 1)}
    return [numbers[name] for name in before], [numbers[name] for name in after]
