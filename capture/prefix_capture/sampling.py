"""Give each conversation a lot between 0 and 1, the same in every process. A sample keeps those with low lots."""

from collections.abc import Iterator
from hashlib import sha256
from itertools import takewhile
from typing import Any

_MOST_TURNS = 50_000
_END_OF_FILE = 2000  # Characters that tell an image or a document from another.

# The turns that this process has seen, each with its conversation's lot. The older half is forgotten at once.
_recent: dict[int, float] = {}
_older: dict[int, float] = {}


def lot_of(body: Any, conversation: str) -> float | None:
    """By its id, or else by how it opened. None for a thread on the server, whose requests show no opening."""
    if conversation:
        return _lot([conversation])
    if body.get("thread"):
        return None
    messages = [message for message in body["messages"] if message.get("role") != "system"]
    # A history that was trimmed begins with a turn that was once further on.
    lot = _known(_turn(messages, 0))
    if lot is None:
        opening = takewhile(lambda message: message.get("role") == "user", messages)
        lot = _lot([text for message in opening for text in _texts(message)])
    for index in reversed(range(1, len(messages))):
        if messages[index].get("role") == "user" and (turn := _turn(messages, index)):
            if _recent.get(turn) == lot:
                break
            _remember(turn, lot)
    return lot


def _turn(messages: list[Any], index: int) -> int | None:
    """A message with its answer, since many conversations hold a mere "yes"."""
    pair = messages[index : index + 2]
    return hash(tuple(text for message in pair for text in _texts(message))) if len(pair) == 2 else None


def _texts(message: Any) -> Iterator[str]:
    """What stays the same when markers move, thinking is dropped or old tool results are cleared."""
    content = message.get("content")
    if isinstance(content, str):
        yield content
        return
    for block in content:
        source = block["source"] if isinstance(block.get("source"), dict) else {}
        file = source.get("data") or source.get("file_id") or source.get("url", "").partition("?")[0]
        if text := block.get("text") or block.get("id") or block.get("tool_use_id") or file[-_END_OF_FILE:]:
            yield text


def _lot(texts: list[str]) -> float:
    return int.from_bytes(sha256("\0".join(texts).encode(errors="surrogatepass")).digest()[:6]) / 2**48


def _known(turn: int | None) -> float | None:
    return None if turn is None else _recent.get(turn, _older.get(turn))


def _remember(turn: int, lot: float) -> None:
    global _recent, _older
    if len(_recent) >= _MOST_TURNS:
        _recent, _older = {}, _recent
    _recent[turn] = lot
