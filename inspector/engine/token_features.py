"""Count what costs tokens in a block. The estimate is the sum of these counts, each times a fitted weight."""

import re
import string
from collections import defaultdict
from typing import Any

from inspector.engine.catalog import ImageTier
from inspector.engine.jsondata import Json, as_dict, as_list, as_text, dumps
from inspector.engine.media import image_size, image_tokens, read_pdf

Features = defaultdict[str, float]
EXACT = "exact"  # Tokens known from the documentation, with a weight of 1.
BUILT_IN = "built_in:"  # Followed by the tool's type without its version.

_VERSIONED = re.compile(r"(.+)_\d{8}")
_SEAL_CHARACTERS = 280  # What a signature holds besides the thinking, as base64.
_ENCRYPTED = frozenset({"encrypted_content", "encrypted_stdout"})
_UNRENDERED = frozenset({"type", "id", "tool_use_id", "signature", "encrypted_index", "caller", "file_id"})
_UNSEEN_IMAGE = (1000, 750)


def _classes() -> bytes:
    table = bytearray(b"." * 128 + b"_" * 64 + b"2" * 32 + b"3" * 16 + b"4" * 16)  # UTF-8 lead bytes, by length.
    groups = {"a": string.ascii_lowercase, "A": string.ascii_uppercase, "0": string.digits, " ": " \t", "\n": "\r\n"}
    for symbol, characters in groups.items():
        for character in characters:
            table[ord(character)] = ord(symbol)
    return bytes(table)


_CLASSES = _classes()
_CHANGED = b"\0" + b"\xff" * 255


def add_text(features: Features, text: bytes, times: float = 1) -> None:
    """Every step is one pass in C, since an import can hold 150 MB of distinct text."""
    classes = text.translate(_CLASSES)
    # Compared with itself shifted by a byte, only the first byte of each run differs.
    number = int.from_bytes(classes, "little")
    changes = (number ^ (number << 8)).to_bytes(len(classes) + 1, "little").translate(_CHANGED)
    runs = (number & int.from_bytes(changes, "little")).to_bytes(len(classes), "little").translate(None, b"\0 ")
    rest = classes.translate(None, b"a ")
    features["word"] += times * runs.count(b"a")
    features["letter"] += times * classes.count(b"a")
    features["long_word"] += times * classes.count(b"a" * 8)
    features["indent"] += times * classes.count(b"  ")
    features["line_break"] += times * runs.count(b"\n")
    for name, symbol in (("capital", b"A"), ("digit", b"0"), ("mark", b".")):
        features[name] += times * rest.count(symbol)
        features[f"{name}_run"] += times * runs.count(symbol)
    if not text.isascii():
        for length in "234":
            features[f"character_of_{length}_bytes"] += times * rest.count(length.encode())


def block_features(block: Json, tier: ImageTier) -> Features:
    """Of a tool, a system block or a content block."""
    features: Features = defaultdict(float)
    _add_block(features, block, tier)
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
        features["tool_call"] += 1
        _add_string(features, block.get("name"))
        features["argument"] += len(as_dict(block.get("input")))
        for name, value in as_dict(block.get("input")).items():
            _add_string(features, name)
            _add_string(features, value) if isinstance(value, str) else add_json(features, value)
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
        _add_block(features, item, tier) if isinstance(item, dict) else _add_string(features, item)


def _add_fields(features: Features, block: Json, tier: ImageTier) -> None:
    """Server tool results, and whatever the API gains next."""
    features["other_block"] += 1
    for name, value in block.items():
        if name in _ENCRYPTED:
            features["encrypted_character"] += len(as_text(value)) * (block.get("type") != "compaction")
        elif name not in _UNRENDERED:
            _add_content(features, value, tier)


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
    sealed = len(as_text(block.get("signature")) or as_text(block.get("data"))) - _SEAL_CHARACTERS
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
