"""Text on its way through a form, and a change to one text carried over to a similar one."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any

from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from inspector.engine.block import Block
from inspector.engine.jsondata import as_dict, as_list

Field = tuple[str | int, ...]

_WORDS = re.compile(r"\s|\S+")
_UNTYPABLE = re.compile("[\r\0\ud800-\udfff]")
_SYMBOLS = {"\r": "␍", "\0": "␀"}
_MOST_DRIFT = 0.7
_MOST_WORK = 200_000_000  # Aligning two texts takes about their length times their distance.


def text_field(block: Block) -> Field | None:
    """The way to the one text that a person would edit in a block."""
    value = block.value
    for name in ("text", "description", "thinking", "content"):
        if isinstance(value.get(name), str):
            return (name,)
    inner = [index for index, item in enumerate(as_list(value.get("content"))) if text_in(item, ("text",))]
    if len(inner) == 1:
        return ("content", inner[0], "text")
    is_document = as_dict(value.get("source")).get("type") == "text" and text_in(value, ("source", "data"))
    return ("source", "data") if is_document else None


def text_in(value: Any, field: Field) -> str | None:
    for step in field:
        value = as_dict(value).get(step) if isinstance(step, str) else next(iter(as_list(value)[step:]), None)
    return value if isinstance(value, str) else None


def shown(text: str) -> str:
    """With one symbol in place of each character that a text box would alter."""
    return _UNTYPABLE.sub(lambda found: _SYMBOLS.get(found[0], "\ufffd"), text)


def as_typed(original: str, submitted: str) -> str:
    """The text that a box showing `original` now holds, with its symbols turned back into their characters."""
    typed = submitted.replace("\r\n", "\n")
    meanings: dict[str, set[str]] = {}
    for character in set(_UNTYPABLE.findall(original)):
        symbol = shown(character)
        meanings.setdefault(symbol, {symbol} if symbol in original else set()).add(character)
    if any(len(characters) > 1 for characters in meanings.values()):
        typed = _restored_by_place(original, typed)
    for symbol, characters in meanings.items():
        if len(characters) == 1:
            typed = typed.replace(symbol, characters.pop())
    return typed


def _restored_by_place(original: str, typed: str) -> str:
    """For a symbol that stands for several characters: what was left alone is taken from the original."""
    old, new = _WORDS.findall(shown(original)), _WORDS.findall(typed)
    pieces, done, at = [], 0, 0
    for start, end, words in [*_changes(old, new), (len(old), len(old), [])]:
        middle = at + len("".join(old[done:start]))
        stop = middle + len("".join(old[start:end]))
        pieces += [original[at:middle], _with_ends_of(original[middle:stop], "".join(words))]
        done, at = end, stop
    return "".join(pieces)


def _with_ends_of(original: str, typed: str) -> str:
    start = Prefix.similarity(shown(original), typed)
    end = Postfix.similarity(shown(original[start:]), typed[start:])
    return original[:start] + typed[start : len(typed) - end] + original[len(original) - end :]


def merged(before: str, after: str, other: str) -> str:
    """`other` with the words changed that turn `before` into `after`. A text that is mostly different is left alone."""
    if other in (before, after):
        return after
    base, words = _WORDS.findall(before), _WORDS.findall(other)
    drift = _changes(base, words)
    if sum(len(word) for start, end, _ in drift for word in base[start:end]) > len(before) * _MOST_DRIFT:
        return other
    for start, end, new in reversed(_changes(base, _WORDS.findall(after))):
        first = _shifted(start, drift, is_end=False)
        words[first : max(first, _shifted(end, drift, is_end=True)) if end > start else first] = new
    return "".join(words)


_Change = tuple[int, int, list[str]]  # The words from a start to an end, and those that replace them.


def _changes(old: list[str], new: list[str]) -> list[_Change]:
    start = Prefix.similarity(old, new)
    end = Postfix.similarity(old[start:], new[start:])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    most = _MOST_WORK // (min(len(old), len(new)) + 1)
    if Levenshtein.distance(old, new, score_cutoff=most) > most:
        return [(start, start + len(old), new)]
    matches = Levenshtein.opcodes(old, new, score_hint=32).as_matching_blocks()
    return [(start + first, start + last, words) for first, last, words in _gaps(matches, new)]


def _gaps(matches: list[Any], new: list[str]) -> Iterator[_Change]:
    old_at = new_at = 0
    for match in matches:
        if (match.a, match.b) != (old_at, new_at):
            yield old_at, match.a, new[new_at : match.b]
        old_at, new_at = match.a + match.size, match.b + match.size


def _shifted(at: int, drift: list[_Change], *, is_end: bool) -> int:
    """Where a boundary between words lies in the other text. One inside a drifted span moves out to its edge."""
    if is_end:
        passed = drift[: bisect_left(drift, at, key=lambda change: change[0])]
        at = max(at, passed[-1][1]) if passed else at
    else:
        count = bisect_right(drift, at, key=lambda change: change[1])
        passed, at = drift[:count], min(at, drift[count][0]) if count < len(drift) else at
    return at + sum(len(words) - (end - start) for start, end, words in passed)
