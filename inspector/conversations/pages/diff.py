"""Differences for people to read, with invisible characters made visible. `_diff.html` draws them."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice, zip_longest
from string import ascii_letters
from typing import NamedTuple

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from rapidfuzz.distance import Indel, Postfix, Prefix

from inspector.conversations.pages.hashed_diff import NUMBERED, changed_lines, numbered_names
from inspector.engine.cache import prefix
from inspector.engine.cache.context import Slot
from inspector.engine.calls.block import Block
from inspector.engine.calls.hashed import NOT_KEPT, has_digests, without_hashed
from inspector.engine.calls.readable import words_of
from inspector.engine.diff.block_diff import block_diff
from inspector.engine.diff.changes import changes_of
from inspector.engine.diff.comparison import Comparison
from inspector.engine.jsondata import as_text, dumps, pretty
from inspector.engine.verdict import ChangeKind

_CONTEXT_CHARACTERS = 48
_LONGEST_CHANGE = 1500
_BEGINNING = 280
_MOST_WORDS = 4000
_MOST_NAMES = 24
_WORDS = re.compile(r"\w+|.", re.DOTALL)
_LINES = re.compile(r"[^\n]*\n|[^\n]+")
_UNUSUAL = re.compile(r"[^\x20-\x7e\n\t]")
_WHITESPACE = str.maketrans({" ": "·", "\t": "→", "\n": "↵"})


class Line(NamedTuple):
    kind: str  # same, removed, added or skipped
    html: SafeString

    @property
    def sign(self) -> str:
        return {"removed": "−", "added": "+"}.get(self.kind, " ")


class Difference(NamedTuple):
    path: str
    what: str  # changed, added, removed or moved
    lines: list[Line]


def text_diff(before: str, after: str, most: int = 200) -> list[Line]:
    """Lines first, then words within changed lines. At most `most` lines."""
    compare = _hashed_lines if has_digests(before) or has_digests(after) else _lines
    lines = list(islice(compare(_LINES.findall(before), _LINES.findall(after)), most + 1))
    return lines if len(lines) <= most else [*lines[:most], Line("skipped", escape("… more differences follow"))]


def names_diff(before: list[str], after: list[str]) -> list[Line]:
    """Two lists on a line each, with the names marked that left, came or moved."""
    if any(map(has_digests, [*before, *after])):
        return [*names_diff(*numbered_names(before, after)), Line("skipped", escape(NUMBERED))]
    edits = Indel.editops(before, after)
    gone = {edit.src_pos for edit in edits if edit.tag == "delete"}
    come = {edit.dest_pos for edit in edits if edit.tag == "insert"}
    return [Line("removed", _names(before, gone, "del")), Line("added", _names(after, come, "ins"))]


def _names(names: list[str], marked: set[int], tag: str) -> SafeString:
    start = max(0, min(marked, default=0) - 3)
    shown = [_visible(name) for name in names[start : start + _MOST_NAMES]]
    html = [f"<{tag}>{name}</{tag}>" if index in marked else name for index, name in enumerate(shown, start)]
    return mark_safe(", ".join(["…"] * (start > 0) + html + ["…"] * (start + len(shown) < len(names))))


def blocks_diff(before: Block | None, after: Block | None, most: int = 200) -> list[Line]:
    """Of the one field that differs, where it is text. Otherwise of the whole blocks."""
    if before and after:
        diff = block_diff(before, after)
        nothing_else = before.data.replace(dumps(diff.before), dumps(diff.after)) == after.data
        if diff.is_text and (nothing_else or not diff.field):
            return text_diff(diff.before, diff.after, most)
    return text_diff(_spelled(before), _spelled(after), most)


def request_diff(earlier: prefix.Prefix, later: prefix.Prefix, *, appended: bool = True) -> Iterator[Difference]:
    """Every difference that reaches the prompt, in cache order. `appended` includes what only one call ends with."""
    comparison = Comparison(earlier, later)
    for change in changes_of(comparison):
        if change.cause in (ChangeKind.MODEL_CHANGED, ChangeKind.SETTING_CHANGED):
            yield Difference(change.path, "changed", text_diff(change.before, change.after))
    old_keys, new_keys = set(earlier.contents), set(later.contents)
    hunks = [hunk for level in comparison.hunks.values() for hunk in level]
    for hunk in [*hunks, *([comparison.tail] if appended else [])]:
        yield from (
            _moved(later.slots[n]) for n in hunk.new if later.contents[n] in old_keys and hunk is not comparison.tail
        )
        old = [earlier.slots[n] for n in hunk.old if earlier.contents[n] not in new_keys or hunk is comparison.tail]
        new = [later.slots[n] for n in hunk.new if later.contents[n] not in old_keys or hunk is comparison.tail]
        yield from (difference for pair in zip_longest(old, new) for difference in _differences(*pair))


def breakpoints_diff(earlier: prefix.Prefix, later: prefix.Prefix) -> list[Line]:
    """Markers are no part of the prompt, but a gateway that drops one or its TTL shows here. Empty if they agree."""
    before, after = ([f"{p.slots[point.slot].path} {point.ttl}" for point in p.breakpoints] for p in (earlier, later))
    return names_diff(before or ["none"], after or ["none"]) if before != after else []


def _moved(slot: Slot) -> Difference:
    return Difference(
        slot.path, "moved", [Line("same", _visible(slot.block.name or without_hashed(_spelled(slot.block))[:120]))]
    )


def _differences(old: Slot | None, new: Slot | None) -> Iterator[Difference]:
    if old and new and (old.block.type, old.block.name) == (new.block.type, new.block.name):
        yield Difference(new.path, "changed", blocks_diff(old.block, new.block, 60))
        return
    if old:
        yield Difference(old.path, "removed", _beginning(old.block, "removed", "del"))
    if new:
        yield Difference(new.path, "added", _beginning(new.block, "added", "ins"))


def _beginning(block: Block, kind: str, tag: str) -> list[Line]:
    """A whole block that came or went needs only to be recognised."""
    words = ": ".join(filter(None, [block.name, words_of(block).strip()])) or _spelled(block)
    words = NOT_KEPT if has_digests(block.name) else without_hashed(words)
    return [Line(kind, _marked(["", words[:_BEGINNING] + "…" * (len(words) > _BEGINNING), ""], tag))]


def _spelled(block: Block | None) -> str:
    if block is None:
        return ""
    return as_text(block.value.get("text")) if block.rendered.keys() == {"type", "text"} else pretty(block.value)


def _lines(old: list[str], new: list[str]) -> Iterator[Line]:
    old_at = new_at = 0
    for match in Indel.editops(old, new).as_matching_blocks():
        changed = (old_at, new_at) != (match.a, match.b)
        yield from _changed_lines(old[old_at : match.a], new[new_at : match.b])
        same = old[match.a : match.a + match.size]
        old_at, new_at = match.a + match.size, match.b + match.size
        head = same[:1] if changed else []
        tail = same[len(head) :][-1:] if (old_at, new_at) != (len(old), len(new)) else []
        yield from (Line("same", _visible(_clipped(line.rstrip("\n"), end=False))) for line in head)
        if (skipped := len(same) - len(head) - len(tail)) and changed and tail:
            yield Line("skipped", escape(f"… {skipped:,} equal line{'s' * (skipped > 1)}"))
        yield from (Line("same", _visible(_clipped(line.rstrip("\n"), end=False))) for line in tail)


def _hashed_lines(old: list[str], new: list[str]) -> Iterator[Line]:
    for kind, words in changed_lines(old, new):
        yield Line(kind, _visible(_clipped(words, end=False)))


def _changed_lines(old: list[str], new: list[str]) -> Iterator[Line]:
    for before, after in zip_longest(old, new):
        # A whole line that came or went has its line end too, which is worth showing only if it has nothing else.
        pair = (
            (before, after) if before and after else (text.rstrip("\n") or text for text in (before or "", after or ""))
        )
        removed, added = _spans(*pair)
        if before is not None:
            yield Line("removed", _marked(removed, "del"))
        if after is not None:
            yield Line("added", _marked(added, "ins"))


def _spans(before: str, after: str) -> tuple[list[str], list[str]]:
    """Each line in pieces, equal and changed by turns."""
    start = Prefix.similarity(before, after)
    # Two words that merely begin or end alike are marked whole. Digits are marked one by one.
    if _parts_words(before, after, start):
        start = len(before[:start].rstrip(ascii_letters))
    end = Postfix.similarity(before[start:], after[start:])
    if _parts_words(before[::-1], after[::-1], end):
        end = len(before[len(before) - end :].lstrip(ascii_letters))
    old, new = (_WORDS.findall(text[start : len(text) - end]) for text in (before, after))
    removed, added = [before[:start]], [after[:start]]
    old_at = new_at = 0
    if max(len(old), len(new)) <= _MOST_WORDS:
        for match in Indel.editops(old, new).as_matching_blocks():
            # A few equal characters between changes are chance, and marking around them only scatters the eye.
            if len(equal := "".join(old[match.a : match.a + match.size])) >= 12:
                removed += ["".join(old[old_at : match.a]), equal]
                added += ["".join(new[new_at : match.b]), equal]
                old_at, new_at = match.a + match.size, match.b + match.size
    tail = before[len(before) - end :]
    return [*removed, "".join(old[old_at:]), tail], [*added, "".join(new[new_at:]), tail]


def _parts_words(before: str, after: str, at: int) -> bool:
    return before[at : at + 1].isalpha() and after[at : at + 1].isalpha()


def _marked(spans: list[str], tag: str) -> SafeString:
    html = []
    for index, span in enumerate(spans):
        if index % 2 == 0:
            html.append(_visible(_clipped(span.rstrip("\n"), start=index > 0, end=index < len(spans) - 1)))
        elif span:
            text = span if len(span) <= _LONGEST_CHANGE else span[:_LONGEST_CHANGE] + "…"
            html.append(mark_safe(f"<{tag}>{_visible(_with_edge_whitespace(text))}</{tag}>"))
    return mark_safe("".join(html))


def _with_edge_whitespace(text: str) -> str:
    return re.sub(r"^\s+|(?<!\s)\s+$", lambda edge: edge[0].translate(_WHITESPACE), text)


def _clipped(text: str, *, start: bool = True, end: bool = True) -> str:
    """Keep only the ends that touch a change."""
    if len(text) <= 2 * _CONTEXT_CHARACTERS:
        return text
    return f"{text[:_CONTEXT_CHARACTERS] * start}…{text[-_CONTEXT_CHARACTERS:] * end}"


def _visible(text: str) -> SafeString:
    return mark_safe(_UNUSUAL.sub(_named, escape(without_hashed(text))))


def _named(match: re.Match[str]) -> str:
    character = match[0]
    if character.isprintable() and unicodedata.category(character) != "Mn":
        return character
    name = unicodedata.name(character, "control character")
    return f'<span class="invisible" title="{name}">U+{ord(character):04X}</span>'
