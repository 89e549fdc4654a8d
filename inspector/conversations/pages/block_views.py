"""Blocks as a person wants to read them. `_block.html` draws a `BlockView`."""

import base64
import binascii
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from inspector.engine.calls.block import Block
from inspector.engine.calls.hashed import NOT_KEPT, has_digests, is_hashed, without_hashed
from inspector.engine.calls.readable import one_line, words_of
from inspector.engine.calls.tool_offer import tool_name
from inspector.engine.jsondata import Json, as_dict, as_list, as_text, dumps, pretty, printable
from inspector.engine.tokens.media import is_placeholder

INLINE_MEDIA = ("image/png", "image/jpeg", "image/gif", "image/webp")
INNER_BLOCKS = 50
_TOOL_CHANGES = {"tool_addition": "Offers", "tool_removal": "Withdraws", "tool_reference": "Finds"}
_SOURCE_FIELDS = ("title", "source", "url")
_ENCRYPTED = "(encrypted)"


class Preview(NamedTuple):
    label: str
    text: str


@dataclass
class BlockView:
    kind: str
    heading: str = ""
    text: str = ""
    facts: list[tuple[str, str]] = field(default_factory=list)
    json: str = ""
    media: int | None = None  # Its number among the block's embedded files.
    inline: bool = False
    inner: list["BlockView"] = field(default_factory=list)


def preview(block: Block, role: str = "", *, is_tool: bool = False) -> Preview:
    """A block in one line."""
    value, kind = block.value, block.type
    if is_tool:
        return Preview("", one_line(block.name or kind, 120))
    if kind.endswith("tool_use"):
        if has_digests(block.name):
            return Preview(_words(kind), NOT_KEPT)
        arguments = ", ".join(f"{name}: {_spelled(item)[:80]}" for name, item in as_dict(value.get("input")).items())
        return Preview(one_line(role, 20), one_line(f"{block.name}({arguments})", 120))
    if kind in ("tool_addition", "tool_removal"):
        tool = as_dict(value.get("tool"))
        name = _spelled(as_dict(tool.get("definition")).get("name") or tool.get("name") or tool.get("server_name"))
        return Preview(_words(kind), one_line(name, 120))
    if not kind and "output_config" in value:
        return Preview("effort", one_line(_spelled(as_dict(value["output_config"]).get("effort")), 120))
    return Preview(one_line(role, 20) if kind == "text" else _words(kind), one_line(words_of(block), 120))


def embedded_file(block: Block, number: int) -> tuple[str, bytes] | None:
    """The media type and bytes of one of a block's base64 files."""
    sources = list(_base64_sources(block.value))
    try:
        return as_text(sources[number].get("media_type")), base64.b64decode(as_text(sources[number].get("data")))
    except (IndexError, binascii.Error, ValueError):
        return None


def _base64_sources(value: Json) -> Iterator[Json]:
    source = as_dict(value.get("source"))
    if source.get("type") == "base64" and not is_hashed(as_text(source.get("data"))):
        yield source
    for inner in [*as_list(source.get("content")), *_content(value)]:
        yield from _base64_sources(as_dict(inner))


def _content(value: Json) -> list[Any]:
    """A server tool's result may hold one block, and not a list."""
    content = value.get("content")
    return [content] if isinstance(content, dict) else as_list(content)


