"""The bytes of an answer, whole or streamed, as one message or one error."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import httpx2

from prefix_capture.attempt import Attempt

Json = dict[str, Any]

_TEXT_DELTAS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
    "compaction_delta": "content",
}


class Answer(NamedTuple):
    message: Json | None
    cut_short: bool = False


def answer_of(attempt: Attempt) -> Answer:
    if attempt.status is None:
        return Answer(_error({"type": attempt.failure, "message": "No answer came."}))
    body = _decoded(bytes(attempt.answer), attempt.answer_encoding)
    content_type, refused = attempt.answer_headers.get("content-type", ""), attempt.status >= 300
    if "event-stream" in content_type and not refused:
        return _assembled(_events(body))
    if not (message := _object(body)):
        if "html" in content_type and not refused:
            return Answer(_error({"type": "api_error", "message": "The answer was a web page."}))
        return Answer(None, cut_short=not refused)
    if refused or "error" in message:
        return Answer(_error(message.get("error", message)))  # Each cloud has a shape of its own.
    return Answer({"type": "message"} | message)


def _error(error: Any) -> Json:
    return {"type": "error", "error": error}


def _object(data: bytes | str) -> Json:
    with suppress(ValueError):
        if isinstance(value := json.loads(data), dict):
            return value
    return {}


def _decoded(data: bytes, encoding: str) -> bytes:
    """Of a body that was cut, as much as can be decoded."""
    if not encoding:
        return data
    decoded = bytearray()
    with suppress(httpx2.DecodingError):
        for piece in httpx2.Response(200, headers={"content-encoding": encoding}, content=[data]).iter_bytes():
            decoded += piece
    return bytes(decoded)


def _events(body: bytes) -> Iterator[Json]:
    """The SDK has already turned Bedrock's binary frames into server-sent events."""
    data: list[bytes] = []
    for line in (*body.splitlines(), b""):
        if line.startswith(b"data:"):
            data.append(line[5:])
        elif data and not line:
            yield _object(b"\n".join(data))
            data = []


def _assembled(events: Iterator[Json]) -> Answer:
    message: Json = {}
    error, ended = None, False
    blocks: dict[int, Json] = {}
    texts: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for event in events:
        match event:
            case {"type": "content_block_delta", "index": int(index), "delta": dict(delta)} if index in blocks:
                if name := _TEXT_DELTAS.get(delta.get("type", "")):
                    texts[index, name].append(delta.get(name) or "")
                elif "citation" in delta:
                    blocks[index]["citations"] = [*(blocks[index].get("citations") or ()), delta["citation"]]
            case {"type": "content_block_start", "index": int(index), "content_block": dict(block)}:
                blocks[index] = block
            case {"type": "message_start", "message": dict(start)}:
                message = {"type": "message"} | start
            case {"type": "message_delta", "delta": dict(delta), **others} if message:
                # The counts are running totals, so they replace those of the start.
                counts = {name: count for name, count in (others.get("usage") or {}).items() if count is not None}
                message |= delta | others | {"usage": (message.get("usage") or {}) | counts}
            case {"type": "message_stop"}:
                ended = True
            case {"error": reported} if reported:
                error = reported
    if not message:
        return Answer(_error(error)) if error else Answer(None, cut_short=True)
    for (index, name), pieces in texts.items():
        if name == "partial_json":
            blocks[index]["input"] = _object("".join(pieces))
        else:
            blocks[index][name] = (blocks[index].get(name) or "") + "".join(pieces)
    message["content"] = [*(message.get("content") or ()), *blocks.values()]
    # An application may hang up on the last event, and then nothing is missing.
    return Answer(message | ({"error": error} if error else {}), cut_short=not (ended or message.get("stop_reason")))
