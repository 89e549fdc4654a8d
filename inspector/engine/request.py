"""A request body taken apart into shared blocks, and put together again with the same values and key order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple
from weakref import WeakValueDictionary

import msgspec
from cachetools import LRUCache

from inspector.engine.block import Block
from inspector.engine.jsondata import Json, as_dict, as_list, as_text, digest, dumps, key_of, loads

Section = Literal["tools", "system", "messages"]
SECTIONS: tuple[Section, ...] = ("tools", "system", "messages")
Ttl = Literal["5m", "1h"]

_REMEMBERED_BYTES = 12_000_000
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw])
_items = msgspec.json.Decoder(list[msgspec.Raw])


def ttl_of(cache_control: Any) -> Ttl | None:
    """The lifetime that a `cache_control` value asks for, or None if it marks nothing."""
    if not isinstance(cache_control, dict):
        return None
    return "1h" if cache_control.get("ttl") == "1h" else "5m"


class Marker(NamedTuple):
    """A `cache_control` field lifted out of a block."""

    block: int  # Index among the part's blocks.
    inner: tuple[str | int, ...]  # The way from that block to the marked object; empty for the block itself.
    position: int  # Its place among that object's keys.
    value: Any


@dataclass(frozen=True, eq=False)
class Part:
    """One item of `tools`, `system` or `messages`. Only a message has an envelope, or other than one block."""

    blocks: tuple[Block, ...]
    markers: tuple[Marker, ...] = ()
    envelope: Block | None = None  # The message with its content emptied to [] or "".

    @cached_property
    def fields(self) -> Json:
        """A message's own fields, such as `clear_at` and `output_config`."""
        return self.envelope.value if self.envelope else {}

    @cached_property
    def role(self) -> str:
        return as_text(self.fields.get("role"))

    @cached_property
    def is_user_input(self) -> bool:
        """A user message with something besides tool results."""
        return self.role == "user" and any(block.type != "tool_result" for block in self.blocks)

    @cached_property
    def is_turn_scoped(self) -> bool:
        return self.role == "system" and self.fields.get("clear_at") == "next_user_message"

    @cached_property
    def key(self) -> int:
        """Equal for messages that say the same, whatever their markers, key order and thinking."""
        return key_of([self.role, [block.unordered_key for block in self.blocks if not block.is_thinking]])

    @cached_property
    def digest(self) -> bytes:
        """Equal for parts that are spelled the same, markers included."""
        envelope = self.envelope.digest if self.envelope else b""
        markers = dumps([tuple(marker) for marker in self.markers])
        return digest(envelope + b"".join(block.digest for block in self.blocks) + markers)

    def to_json(self) -> Any:
        blocks = [loads(block.data) for block in self.blocks]
        for marker in self.markers:
            target = blocks[marker.block]
            for step in marker.inner:
                target = target[step]
            fields = list(target.items())
            fields.insert(marker.position, ("cache_control", loads(dumps(marker.value))))
            target.clear()
            target.update(fields)
        if self.envelope is None:
            return blocks[0]
        message = loads(self.envelope.data)
        if blocks:
            message["content"] = blocks[0] if message["content"] == "" else blocks
        return message


@dataclass(frozen=True, eq=False)
class Request:
    settings: Json  # The body with each section emptied to [] or "".
    tools: tuple[Part, ...] = ()
    system: tuple[Part, ...] = ()
    messages: tuple[Part, ...] = ()

    @staticmethod
    def from_json(body: Json) -> "Request":
        """For one body. To split many that share content, keep a `Splitter`."""
        return Splitter().split(body)

    def to_json(self) -> Json:
        """A fresh copy of the body, free to be changed."""
        body: Json = loads(dumps(self.settings))
        for section in SECTIONS:
            if items := [part.to_json() for part in self.section(section)]:
                body[section] = items[0] if body[section] == "" else items
        return body

    def section(self, section: Section) -> tuple[Part, ...]:
        parts: tuple[Part, ...] = getattr(self, section)
        return parts

    @property
    def continues(self) -> str:
        """The id of the response that a `thread` request continues. Such a body is only the end of its prompt."""
        thread = as_dict(self.settings.get("thread"))
        return as_text(thread.get("previous_message_id")) if thread.get("type") == "continue" else ""

    @cached_property
    def digest(self) -> bytes:
        parts = b"".join(part.digest for part in (*self.tools, *self.system, *self.messages))
        return digest(dumps([self.settings, len(self.tools), len(self.system)]) + parts)


