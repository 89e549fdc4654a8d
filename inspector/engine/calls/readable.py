"""The words in a block, for titles, previews and search."""

import re
from collections.abc import Iterator
from typing import Any

from inspector.engine.calls.block import Block
from inspector.engine.calls.call import Call
from inspector.engine.calls.hashed import without_hashed
from inspector.engine.jsondata import as_dict, as_list, as_text, printable

HASHED_TITLE = "Text not kept"
_LONG = 2000
_TAG = re.compile(r"</?[\w-]+>")


def words_of(block: Block) -> str:
    """What a person would read in it: no ids, signatures or encoded media."""
    return without_hashed("\n".join(filter(None, _words(block.value))))


def _words(value: Any) -> Iterator[str]:
    block = as_dict(value)
    yield from (as_text(block.get(name)) for name in ("text", "thinking", "title", "description", "content"))
    for inner in as_list(block.get("content")):
        yield from _words(inner)
    if (source := as_dict(block.get("source"))).get("type") in ("text", "content"):
        yield as_text(source.get("data"))
        yield from _words(source)
    yield from _strings(block.get("input"))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for item in value.values() if isinstance(value, dict) else as_list(value):
        yield from _strings(item)


def one_line(text: str, length: int) -> str:
    line = " ".join(without_hashed(text[: length * 4]).split())
    return printable(line if len(line) <= length else line[: length - 1].rstrip() + "…")


def title_of(call: Call) -> str:
    if call.hashed_with:
        return one_line(", ".join(filter(None, [HASHED_TITLE, call.app, call.caller])), 100)
    messages = call.request.messages if call.request else ()
    first = next((message.blocks for message in messages if message.role == "user"), ())
    if title := title_among([words_of(block) for block in first]) or call.title:
        return one_line(title, 100)
    if call.session_id:
        return one_line(f"Session {call.session_id[:8]}" + (f", {call.agent_id}" if call.agent_id else ""), 100)
    return "A call without text" if call.request else "Calls logged without their requests"


def title_among(texts: list[str]) -> str:
    """What the user asked. Agents put tagged reminders and long documents before it, which make poor titles."""
    texts = [text.strip() for text in texts if text.strip()]
    if untagged := [text for text in texts if not text.startswith("<")]:
        return min(untagged, key=lambda text: len(text) > _LONG)
    return _TAG.sub(" ", "".join(texts[-1:])[:_LONG]).strip()
