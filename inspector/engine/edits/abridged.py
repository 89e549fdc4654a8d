"""A request before and after a change, as two short SDK calls that leave out whatever is the same."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from inspector.engine.calls.call import Call
from inspector.engine.calls.hashed import without_hashed
from inspector.engine.calls.request import SECTIONS
from inspector.engine.diff.align import hunks
from inspector.engine.diff.block_diff import common_ends
from inspector.engine.jsondata import Json, dumps
from inspector.engine.tasks.sdk import Language

_ALWAYS_SHOWN = ("type", "role", "name")
_MOST_ITEMS = 4
_DEEPEST = 6
_CONTEXT, _MOST_CHANGED = 24, 60  # Characters.
_LONGEST_LINE = 1200


class Abridged:
    def __init__(self, language: Language) -> None:
        self._is_python = language is Language.PYTHON

    def call(self, own: Call, other: Call) -> str:
        """`own`, in so far as it differs from `other`."""
        body, other_body = _arguments(own), _arguments(other)
        indent, lines = "    " if self._is_python else "  ", ["...,"]
        for name, value in body.items():
            if name in other_body and dumps(value) == dumps(other_body[name]):
                continue
            start = f"{name if name.isidentifier() else _string(name)}{'=' if self._is_python else ': '}"
            if isinstance(value, list) and name != "betas":
                items = self._items(value, other_body.get(name), 1)
                lines += [f"{start}[", *(f"{indent}{_if_short(item)}," for item in items), "],"]
            else:
                lines.append(f"{start}{_if_short(self._value(value, other_body.get(name), 1))},")
        method = "client.beta.messages.create" if own.betas else "client.messages.create"
        opening, closing = (f"{method}(", ")") if self._is_python else (f"await {method}({{", "});")
        return "\n".join([opening, *(indent + line for line in lines), closing])

    def _value(self, value: Any, other: Any, depth: int) -> str:
        if isinstance(value, str):
            return _string(_cut(value, other if isinstance(other, str) else ""))
        if not isinstance(value, list | dict):
            return repr(value) if self._is_python else json.dumps(value)
        if depth > _DEEPEST:
            return "..."
        if isinstance(value, list):
            return f"[{', '.join(self._items(value, other, depth))}]"
        return f"{{{', '.join(self._fields(value, other if isinstance(other, dict) else {}, depth))}}}"

    def _fields(self, value: Json, other: Json, depth: int) -> Iterator[str]:
        is_reordered = value.keys() == other.keys() and list(value) != list(other)
        differing = (
            name
            for name in value
            if is_reordered or name in _ALWAYS_SHOWN or name not in other or dumps(value[name]) != dumps(other[name])
        )
        shown = list(islice(differing, 2 * _MOST_ITEMS))
        for name in shown:
            yield f"{self._value(name, name, depth)}: {self._value(value[name], other.get(name), depth + 1)}"
        if len(shown) < len(value):
            yield "..."

    def _items(self, value: list[Any], other: Any, depth: int) -> Iterator[str]:
        others = other if isinstance(other, list) else [{"type": "text", "text": other}] * isinstance(other, str)
        differing = (
            (index, others[at] if (at := gone.start + index - come.start) in gone else None)
            for gone, come in hunks(list(map(dumps, others)), list(map(dumps, value)))
            for index in come
        )
        following = 0
        for index, counterpart in islice(differing, _MOST_ITEMS):
            if index > following:
                yield "..."
            yield self._value(value[index], counterpart, depth + 1)
            following = index + 1
        if following < len(value):
            yield "..."


def _arguments(call: Call) -> Json:
    """With the prompt last, in the order in which it is cached."""
    body = call.request.to_json() if call.request else {}
    prompt = {section: body.pop(section) for section in SECTIONS if section in body}
    return body | ({"betas": sorted(call.betas)} if call.betas else {}) | prompt


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.replace("\n", "").isprintable())


def _if_short(code: str) -> str:
    """Never a part of it, which could end inside a string."""
    return code if len(code) <= _LONGEST_LINE else "..."


def _cut(text: str, other: str) -> str:
    """Around where it differs from the other."""
    text, other = without_hashed(text), without_hashed(other)
    if len(text) <= _MOST_CHANGED:
        return text
    start, end = (0, len(text)) if text == other else common_ends(text, other)
    first = max(0, start - _CONTEXT)
    last = min(max(start, len(text) - end), start + _MOST_CHANGED) + _CONTEXT
    return "…" * (first > 0) + text[first:last] + "…" * (last < len(text))
