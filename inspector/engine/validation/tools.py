"""The definitions in `tools`, and the choice among them."""

import re
from collections.abc import Iterator
from functools import lru_cache

from inspector.engine.calls.hashed import is_one_digest
from inspector.engine.calls.request import Part, block_path
from inspector.engine.calls.tool_offer import tool_name
from inspector.engine.jsondata import Json, as_dict, as_text
from inspector.engine.validation.outline import Subject
from inspector.engine.validation.problem import Problem, error, quoted
from inspector.engine.validation.shapes import unknown_fields
from inspector.engine.validation.support import INLINE_TOOLS_BETA

MOST_ADDED_TOOLS = 10_000
_MOST_STRICT_TOOLS = 20
_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_FIELDS = frozenset(
    {"type", "name", "description", "input_schema", "input_examples", "strict", "defer_loading"}
    | {"allowed_callers", "eager_input_streaming"}
)


def tool_problems(subject: Subject) -> Iterator[Problem]:
    tools = subject.request.tools
    yield from _declaration_problems(tools)
    if tools and all(part.blocks[0].is_deferred for part in tools) and not _adds_tools_inline(subject):
        yield error("all_tools_deferred", "tools", "Every tool is deferred. Remove `defer_loading` from at least one.")
    choice = as_dict(subject.settings.get("tool_choice"))
    if choice.get("type") == "tool" and not subject.is_partial:
        added = [tool_name(step.tool) for _, step in subject.tool_steps]
        names = added + [tool_name(part.blocks[0].value) for part in tools]
        has_toolset = any("toolset" in part.blocks[0].type for part in tools) or "mcp_servers" in subject.settings
        if choice.get("name") not in names and not has_toolset:
            advice = f"`tool_choice` names {quoted(choice.get('name'))}, which is not declared. Add it to `tools`."
            yield error("tool_reference_unresolved", "tool_choice", advice)


def _adds_tools_inline(subject: Subject) -> bool:
    has_beta = subject.call.betas is None or INLINE_TOOLS_BETA in subject.call.betas
    return has_beta and any(step.action == "tool_addition" for _, step in subject.tool_steps)


@lru_cache(maxsize=32)
def _declaration_problems(tools: tuple[Part, ...]) -> tuple[Problem, ...]:
    problems: list[Problem] = []
    definitions = [part.blocks[0].value if part.blocks[0].data.startswith(b"{") else {} for part in tools]
    first_with_name: dict[str, int] = {}
    for index, definition in enumerate(definitions):
        path = block_path("tools", index)
        problems += (problem.under(path) for problem in definition_problems(definition))
        name = as_text(definition.get("name"))
        if name and first_with_name.setdefault(name, index) != index:
            advice = f"tools[{first_with_name[name]}] is also named {quoted(name)}. Rename or remove one."
            problems.append(error("tool_name_conflict", path, advice))
    for flag, most in (("defer_loading", MOST_ADDED_TOOLS), ("strict", _MOST_STRICT_TOOLS)):
        if (count := sum(definition.get(flag) is True for definition in definitions)) > most:
            advice = f"{count:,} tools have `{flag}`, and the limit is {most:,}. Declare fewer."
            problems.append(error("too_many_tools", "tools", advice))
    return tuple(problems)


def definition_problems(definition: Json) -> Iterator[Problem]:
    """Paths start from the definition. Built-in tools have fields of their own, which change by version."""
    if definition.get("type") not in (None, "custom"):
        return
    if not (_NAME.fullmatch(name := as_text(definition.get("name"))) or is_one_digest(name)):
        yield error("tool_name", "", "A tool needs a `name` of 1 to 128 ASCII letters, digits, `_` or `-`.")
    schema = as_dict(definition.get("input_schema"))
    if schema.get("type") != "object":
        yield error("tool_schema", ".input_schema", 'A tool needs an `input_schema` with "type": "object" at its top.')
    elif combined := [word for word in ("oneOf", "allOf", "anyOf") if word in schema]:
        advice = f"`input_schema` cannot have `{combined[0]}` at its top. Move it inside a property."
        yield error("tool_schema", ".input_schema", advice)
    yield from unknown_fields(definition, _FIELDS, ".")
