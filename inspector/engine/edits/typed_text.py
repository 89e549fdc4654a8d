"""What a person typed into an edit, apart from the logged text that the edit also holds."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from rapidfuzz import fuzz, process

from inspector.engine.calls.call import Call
from inspector.engine.edits import Edit
from inspector.engine.edits.blocks import EditText, InsertBlock, ReplaceBlock
from inspector.engine.edits.body import ReplaceBody, SetSetting, SpliceMessages
from inspector.engine.edits.merging import word_changes
from inspector.engine.jsondata import as_dict, loads, pretty

LEFT_OUT = "[…]"
_GAP = "\ufffc"  # The same as one character, while texts are compared.
# Chinese, Japanese and Korean need no spaces, so each of their characters counts as a word.
_WORDS = re.compile(r"[^\W\u2e80-\ud7ff]+|.", re.DOTALL)
_LEAST_SIMILARITY = 75
_SHORTEST_QUOTE = 20
_API_WORDS = ("type", "role")
_API_FIELDS = ("content", "text", "system", "cache_control")  # Stored blocks are spelled without some of these.


class LoggedText:
    def __init__(self, values: Iterable[Any]) -> None:
        """Texts, or JSON values."""
        self._lines = {line.strip() for value in values for text in _texts_in(value) for line in text.splitlines()}

    @classmethod
    def of_calls(cls, calls: Iterable[Call]) -> "LoggedText":
        requests = [call.request for call in calls if call.request]
        blocks = {block.data for request in requests for part in request.parts for block in part.blocks}
        return cls([*(request.settings for request in requests), *map(loads, blocks)])

    def typed_in(self, edit: Edit) -> str:
        """Empty for an edit that only moves, removes, marks or copies."""
        match edit:
            case EditText():
                return self.added(edit.before, edit.after)
            case InsertBlock() | ReplaceBlock() | ReplaceBody() | SetSetting() if edit.json:
                values = [edit.json]
            case SpliceMessages():
                values = list(edit.inserted)
            case _:
                return ""
        own = [self._own(loads(value)) for value in values]
        return "\n".join(value if isinstance(value, str) else pretty(value) for value in own if value is not None)

    def added(self, before: str, after: str) -> str:
        """The words that are new in `after`, without those that were only moved there."""
        old, new = ([line.strip() for line in text.splitlines()] for text in (before, after))
        known, kept = self._lines.union(old) - {""}, set(new)
        gone = "\n".join(line for line in old if line not in kept)
        come = "\n".join(_GAP if line.strip() in known else line for line in after.splitlines())
        pieces = re.split(f"([{_GAP}\n])", _new_words(gone, come))
        return _tidied("".join(_GAP if self._is_quoted(piece.strip(), before) else piece for piece in pieces))

    def _is_quoted(self, words: str, before: str) -> bool:
        return len(words) >= _SHORTEST_QUOTE and (words in before or any(words in line for line in self._lines))

    def _own(self, value: Any) -> Any:
        """None if all of it is logged."""
        if isinstance(value, list):
            return [own for item in value if (own := self._own(item)) is not None] or None
        if isinstance(value, dict):
            kind = {name: value[name] for name in _API_WORDS if isinstance(value.get(name), str)}
            owns = {name: self._own(item) for name, item in value.items() if name not in kind}
            typed = {name: own for name, own in owns.items() if own is not None or self._is_new(name, value[name])}
            return kind | {name: LEFT_OUT if own is None else own for name, own in typed.items()} if typed else None
        if not isinstance(value, str):
            return None if str(value) in self._lines else value
        return _tidied("\n".join(map(self._own_line, value.splitlines()))) or None

    def _is_new(self, name: str, value: Any) -> bool:
        """A name that the person gave, such as a parameter's."""
        return name not in self._lines and not isinstance(value, list) and name not in _API_FIELDS

    def _own_line(self, line: str) -> str:
        if not (words := line.strip()):
            return line
        if words in self._lines:
            return _GAP
        alike = process.extractOne(words, self._lines, scorer=fuzz.ratio, score_cutoff=_LEAST_SIMILARITY)
        return _new_words(alike[0], line) if alike else line


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in (*value, *as_dict(value).values()):
            yield from _texts_in(item)
    else:
        yield str(value)


def _new_words(before: str, after: str) -> str:
    old, pieces, done = _WORDS.findall(before), [], 0
    for start, end, words in [*word_changes(old, _WORDS.findall(after)), (len(old), len(old), [])]:
        shared = "".join(old[done:start])
        pieces += [_GAP if any(map(str.isalnum, shared)) else shared, *words]
        done = end
    return "".join(pieces)


def _tidied(text: str) -> str:
    text = re.sub(rf"{_GAP}(\W*{_GAP})?", LEFT_OUT, text).strip()
    return text if any(map(str.isalnum, text)) else ""
