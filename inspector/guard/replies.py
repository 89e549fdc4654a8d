"""What the offline API says: the test's script, and after that a default that suits the request."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from inspector.engine.jsondata import Json, as_dict, as_list, as_text, dumps, loads

_DEEPEST = 12
_STRINGS = {
    "date-time": "2000-01-01T00:00:00Z",
    "date": "2000-01-01",
    "time": "00:00:00",
    "duration": "P1D",
    "email": "someone@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


class Replies:
    def __init__(self) -> None:
        self._script: deque[tuple[list[Json], str | None]] = deque()

    def queue(self, blocks: Iterable[str | Json], stop_reason: str | None) -> None:
        content = [_text(block) if isinstance(block, str) else loads(dumps(block)) for block in blocks]
        self._script.append((content, stop_reason))

    def next(self, body: Json, number: int) -> Json:
        """The message for the test's call of this number, without usage."""
        content: list[Json]
        stop_reason: str | None
        if body.get("max_tokens") == 0:  # It only warms the cache.
            content, stop_reason = [], "max_tokens"
        else:
            content, stop_reason = self._script.popleft() if self._script else (_default(body, number), None)
        uses_tool = any(block["type"] == "tool_use" for block in content)
        return {
            "id": f"msg_offline_{number}",
            "type": "message",
            "role": "assistant",
            "model": body.get("model"),
            "content": [_completed(block, f"offline_{number}_{index}") for index, block in enumerate(content)],
            "stop_reason": stop_reason or ("tool_use" if uses_tool else "end_turn"),
            "stop_sequence": None,
        }


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _completed(block: Json, unique: str) -> Json:
    if block["type"] == "tool_use":
        return {"id": f"toolu_{unique}", "input": {}} | block
    return {"signature": f"signature_{unique}"} | block if block["type"] == "thinking" else block


def _default(body: Json, number: int) -> list[Json]:
    """Each is different, as real replies are, and that tells conversations apart."""
    choice, tools = as_dict(body.get("tool_choice")), [as_dict(tool) for tool in as_list(body.get("tools"))]
    if choice.get("type") in ("any", "tool") and tools:
        tool = next((tool for tool in tools if tool.get("name") == choice.get("name")), tools[0])
        schema = as_dict(tool.get("input_schema"))
        return [{"type": "tool_use", "name": tool.get("name"), "input": as_dict(_instance(schema, schema))}]
    output = as_dict(as_dict(body.get("output_config")).get("format") or body.get("output_format"))
    schema = as_dict(output.get("schema"))
    text = _text(dumps(_instance(schema, schema)).decode() if schema else f"This is reply {number}.")
    thinks = as_dict(body.get("thinking")).get("type") in ("enabled", "adaptive")
    return [{"type": "thinking", "thinking": f"This is thought {number}."}, text] if thinks else [text]


def _instance(schema: Json, root: Json, depth: int = 0) -> Any:
    """A least value that fits a JSON schema."""
    if depth > _DEEPEST:
        return None
    if reference := as_text(schema.get("$ref")):
        target = root
        for step in reference.split("/")[1:]:
            target = as_dict(target.get(step))
        return _instance(target, root, depth + 1)
    if values := [schema["const"]] if "const" in schema else as_list(schema.get("enum")):
        return values[0]
    if options := [as_dict(one) for name in ("anyOf", "oneOf", "allOf") for one in as_list(schema.get(name))]:
        return None if {"type": "null"} in options else _instance(options[0], root, depth + 1)
    match next(iter(as_list(schema.get("type"))), schema.get("type")):
        case "object":
            fields = as_dict(schema.get("properties"))
            return {name: _instance(as_dict(fields.get(name)), root, depth + 1) for name in schema.get("required", ())}
        case "array":
            return [_instance(as_dict(schema.get("items")), root, depth + 1) for _ in range(schema.get("minItems", 0))]
        case "integer" | "number":
            return schema.get("minimum", 1)
        case "boolean":
            return False
        case "null":
            return None
    return _STRINGS.get(as_text(schema.get("format")), "text")
