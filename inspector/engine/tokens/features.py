"""Count what costs tokens in a block. The estimate is the sum of these counts, each times a fitted weight."""

import re
import string
from collections import defaultdict
from typing import Any

from inspector.engine.calls.hashed import SIZED_DIGEST, length_of
from inspector.engine.catalog import ImageTier
from inspector.engine.jsondata import Json, as_dict, as_list, as_text, dumps
from inspector.engine.tokens.media import image_size, image_tokens, read_pdf

Features = defaultdict[str, float]
EXACT = "exact"  # Tokens known from the documentation, with a weight of 1.
BUILT_IN = "built_in:"  # Followed by the tool's type without its version.

_VERSIONED = re.compile(r"(.+)_\d{8}")
_SEAL_CHARACTERS = 280  # What a signature holds besides the thinking, as base64.
_ENCRYPTED = frozenset({"encrypted_content", "encrypted_stdout"})
_UNRENDERED = frozenset({"type", "id", "tool_use_id", "signature", "encrypted_index", "caller", "file_id"})
_UNSEEN_IMAGE = (1000, 750)

_CLASSES = {
    "letter": string.ascii_lowercase,
    "capital": string.ascii_uppercase,
    "digit": string.digits,
    "mark": string.punctuation,
    "line_break": "\r\n",
    "space": " \t",
}
_CLASS_BITS = bytes(sum((chr(byte) in its) << bit for bit, its in enumerate(_CLASSES.values())) for byte in range(256))
_USUAL_LENGTH = 100_000  # A longer mask costs nothing: `&` stops at the shorter side.
_UTF8_LENGTHS = bytes([0] * 192 + [2] * 32 + [3] * 16 + [4] * 16)  # By a character's first byte.


def _masks(length: int) -> dict[str, int]:
    """Each class's bit in every byte."""
    lowest = int.from_bytes(b"\1" * length)
    return {name: lowest << bit for bit, name in enumerate(_CLASSES)}


_USUAL_MASKS = _masks(_USUAL_LENGTH)
_COUNTED = [(name, f"{name}_run") for name in _CLASSES if name != "space"]


def add_text(features: Features, text: bytes, times: float = 1) -> None:
    """An import can hold 150 MB of distinct text, so the text becomes one integer and is counted with bit operations.

    Each byte has one bit for its class. A shift by 8 lines every byte up with the one before it.
    """
    if b"#" in text and (sizes := SIZED_DIGEST.findall(text)):
        features["letter_run"] += times * sum(int(words) for words, _ in sizes)
        features["character_of_3_bytes"] += times * sum(int(wide or 0) for _, wide in sizes)
        text = SIZED_DIGEST.sub(b"\0", text)  # It is of no class, and keeps the white space around it apart.
    classes = int.from_bytes(text.translate(_CLASS_BITS), "little")
    repeats = classes & (classes << 8)
    masks = _USUAL_MASKS if len(text) <= _USUAL_LENGTH else _masks(len(text))
    features["indent"] += times * (repeats & masks["space"]).bit_count()
    for name, runs in _COUNTED:
        if members := classes & masks[name]:
            features[name] += times * (count := members.bit_count())
            features[runs] += times * (count - (repeats & members).bit_count())
    from_fourth = repeats & (repeats << 16) & masks["letter"]
    features["letter_from_4th"] += times * from_fourth.bit_count()
    features["letter_from_8th"] += times * (from_fourth & (from_fourth << 32)).bit_count()
    if not text.isascii():
        lengths = text.translate(_UTF8_LENGTHS)
        for length in (2, 3, 4):
            features[f"character_of_{length}_bytes"] += times * lengths.count(length)


def block_features(block: Json, tier: ImageTier) -> Features:
    """Of a tool, a system block or a content block."""
    features: Features = defaultdict(float)
    try:
        _add_block(features, block, tier)
    except RecursionError:  # Nested far deeper than any real block. What was counted so far will do.
        features["other_block"] = 1
    return features


def add_json(features: Features, value: Any) -> None:
    data = dumps(value)
    features["json_field"] += data.count(b'":')
    add_text(features, data)


