"""What the stand-in refuses with a 400, in the API's words. It shares no code or facts with the engine's validator."""

import re
from itertools import groupby

CLEAR_AT = "mid-conversation-system-clear-at-2026-08-21"
EFFORT = "mid-conversation-output-config-2026-07-01"
TOOL_CHANGES = "mid-conversation-tool-changes-2026-07-01"
INLINE_TOOLS = "inline-tools-2026-09-15"
EXTRA = "Extra inputs are not permitted"

# A model that matches none of these is refused nothing for being that model.
_NO_SYSTEM_MESSAGES = re.compile(r"claude-(3|haiku-4|sonnet-4|opus-4(?!-8)|sonnet-5(?!-\d))")
_NO_EFFORT_MESSAGES = re.compile(rf"{_NO_SYSTEM_MESSAGES.pattern}|claude-(opus-4|(fable|mythos)-5(?!-\d))")
_NO_PREFILL = re.compile(r"claude-\w+-(5|4-[678])")
_NO_FORCED_TOOL = re.compile(r"claude-((opus|sonnet)-5-[56]|(fable|mythos)-5-[12])")
_NO_THINKING_TYPE = {
    "disabled": re.compile(r"claude-((opus|sonnet)-5-[56]|fable|mythos)"),
    "enabled": re.compile(r"claude-\w+-(5|4-[78])"),
    "adaptive": re.compile(r"claude-\w+-4-5"),
}
_MOST_OUTPUT = 128_000


def refusal(request, *, betas=(), version="2023-06-01", platform="claude_api"):
    """The first fault of a Messages request, or None."""
    for name in ("model", "max_tokens", "messages"):
        if name not in request:
            return f"{name}: Field required"
    if not request["messages"]:
        return "messages: at least one message is required"
    faults = (
        *_settings(request, version, platform),
        *_breakpoints(request),
        *_tools(request, betas),
        *_turns(request),
        *_system_messages(request, betas, platform),
    )
    return next(iter(faults), None)


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _settings(request, version, platform):
    refused = ["temperature", "top_p", "top_k"] if version == "2026-10-21" else []
    refused += ["diagnostics"] if platform != "claude_api" else []
    refused += ["cache_control"] if platform == "bedrock_runtime" else []
    yield from (f"{name}: {EXTRA}" for name in (*refused, "betas") if request.get(name) is not None)
    thinking, forced = request.get("thinking") or {}, (request.get("tool_choice") or {}).get("type") in ("any", "tool")
    if forced and _NO_FORCED_TOOL.search(request["model"]):
        yield 'tool_choice: type "tool" and "any" are not supported for this model.'
    if (models := _NO_THINKING_TYPE.get(thinking.get("type"))) and models.search(request["model"]):
        yield f'"thinking.type.{thinking["type"]}" is not supported for this model.'
    if request["max_tokens"] > _MOST_OUTPUT:
        yield f"max_tokens: {request['max_tokens']} > {_MOST_OUTPUT}, which is the maximum allowed"
    if thinking.get("type") == "enabled" and thinking.get("budget_tokens", 0) < 1024:
        yield "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024"
    shaped = forced or thinking.get("type") == "enabled" or (request.get("output_config") or {}).get("format")
    if request["max_tokens"] == 0 and (shaped or request.get("stream")):
        yield "max_tokens: 0 cannot be used with streaming, a thinking budget or forced output."


def _breakpoints(request):
    contents = [request.get("tools"), request.get("system"), *(one.get("content") for one in request["messages"])]
    blocks = [block for content in contents for block in blocks_of(content)]
    marked = [one for one in (*blocks, request) if one.get("cache_control") is not None]
    if len(marked) > 4:
        yield f"A maximum of 4 blocks with cache_control may be provided. Found {len(marked)}."
    ttls = [one["cache_control"].get("ttl", "5m") for one in marked]
    for one, ttl in zip(marked, ttls, strict=True):
        if one["cache_control"].get("type") != "ephemeral":
            yield "cache_control: the type does not match any of the expected tags: 'ephemeral'"
        if ttl not in ("5m", "1h"):
            yield "cache_control.ephemeral.ttl: Input should be '5m' or '1h'"
        if one.get("type") in ("thinking", "redacted_thinking"):
            yield f"{one['type']}.cache_control: {EXTRA}"
        if one.get("text") == "":
            yield "cache_control cannot be set for empty text blocks"
        if one.get("defer_loading"):
            yield f"Tool '{one.get('name')}' cannot have both defer_loading=true and cache_control set."
    if "5m" in ttls and "1h" in ttls[ttls.index("5m") :]:
        yield "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block."
    if request.get("cache_control") and blocks and blocks[-1].get("cache_control") and ttls[-1] != ttls[-2]:
        yield "When both are specified on the same block, they must have matching TTLs."
    for result in (block for block in blocks if block.get("type") == "tool_result"):
        if any(inner.get("cache_control") for inner in blocks_of(result.get("content"))[:-1]):
            yield "cache_control may not be specified within `tool_result.content`."


