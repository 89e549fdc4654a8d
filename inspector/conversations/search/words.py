"""What search sees of a call, and how text becomes words.

A word is whatever stands between spaces. So a term is in a text exactly when it is in one of its words, in any script.
"""

import unicodedata
from collections.abc import Iterator
from operator import add
from typing import Any

from inspector.engine.calls.block import Block
from inspector.engine.calls.call import Call
from inspector.engine.calls.hashed import without_hashed
from inspector.engine.jsondata import as_list, dumps, printable
from inspector.engine.misses.triggers import happened_before

SHORT_TERM = 2  # A term this short is in most words, so it is indexed as a word of its own.
LONGEST_QUERY = 200
_LONGEST_WORD = 600  # At four bytes a character, it still fits a key of PostgreSQL's.

_NOT_FOR_READING = frozenset(
    {"type", "id", "tool_use_id", "file_id", "media_type", "signature", "cache_control", "caller"}
    | {"encrypted_content", "encrypted_index", "encrypted_stdout"}
)
# Where `casefold` is not enough: Turkish has two kinds of i, and Greek capitals are written without accents.
_SAME_LETTERS = str.maketrans("ıάέήίόύώΐΰ", "iαεηιουωϊϋ", "\N{COMBINING DOT ABOVE}")


def fold(text: str) -> str:
    """Without the differences of case, width and composition."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).translate(_SAME_LETTERS)


def terms_of(query: str) -> list[str]:
    terms = fold(printable(query[:LONGEST_QUERY])).split()
    return list(dict.fromkeys(term[:LONGEST_QUERY] for term in terms))  # Folding can lengthen them.


def words_in(text: str) -> set[str]:
    """With every short term that it holds. A very long word is cut into pieces that overlap by the longest term."""
    words = set(fold(text).split())
    joined = " ".join(words)
    for word in [word for word in words if len(word) > _LONGEST_WORD]:
        words.remove(word)
        starts = range(0, len(word) - LONGEST_QUERY, _LONGEST_WORD - LONGEST_QUERY)
        words.update(word[start : start + _LONGEST_WORD] for start in starts)
    return words.union(short for short in {*joined, *map(add, joined, joined[1:])} if " " not in short)


def reply_blocks(call: Call) -> list[Block]:
    return [Block(dumps(value)) for value in as_list(call.reply.get("content"))]


def event_blocks(call: Call) -> list[Block]:
    """An event is found by what pages call it, and by its name in reports."""
    return [Block(dumps(f"After {name} ({event})")) for event, name in happened_before(call).items()]


def text_of(block: Block) -> str:
    """All that a person could read in a block of any type: no ids, signatures or encoded media."""
    return printable(without_hashed("\n".join(_readable(block.value)), ""))


def _readable(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _readable(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name == "input":
                yield from _values(item)
            elif name == "properties" and isinstance(item, dict):  # A tool's parameters, whatever their names.
                yield from _readable([[parameter, schema] for parameter, schema in item.items()])
            elif name not in _NOT_FOR_READING and (name != "data" or value.get("type") == "text"):
                yield from _readable(item)


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    elif type(value) in (str, int, float):
        yield str(value)