class BlockViewer:
    """Makes the view of one block. Text past `budget` characters is left out, and `cut` then says so."""

    def __init__(self, block: Block, budget: int, *, most_inner: int = INNER_BLOCKS, is_tool: bool = False) -> None:
        self._budget, self._most_inner, self.cut = budget, most_inner, False
        self._sources = list(_base64_sources(block.value))
        self.view = self._tool(block.value) if is_tool else self._view(block.value)

    def _view(self, value: Json) -> BlockView:
        kind = as_text(value.get("type"))
        if kind == "text":
            text = self._text(value.get("text"))
            cited = [("cites", self._text(_citation(as_dict(one)))) for one in as_list(value.get("citations"))]
            return BlockView("text", text=text, facts=cited)
        if kind in ("thinking", "redacted_thinking"):
            return BlockView("thinking", "Thinking", self._text(value.get("thinking")) or "Sent as a signature only.")
        if kind.endswith("tool_use") and has_digests(as_text(value.get("name"))):
            return BlockView("tool_use", "Calls a tool", NOT_KEPT)
        if kind.endswith("tool_use"):
            facts = [
                (printable(name), self._text(_spelled(item))) for name, item in as_dict(value.get("input")).items()
            ]
            return BlockView("tool_use", f"Calls {one_line(as_text(value.get('name')), 80)}", facts=facts)
        if kind in ("image", "document"):
            return self._media(kind, value)
        return self._change(kind, value) or self._other(kind, value)

    def _change(self, kind: str, value: Json) -> BlockView | None:
        if not kind and "output_config" in value:
            config = dict(as_dict(value["output_config"]))
            effort = one_line(_spelled(config.pop("effort", "")), 40)
            heading = f"Sets the effort to {effort}" if effort else "Changes the output settings"
            return BlockView("other", heading, facts=self._facts(config))
        if kind not in _TOOL_CHANGES:
            return None
        tool = as_dict(value.get("tool")) or value
        name = one_line(tool_name(tool), 120)
        what = f"all tools of {name[:-2]}" if name.endswith("/*") else f"the tool {name}"
        inner = [self._tool(definition)] if (definition := as_dict(tool.get("definition"))) else []
        return BlockView("other", f"{_TOOL_CHANGES[kind]} {what}", inner=inner)

    def _other(self, kind: str, value: Json) -> BlockView:
        if kind == "web_search_result":
            facts = self._facts({name: value[name] for name in ("url", "page_age") if value.get(name)})
            return BlockView("other", one_line(as_text(value.get("title")), 200) or "Search result", facts=facts)
        if kind.endswith(("tool_result", "search_result", "fetch_result")) or kind == "compaction":
            return self._container(kind, value)
        view = BlockView("other", _words(kind).capitalize(), inner=self._inner(value))
        told = ("type", "content") if view.inner else ("type",)
        view.facts = self._facts({name: item for name, item in value.items() if name not in told and item != []})
        return view

    def _facts(self, fields: Json) -> list[tuple[str, str]]:
        return [(one_line(name, 80), self._text(_spelled(item))) for name, item in _without_encrypted(fields).items()]

    def _container(self, kind: str, value: Json) -> BlockView:
        heading = "Tool error" if value.get("is_error") else _words(kind).capitalize()
        view = BlockView(
            "tool_result" if kind.endswith("tool_result") else "other", heading, self._text(value.get("content"))
        )
        view.facts = [(name, self._text(value[name])) for name in _SOURCE_FIELDS if as_text(value.get(name))]
        view.inner = self._inner(value) + [self._view(as_dict(one)) for one in as_list(value.get("tool_changes"))]
        return view

    def _inner(self, value: Json) -> list[BlockView]:
        inner = _content(value)
        self.cut |= len(inner) > self._most_inner
        return [self._view(as_dict(item)) for item in inner[: self._most_inner]]

    def _media(self, kind: str, value: Json) -> BlockView:
        source = as_dict(value.get("source"))
        view = BlockView(
            kind, one_line(as_text(value.get("title")), 120) or kind.capitalize(), inner=self._inner(source)
        )
        view.facts = [(name, self._text(source[name])) for name in ("media_type", "url", "file_id") if name in source]
        if source.get("type") == "base64" and not (is_placeholder(source) or is_hashed(as_text(source.get("data")))):
            view.media = next(number for number, known in enumerate(self._sources) if known is source)
            view.inline = source.get("media_type") in INLINE_MEDIA
        else:
            view.text = self._text(source.get("data") or source.get("content"))
        return view

    def _tool(self, value: Json) -> BlockView:
        schema = as_dict(value.get("input_schema"))
        if has_digests(as_text(value.get("name"))):
            return BlockView("tool", "Tool", NOT_KEPT, json=self._json(value))
        view = BlockView(
            "tool",
            one_line(_spelled(value.get("name") or value.get("type")), 120),
            self._text(value.get("description")),
        )
        for name, about in as_dict(schema.get("properties")).items():
            need = "required" if name in as_list(schema.get("required")) else "optional"
            kind, description = _spelled(as_dict(about).get("type", "any")), as_text(as_dict(about).get("description"))
            view.facts.append((printable(name), self._text(f"{kind}, {need}. {description}")))
        if rest := {name: item for name, item in value.items() if name not in ("name", "description", "input_schema")}:
            view.json = self._json(rest)
        return view

    def _json(self, value: Any) -> str:
        return self._text(pretty(value))

    def _text(self, value: Any) -> str:
        text = without_hashed(as_text(value))
        # Every field shows its beginning, however much the others took.
        room = max(self._budget, 80)
        self._budget -= len(text)
        self.cut |= len(text) > room
        return printable(text if len(text) <= room else text[:room] + "…")


def _citation(citation: Json) -> str:
    names = (as_text(citation.get(name)) for name in ("document_title", *_SOURCE_FIELDS))
    quote = as_text(citation.get("cited_text")).strip()
    return " · ".join(filter(None, [*names, quote and f"“{quote}”"]))


def _without_encrypted(value: Any) -> Any:
    """Only the API can read such fields."""
    if isinstance(value, list):
        return list(map(_without_encrypted, value))
    if not isinstance(value, dict):
        return value
    return {
        name: _ENCRYPTED if name.startswith("encrypted_") or name == "signature" else _without_encrypted(item)
        for name, item in value.items()
    }


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value).decode()


def _words(kind: str) -> str:
    return one_line(kind.replace("_", " "), 40)