def _tools(request, betas):
    tools = request.get("tools") or []
    names = [tool["name"] for tool in tools if "name" in tool]
    if len(set(names)) < len(names):
        yield "tools: Tool names must be unique."
    if not all(re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", name) for name in names):
        yield "tools: name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'"
    if tools and all(tool.get("defer_loading") for tool in tools) and INLINE_TOOLS not in betas:
        yield "At least one tool must have defer_loading=false"


def _turns(request):
    spoken = [message for message in request["messages"] if message["role"] != "system"]
    turns = [
        (role, [block for message in messages for block in blocks_of(message["content"])])
        for role, messages in groupby(spoken, lambda message: message["role"])
    ]
    waiting, known = set(), set()
    for role, blocks in turns:
        if role not in ("user", "assistant"):
            yield f'messages: Unexpected role "{role}"'
        if role == "user" and not blocks:
            yield "user messages must have non-empty content"
        if any(block.get("type") == "text" and not block["text"].strip() for block in blocks):
            yield "text content blocks must contain non-whitespace text"
        results = {block["tool_use_id"] for block in blocks if block.get("type") == "tool_result"}
        if results - known and "thread" not in request:
            yield "unexpected `tool_use_id` found in `tool_result` blocks"
        leading = {block.get("tool_use_id") for block in blocks[: len(results)]}
        if waiting - leading:
            yield "`tool_use` ids were found without `tool_result` blocks immediately after"
        waiting = {block["id"] for block in blocks if block.get("type") == "tool_use"}
        if waiting & known:
            yield "`tool_use` ids must be unique"
        known |= waiting
    ends_in_text = turns and turns[-1][0] == "assistant" and turns[-1][1] and turns[-1][1][-1].get("type") == "text"
    if ends_in_text and _NO_PREFILL.search(request["model"]):
        yield "This model does not support assistant message prefill. The conversation must end with a user message."


def _system_messages(request, betas, platform):
    messages = request["messages"]
    for index, message in enumerate(messages):
        if message["role"] == "system":
            faults = (*_system_content(message, request, betas, platform), *_system_place(messages, index))
            yield from (f"messages.{index}{fault}" for fault in faults)
        else:
            yield from (f"messages.{index}.{name}: {EXTRA}" for name in message if name not in ("role", "content"))


def _system_content(message, request, betas, platform):
    blocks = blocks_of(message.get("content"))
    if _NO_SYSTEM_MESSAGES.search(request["model"]):
        yield ": role 'system' is not supported on this model"
    for name, beta in (("clear_at", CLEAR_AT), ("output_config", EFFORT)):
        if name in message and beta not in betas:
            yield f".{name}: {EXTRA}"
    if "output_config" in message and _NO_EFFORT_MESSAGES.search(request["model"]):
        yield ": output_config.effort requires a model that supports per-turn effort; this model does not"
    if not blocks and not message.get("output_config"):
        yield ": system content must contain at least one block"
    inline = INLINE_TOOLS in betas and platform in ("claude_api", "foundry")
    for block in blocks:
        if message.get("clear_at") == "next_user_message" and (block["type"] != "text" or block.get("cache_control")):
            yield ": a turn-scoped system message supports text blocks only, and cache_control is not permitted"
        if block["type"] not in ("text", "tool_addition", "tool_removal"):
            yield ": role 'system' supports text, tool_addition, and tool_removal blocks only"
        elif block["type"] != "text" and not inline:
            if TOOL_CHANGES not in betas or block["tool"]["type"] == "tool_definition":
                yield f".content: Input tag '{block['type']}' does not match any of the expected tags"
            elif block["tool"]["type"] == "tool_reference" and not _declares(request, block["tool"]["name"]):
                yield f": Tool reference '{block['tool']['name']}' not found in available tools"


def _declares(request, name):
    return any(tool.get("name") == name for tool in request.get("tools") or [])


def _system_place(messages, index):
    if not messages[index].get("content"):
        return
    before = next((one for one in reversed(messages[:index]) if one["role"] != "system"), None)
    after = next((one for one in messages[index:] if one["role"] != "system"), None)
    if before is None:
        yield ": use the top-level 'system' parameter for the initial system prompt"
    elif before["role"] != "user" and not blocks_of(before["content"])[-1]["type"].endswith("_tool_result"):
        yield ": role 'system' must follow a 'user' message or an 'assistant' message ending in a server tool result"
    if after and after["role"] != "assistant":
        yield ": role 'system' must precede an 'assistant' message or end the array"
