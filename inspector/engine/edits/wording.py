"""Say what a change of text did. Every quotation follows the first word, so that retention can take them all out."""

import re
from typing import NamedTuple

from inspector.engine.calls.readable import one_line
from inspector.engine.edits.merging import WORDS, word_changes
from inspector.engine.figures import counted

_LONGEST_QUOTE = 40
_NEAR = 3  # Changes that only a word and its spaces part are told as one.
_QUOTATIONS = re.compile(r"^(Remove|Insert|Replace|Move) “(.*”|.*)", re.DOTALL)


class _Change(NamedTuple):
    gone: str
    come: str


def text_change(before: str, after: str, name: str) -> str:
    """Such as `Remove “Current time: 09:02” from system[0]`."""
    if not (changes := _changes(before, after)):
        return f"Change the spacing of {name}"
    first, *others = changes
    gone, come = (f"“{one_line(text, _LONGEST_QUOTE)}”" for text in first)
    if others == [first[::-1]] and not all(first):
        return f"Move {gone if first.gone else come} within {name}"
    if all(first):
        label = f"Replace {gone} with {come} in {name}"
    else:
        label = f"Remove {gone} from {name}" if first.gone else f"Insert {come} into {name}"
    return f"{label}, and {counted(len(others), 'more change')}" if others else label


def without_quotations(label: str) -> str:
    return _QUOTATIONS.sub(r"\1 text", label)


def _changes(before: str, after: str) -> list[_Change]:
    old = WORDS.findall(before)
    spans: list[tuple[int, int, list[str]]] = []
    for start, end, words in word_changes(old, WORDS.findall(after)):
        if spans and start - spans[-1][1] <= _NEAR:
            first, last, earlier = spans[-1]
            earlier += [*old[last:start], *words]
            spans[-1] = first, end, earlier
        else:
            spans.append((start, end, words))
    changes = (_Change(" ".join("".join(old[a:b]).split()), " ".join("".join(words).split())) for a, b, words in spans)
    return [change for change in changes if change.gone != change.come]