def _add_string(features: Features, text: Any, times: float = 1) -> None:
    if text and isinstance(text, str):
        add_text(features, text.encode(errors="replace"), times)


def _add_block(features: Features, block: Json, tier: ImageTier) -> None:
    kind = as_text(block.get("type"))
    if kind == "text":
        _add_string(features, block.get("text"))
    elif kind.endswith("tool_use"):
        _add_tool_call(features, block)
    elif kind == "tool_result":
        features["tool_result"] += 1
        _add_content(features, block.get("content"), tier)
    elif kind in ("thinking", "redacted_thinking"):
        _add_thinking(features, block)
    elif kind == "image":
        size = image_size(as_text(as_dict(block.get("source")).get("data")))
        features[EXACT] += image_tokens(size or _UNSEEN_IMAGE, tier)
        features["image"] += 1
    elif kind == "document":
        _add_document(features, block, tier)
    elif kind == "tool_addition" and "definition" in as_dict(block.get("tool")):
        _add_tool(features, as_dict(block["tool"]["definition"]))
    elif kind in ("tool_addition", "tool_reference"):
        features["surfaced_tool"] += 1
    elif "input_schema" in block or kind == "mcp_toolset" or _VERSIONED.fullmatch(kind):
        _add_tool(features, block)
    else:
        _add_fields(features, block, tier)


def _add_content(features: Features, content: Any, tier: ImageTier) -> None:
    _add_string(features, content)
    for item in [content] if isinstance(content, dict) else as_list(content):
        if isinstance(item, dict):
            _add_block(features, item, tier)
        else:
            _add_string(features, item)


def _add_fields(features: Features, block: Json, tier: ImageTier) -> None:
    """Server tool results, and whatever the API gains next."""
    is_summary = block.get("type") == "compaction"
    features["compaction" if is_summary else "other_block"] += 1
    for name, value in block.items():
        if name in _ENCRYPTED:
            features["encrypted_character"] += 0 if is_summary else length_of(as_text(value))
        elif name not in _UNRENDERED:
            _add_content(features, value, tier)


def _add_tool_call(features: Features, call: Json) -> None:
    """A string argument reaches the model as it is, and any other as JSON."""
    arguments = as_dict(call.get("input"))
    features["tool_call"] += 1
    features["argument"] += len(arguments)
    _add_string(
        features, " ".join([as_text(call.get("name")), *arguments, *filter(None, map(as_text, arguments.values()))])
    )
    for value in arguments.values():
        if not isinstance(value, str):
            add_json(features, value)


def _add_tool(features: Features, tool: Json) -> None:
    if versioned := _VERSIONED.fullmatch(as_text(tool.get("type"))):
        features[BUILT_IN + versioned[1]] += 1
    elif tool.get("type") == "mcp_toolset":
        for member in as_list(tool.get("tools")):
            _add_tool(features, as_dict(member))
    else:
        features["tool"] += 1
        add_json(features, {name: tool[name] for name in ("name", "input_schema", "input_examples") if name in tool})
        _add_string(features, tool.get("description"))


def _add_thinking(features: Features, block: Json) -> None:
    """The text can be a summary or empty. The signature holds all of the thinking, encrypted."""
    text = as_text(block.get("thinking"))
    sealed = length_of(as_text(block.get("signature")) or as_text(block.get("data"))) - _SEAL_CHARACTERS
    features["thinking_block"] += 1
    if sealed * 3 / 4 > len(text):
        features["sealed_character"] += sealed
    else:
        _add_string(features, text)


def _add_document(features: Features, block: Json, tier: ImageTier) -> None:
    source = as_dict(block.get("source"))
    features["document"] += 1
    _add_content(features, [as_text(block.get("title")), as_text(block.get("context"))], tier)
    if source.get("type") in ("text", "content"):
        _add_content(features, source.get("data") or source.get("content"), tier)
        return
    pdf = read_pdf(as_text(source.get("data"))) if source.get("type") == "base64" else None
    features["pdf_page"] += pdf.pages if pdf else 1
    if pdf and pdf.sample:
        _add_string(features, "\n".join(pdf.sample), pdf.pages / len(pdf.sample))
