"""A span and the log events that hold its messages, in the GenAI conventions old and new."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from inspector.engine.calls.call import Call, Loss, Source
from inspector.engine.jsondata import Json, as_dict, as_list, as_text, digest, dumps
from inspector.formats import otlp
from inspector.formats.counts import first_of
from inspector.formats.exchange import may_be_claude
from inspector.formats.reader import Outcome, Upload, attempt
from inspector.formats.readers.spans import Spans
from inspector.sources.otlp.parts import Kind, Part

_DETAILS, _CHOICE = "gen_ai.client.inference.operation.details", "gen_ai.choice"
_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_HOSTS = ("anthropic", "bedrock", "vertex", "azure.ai.inference")
_ID = "gen_ai.response.id"


def part_of(name: str, record: Json, attributes: Json, span: str) -> Part | None:
    if not (name == _DETAILS or (span and name in (_CHOICE, *_ROLES))) or not _may_be_claude(attributes):
        return None
    times = (str(record.get(name)) for name in ("timeUnixNano", "observedTimeUnixNano"))
    time = next((int(text) for text in times if text.isdecimal() and len(text) < 20 and int(text)), 0)
    return Part(Kind.GEN_AI, span, {"name": name, "time": time, "body": otlp.value_of(record.get("body"))}, attributes)


def _may_be_claude(attributes: Json) -> bool:
    if model := first_of(attributes, "gen_ai.request.model", "gen_ai.response.model"):
        return may_be_claude(model)
    provider = as_text(first_of(attributes, "gen_ai.provider.name", "gen_ai.system")).lower()
    return not provider or any(host in provider for host in _HOSTS)


def may_be_completed(part: Part) -> bool:
    """False for a span that has its own messages, which then need not be kept for later events."""
    has_messages = first_of(part.attributes, "input.value", "gen_ai.input.messages", "ai.prompt.messages")
    return bool(part.group) and not (part.kind == Kind.SPAN and has_messages)


def calls_of(parts: Sequence[Part], upload: Upload) -> Iterator[tuple[bytes, Outcome]]:
    """Of parts that name one span. Each call comes with a digest that later parts do not change."""
    events = sorted((part for part in parts if part.kind == Kind.GEN_AI), key=lambda part: part.fields["time"])
    details = [event for event in events if event.fields["name"] == _DETAILS]
    for span in (part for part in parts if part.kind == Kind.SPAN):
        told = _messages(events)
        for event in [one for one in details if _is_about(one, span)]:
            told |= event.attributes
            details.remove(event)
        identity = digest(dumps([span.group, span.fields])) if span.group else span.digest
        yield identity, _call(span.fields, told | span.attributes, identity, upload)
    for event in details:
        # Traces may never be sent. If its span does come, the id makes the two one call.
        if "gen_ai.usage.input_tokens" in event.attributes and (event.attributes.get(_ID) or not event.group):
            times = {"startTimeUnixNano": event.fields["time"] or None}
            call = _call(times, event.attributes, event.digest, upload)
            yield event.digest, replace(call, lost=call.lost | {Loss.TIMES}) if isinstance(call, Call) else call


def _is_about(event: Part, span: Part) -> bool:
    return len({str(part.attributes[_ID]) for part in (event, span) if part.attributes.get(_ID)}) < 2


def _call(span: Json, attributes: Json, identity: bytes, upload: Upload) -> Outcome:
    source = Source("spans", 1)
    call = attempt(source, Spans(upload).call_of, span, attributes, source)
    if isinstance(call, Call) and (call.message_id or call.request_id):
        # Only records of different logs are joined, and two instrumentations of one service each log the call.
        return replace(call, source=Source(f"span {identity[:8].hex()}", 1))
    return call


def _messages(events: Sequence[Part]) -> Json:
    """Up to version 1.36 of the conventions each message is an event. These attributes have replaced that."""
    said = [(_ROLES[name], as_dict(one.fields["body"])) for one in events if (name := one.fields["name"]) in _ROLES]
    choices = [as_dict(as_dict(one.fields["body"]).get("message")) for one in events if one.fields["name"] == _CHOICE]
    if not any(body.get("content") for _, body in said):  # They are also sent when content is not captured.
        return {}
    return {
        "gen_ai.system_instructions": [part for role, body in said if role == "system" for part in _parts(role, body)],
        "gen_ai.input.messages": [
            {"role": role, "parts": _parts(role, body)} for role, body in said if role != "system"
        ],
        "gen_ai.output.messages": [{"role": "assistant", "parts": _parts("assistant", body)} for body in choices],
    }


def _parts(role: str, body: Json) -> list[Any]:
    content = body.get("content")
    if role == "tool":
        return [{"type": "tool_call_response", "id": body.get("id"), "response": content}]
    calls = [
        as_dict(call.get("function")) | {"type": "tool_call", "id": call.get("id")}
        for call in map(as_dict, as_list(body.get("tool_calls")))
    ]
    return [*([{"type": "text", "content": content}] if as_text(content) else as_list(content)), *calls]