def block_path(section: Section, index: int, block: int | None = None) -> str:
    """Spell a place as `tools[2]`, `messages[4]` or `messages[4].content[1]`."""
    path = f"{section}[{index}]"
    return f"{path}.content[{block}]" if section == "messages" and block is not None else path


class Splitter:
    """Takes bodies apart. A span of JSON that it met lately costs one lookup, and is neither parsed nor cleaned again.

    `clean` rewrites JSON text before anything else sees it. One splitter serves one thread.
    """

    def __init__(self, clean: Callable[[bytes], bytes] = bytes) -> None:
        self._clean = clean
        self._blocks: WeakValueDictionary[bytes, Block] = WeakValueDictionary()
        self._parts: LRUCache[tuple[bool, bytes], tuple[Part, int]] = LRUCache(_REMEMBERED_BYTES, lambda v: v[1])

    def split(self, body: Json) -> Request:
        return self._request({name: _spans(name, value) for name, value in body.items()})

    def parse(self, data: bytes | msgspec.Raw) -> Request:
        """Like `split`, from JSON text and faster. Raises ValueError unless the text is a JSON object."""
        try:
            fields = _fields.decode(data)
        except msgspec.DecodeError:
            body = loads(bytes(data))
            if not isinstance(body, dict):
                raise ValueError("the request is not a JSON object") from None
            return self.split(body)
        return self._request({name: _raw_spans(name, raw) for name, raw in fields.items()})

    def _request(self, fields: dict[str, bytes | list[bytes]]) -> Request:
        settings: list[bytes] = []
        sections: dict[str, tuple[Part, ...]] = {}
        for name, spans in fields.items():
            if isinstance(spans, list):
                sections[name] = tuple([self._part(span, name == "messages") for span in spans])
                spans = b"[]"
            elif name == "system" and spans.startswith(b'"'):
                sections[name] = (self._part(spans, False),)
                spans = b'""'
            settings.append(dumps(name) + b":" + spans)
        return Request(loads(self._clean(b"{" + b",".join(settings) + b"}")), **sections)

    def _part(self, span: bytes, is_message: bool) -> Part:
        try:
            return self._parts[is_message, span][0]
        except KeyError:
            value = loads(self._clean(span))
        part = self._message(value) if is_message else self._with_blocks([value], None)
        self._parts[is_message, span] = part, min(len(span) + 1000, _REMEMBERED_BYTES)
        return part

    def _message(self, message: Any) -> Part:
        content = as_dict(message).get("content")
        if isinstance(content, str):
            return self._with_blocks([content], self._block(message | {"content": ""}))
        if isinstance(content, list):
            return self._with_blocks(content, self._block(message | {"content": []}))
        return Part((), envelope=self._block(message))

    def _with_blocks(self, values: list[Any], envelope: Block | None) -> Part:
        markers = tuple(marker for index, value in enumerate(values) for marker in _lift_markers(value, index))
        return Part(tuple(map(self._block, values)), markers, envelope)

    def _block(self, value: Any) -> Block:
        data = dumps(value)
        return self._blocks.setdefault(data, Block(data))


def _spans(name: str, value: Any) -> bytes | list[bytes]:
    return [dumps(item) for item in value] if name in SECTIONS and isinstance(value, list) else dumps(value)


def _raw_spans(name: str, raw: msgspec.Raw) -> bytes | list[bytes]:
    if name in SECTIONS and memoryview(raw)[:1] == b"[":
        return list(map(bytes, _items.decode(raw)))
    return bytes(raw)


def _lift_markers(value: Any, block: int, inner: tuple[str | int, ...] = ()) -> Iterator[Marker]:
    """Remove markers at protocol positions, inner ones first. In a schema or a tool input the same name is content."""
    if not isinstance(value, dict):
        return
    for index, item in enumerate(as_list(value.get("content"))):
        yield from _lift_markers(item, block, (*inner, "content", index))
    for name in ("source", "tool", "definition"):
        yield from _lift_markers(value.get(name), block, (*inner, name))
    if "cache_control" in value:
        yield Marker(block, inner, list(value).index("cache_control"), value.pop("cache_control"))
