"""Where two versions of a text differ, and which words beside that are likely to stand in the application's code."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from inspector.engine.diff.align import hunks
from inspector.engine.diff.block_diff import common_ends
from inspector.engine.diff.volatile import VOLATILE_VALUE

# Source code spells these otherwise, fills them in, or may break its line there.
_BREAK = re.compile(rf"""\[masked:\w*\]|{VOLATILE_VALUE.pattern}|["`\\{{}}\x00-\x1f…]|(?<=[.!?]) |(?<=:) |</| {{2,}}""")
_WORD_END, _WORD_START = re.compile(r"[A-Za-z0-9_]*\Z"), re.compile(r"[A-Za-z0-9_]*")
_WORDS = re.compile(r"(?:\s|(?<!\w))\s*+(?:\S++ ){2}")  # Added text of some length is its own best phrase.
_LEAST_LETTERS = 4
_LONGEST_PHRASE = 48
_REACH = 300  # Characters on each side in which a phrase is sought.
_CONTEXT, _MOST_CHANGED = 50, 90
_MOST_LINES = 20_000


class Edit(NamedTuple):
    phrase: str  # Empty if no fixed text stands near.
    before: str
    after: str


def edits(before: str, after: str) -> Iterator[Edit]:
    """One for each run of lines that differs."""
    old, new = (_lines(text) for text in (before, after))
    for gone, come in hunks(old, new):
        old_run, new_run = "".join(old[gone.start : gone.stop]), "".join(new[come.start : come.stop])
        start, end = common_ends(old_run, new_run)
        old_at, new_at = sum(map(len, old[: gone.start])), sum(map(len, new[: come.start]))
        old_span = old_at + start, old_at + len(old_run) - end
        new_span = new_at + start, new_at + len(new_run) - end
        is_addition = old_span[0] == old_span[1] and _WORDS.match(after, *new_span)
        own = first_phrase(after[new_span[0] : new_span[1]]) if is_addition else ""
        yield Edit(own or phrase_beside(after, *new_span), _excerpt(before, *old_span), _excerpt(after, *new_span))


def phrase_beside(text: str, start: int, end: int) -> str:
    """The nearest outside `text[start:end]`: on its own line if there is one, and rather before it than after."""
    offset = max(0, start - _REACH)
    start -= len(_match(_WORD_END, text[offset:start]))
    end += len(_match(_WORD_START, text[end : end + _REACH]))
    leading = [(at, piece[: start - at]) for at, piece in _pieces(text, offset, start + _CONTEXT) if at < start][::-1]
    trailing = [(at, piece[max(0, end - at) :]) for at, piece in _pieces(text, max(0, end - _CONTEXT), end + _REACH)]
    on_its_line = chain(
        # What follows a label may be the start of its value, such as a first name.
        (_tail(piece) for at, piece in leading[:2] if piece.endswith(":") and "\n" not in text[at:start]),
        (_tail(piece) for at, piece in leading if "\n" not in text[at:start]),
        (_head(piece) for at, piece in trailing if "\n" not in text[max(start, end - 1) : at]),
    )
    near = chain((_tail(piece) for _, piece in leading), (_head(piece) for _, piece in trailing))
    return next(filter(_is_telling, chain(on_its_line, near)), "")


def first_phrase(text: str) -> str:
    return next(filter(_is_telling, (_head(piece) for _, piece in _pieces(text, 0, _REACH))), "")


def _lines(text: str) -> list[str]:
    lines = text.splitlines(keepends=True)
    return lines if len(lines) <= _MOST_LINES else [text]


def _pieces(text: str, start: int, stop: int) -> Iterator[tuple[int, str]]:
    """The stretches between breaks, each with its position."""
    for found in _BREAK.finditer(text, start, stop):
        yield start, text[start : found.start()]
        start = found.end()
    yield start, text[start:stop]


def _match(pattern: re.Pattern[str], text: str) -> str:
    return found[0] if (found := pattern.search(text)) else ""


def _tail(piece: str) -> str:
    piece = piece.strip(" ,;(-#*")
    return piece if len(piece) <= _LONGEST_PHRASE else piece[-_LONGEST_PHRASE:].split(" ", 1)[-1]


def _head(piece: str) -> str:
    piece = piece.strip(" ,;).-#*")
    return piece if len(piece) <= _LONGEST_PHRASE else piece[:_LONGEST_PHRASE].rsplit(" ", 1)[0]


def _is_telling(phrase: str) -> bool:
    return len(list(islice(filter(str.isalpha, phrase), _LEAST_LETTERS))) == _LEAST_LETTERS


def _excerpt(text: str, start: int, end: int) -> str:
    """With a little of its lines on each side."""
    first = max(start - _CONTEXT, text.rfind("\n", 0, start) + 1)
    line_end = end if end > start and text[end - 1] == "\n" else text.find("\n", end)
    last = min(min(end, start + _MOST_CHANGED) + _CONTEXT, len(text) if line_end < 0 else line_end)
    is_cut = last < len(text) and last != line_end
    return "…" * (first > 0 and text[first - 1] != "\n") + text[first:last] + "…" * is_cut
