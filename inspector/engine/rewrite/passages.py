"""A system prompt as sentences and lines, and the words that tell a model how it has changed."""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise

from inspector.engine.calls.block import Block
from inspector.engine.calls.hashed import DIGEST_START
from inspector.engine.diff.align import Hunk, hunks
from inspector.engine.diff.volatile import volatile_value
from inspector.engine.jsondata import as_text
from inspector.engine.remember import remembered

Passages = tuple[str, ...]  # Each with the white space that follows it.

# A full stop after a digit or a short word is a list number or an abbreviation.
_END = re.compile(
    r"[\n。.!?](?:(?<=[\n。])\s*|(?<=[^\W\d]{4}.) +(?=[A-Z])|(?<=\w\w.) +(?=[A-Z][a-z]+ )"
    rf"| *(?={DIGEST_START}))"
)
LABEL = re.compile(r"#+ .+|<[^/].*>|.+:")
_SELF_REPLACING = ("time", "date", "counter")
_FEW_VALUES = 400  # Characters.
_WITHDRAWN = "This part of your instructions no longer applies:"
_REPLACED = "These instructions replace the system prompt and its updates:"


@remembered
def passages_of(block: Block) -> Passages:
    """Interned, since a prompt with a clock in it comes in thousands of nearly equal copies."""
    text = as_text(block.value.get("text"))
    bounds = [0, *(match.end() for match in _END.finditer(text)), len(text)]
    return tuple(sys.intern(text[start:end]) for start, end in pairwise(bounds) if start < end)


def varying(before: Passages, after: Passages) -> Iterator[str]:
    """The passages, of either version, in which only a time, an id or the like differs."""
    for old, new in _hunks(before, after):
        for one, other in zip(old, new, strict=False):
            if _volatile_kind(before[one], after[other]):
                yield from (before[one].strip(), after[other].strip())


def few_values(before: Passages, after: Passages) -> set[str]:
    """The varying passages, unless there are so many that they are data."""
    values = set(varying(before, after))
    return values if sum(map(len, values)) <= 2 * _FEW_VALUES else set()


def swaps(before: Passages, after: Passages) -> Iterator[tuple[Passages, Passages]]:
    """Text that went, with any that took its place. A few lines in which only values differ do not count."""
    values = few_values(before, after)
    for old, new in _hunks(before, after):
        gone, come = before[old.start : old.stop], after[new.start : new.stop]
        if gone := tuple(passage for passage in gone if passage.strip() not in values):
            yield gone, tuple(passage for passage in come if passage.strip() not in values)


def additions(before: Passages, after: Passages) -> str:
    """The new text with its headings, apart from passages in which only a value differs."""
    values = set(varying(before, after))
    new = ([index for index in hunk.new if after[index].strip() not in values] for hunk in _hunks(before, after))
    return "\n\n".join(filter(None, (_excerpt(after, indexes) for indexes in new)))


def update(before: Passages, after: Passages) -> str:
    """New text word for word. Old text is withdrawn by quoting it, unless a new value plainly takes its place."""
    withdrawn, added = [], []
    for old, new in _hunks(before, after):
        pairs = zip(old, new, strict=False)
        superseded = {one for one, other in pairs if _volatile_kind(before[one], after[other]) in _SELF_REPLACING}
        withdrawn.append(_excerpt(before, [index for index in old if index not in superseded]))
        added.append(_excerpt(after, new))
    quoted = "\n".join(f"> {line}" for text in withdrawn for line in text.splitlines())
    changes = "\n\n".join(filter(None, [quoted and f"{_WITHDRAWN}\n{quoted}", *added]))
    whole = f"{_REPLACED}\n\n{''.join(after).strip()}" if after else "The system prompt no longer applies."
    return min(changes, whole, key=len) if quoted else changes


def _hunks(before: Passages, after: Passages) -> Iterator[Hunk]:
    return hunks(list(map(str.strip, before)), list(map(str.strip, after)))


def _volatile_kind(before: str, after: str) -> str:
    found = volatile_value(before.strip(), after.strip(), 0, 0)
    return found.kind if found else ""


def _excerpt(passages: Passages, indexes: Sequence[int]) -> str:
    """With the heading that it stands under, since a list item or a bare value means little alone."""
    text = "".join(passages[index] for index in indexes).strip()
    if not text or LABEL.fullmatch(passages[indexes[0]].strip()):
        return text
    for index in reversed(range(indexes[0])):
        passage = passages[index]
        if passage.lstrip().startswith("</"):
            break
        if LABEL.fullmatch(passage.strip()):
            label = passage.strip()
            return f"{label}\n{text}" + (f"\n</{label[1:-1].partition(' ')[0]}>" if label.startswith("<") else "")
        if passage.count("\n") > 1:
            break
    return text
