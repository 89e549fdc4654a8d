"""OpenTelemetry spans in the OpenInference and GenAI conventions, and those of the Vercel AI SDK."""

from collections.abc import Iterable, Iterator
from typing import Any

from inspector.engine.calls.call import Call, Loss, Source
from inspector.engine.jsondata import Json, as_dict, as_list, as_text
from inspector.formats import ai_sdk, openai, otlp
from inspector.formats.counts import first_of, uncached_part, with_usage
from inspector.formats.example import EPOCH, MODEL, REQUEST_TEXT, RESPONSE_TEXT, Example
from inspector.formats.exchange import may_be_claude, scope_of, status_of
from inspector.formats.identity import merged, same_call
from inspector.formats.limits import embedded
from inspector.formats.logged_labels import attribute_labels
from inspector.formats.reader import Outcome, Reader, Upload, attempt
from inspector.formats.records import Record
from inspector.formats.replies import reply_of
from inspector.formats.times import between, milliseconds, moment
from inspector.formats.usage import with_details

_MODEL = ("gen_ai.request.model", "llm.request.model_name", "llm.model_name", "gen_ai.response.model")
_TOTAL = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_READ = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
    "ai.usage.inputTokenDetails.cacheReadTokens",
    "ai.usage.cachedInputTokens",
)
_WRITTEN = (
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "llm.token_count.prompt_details.cache_write",
    "ai.usage.inputTokenDetails.cacheWriteTokens",
)
_REASONING = ("gen_ai.usage.reasoning.output_tokens", "llm.token_count.completion_details.reasoning")
_SESSION = ("session.id", "gen_ai.conversation.id", "ai.telemetry.metadata.sessionId")
_NAMESPACES = ("anthropic.", "gen_ai.", "llm.")
_FAILED = (2, "STATUS_CODE_ERROR")

_SPAN = {
    "startTimeUnixNano": f"{EPOCH}000000000",
    "attributes": otlp.encoded({"llm.model_name": MODEL, "input.value": REQUEST_TEXT, "output.value": RESPONSE_TEXT}),
}


class Spans(Reader):
    name = "OpenTelemetry spans"
    priority = 80
    has_whole_logs = True
    example = Example({"spans.json": {"resourceSpans": [{"scopeSpans": [{"spans": [_SPAN]}]}]}})
    has_other_records = True

    def __init__(self, upload: Upload) -> None:
        super().__init__(upload)
        self._calls: list[Call] = []
        self._places: dict[str, int] = {}
        self._spans = 0

    def claims(self, record: Record) -> bool:
        is_printed = record.has("attributes") and "ai.operationId" in record.names_in("attributes")
        return is_printed or record.has("resourceSpans")

    def read(self, record: Record) -> Iterable[Outcome]:
        if not record.has("resourceSpans"):
            raise ValueError("This is a span of the AI SDK, but not in OTLP JSON. Export the spans in that form.")
        for span, attributes in otlp.items(record.value, "resourceSpans", "scopeSpans", "spans"):
            self._spans += 1
            source = Source(record.source.file, self._spans)
            outcome = attempt(source, self.call_of, span, attributes, source)
            if isinstance(outcome, Call):
                self._keep(outcome)
            else:
                yield outcome

    def _keep(self, call: Call) -> None:
        """Two instrumentations in one application log each call twice."""
        place = self._places.get(call.message_id) if call.message_id else None
        if place is not None and same_call(self._calls[place], call):
            self._calls[place] = merged(self._calls[place], call)
        else:
            self._places[call.message_id] = len(self._calls)
            self._calls.append(call)

    def flush(self) -> Iterator[Outcome]:
        calls, self._calls, self._places, self._spans = self._calls, [], {}, 0
        return iter(calls)

    def call_of(self, span: Json, attributes: Json, source: Source) -> Call | None:
        if not is_call(span, attributes):
            return None
        body, lost = _request(attributes)
        if "ai.usage.cachedInputTokens" in attributes and not _tells_writes(attributes):
            lost.add(Loss.WRITES)
        started = moment(span.get("startTimeUnixNano"))
        betas = ",".join(map(as_text, as_list(attributes.get("anthropic.beta"))))
        call = Call(
            request=self.builder.request(body),
            response=_response(attributes, as_dict(span.get("status"))),
            status=status_of(attributes.get("http.response.status_code")),
            started=started,
            duration_ms=between(started, moment(span.get("endTimeUnixNano"))),
            first_byte_ms=milliseconds(attributes.get("gen_ai.response.time_to_first_chunk"), 1000),
            url=as_text(attributes.get("url.full")),
            headers={"anthropic-beta": betas} if betas else {},
            request_id=as_text(attributes.get("anthropic.request.id")),
            session_id=as_text(first_of(attributes, *_SESSION)),
            logged_model=as_text(first_of(attributes, *_MODEL)),
            scope=scope_of(attributes.get("anthropic.organization.id"), attributes.get("anthropic.workspace.id")),
            labels=attribute_labels(otlp.with_resource(attributes)),
            caller=_caller(attributes),
            lost=frozenset(lost),
            source=source,
        )
        return self.builder.finish(call)


def is_call(span: Json, attributes: Json) -> bool:
    """An agent's own span names the model too, and may sum the usage of its calls."""
    return (
        may_be_claude(*(attributes.get(name) for name in _MODEL))
        and attributes.get("gen_ai.operation.name", "chat") in ("chat", "text_completion", "generate_content")
        and attributes.get("openinference.span.kind", "LLM") == "LLM"
        and "count_tokens" not in as_text(span.get("name"))
    )


def _caller(attributes: Json) -> str:
    file = as_text(first_of(attributes, "code.file.path", "code.filepath"))
    line = first_of(attributes, "code.line.number", "code.lineno")
    return f"{file}:{line}" if file and isinstance(line, int) else file


def _tells_writes(attributes: Json) -> bool:
    return first_of(attributes, *_WRITTEN) is not None or ai_sdk.usage(attributes) is not None


def _request(attributes: Json) -> tuple[Json | None, set[Loss]]:
    arguments = as_dict(embedded(attributes.get("input.value")))
    if "messages" in arguments:
        sent = {name: value for name, value in arguments.items() if not name.startswith("extra_")}
        return openai.request(sent), set()
    messages = as_list(embedded(attributes.get("gen_ai.input.messages")))
    if not messages:
        return ai_sdk.request(attributes)
    body = {"model": first_of(attributes, *_MODEL), "max_tokens": attributes.get("gen_ai.request.max_tokens")}
    lost = {Loss.MARKERS, Loss.SETTINGS, Loss.THINKING}
    if tools := as_list(embedded(attributes.get("gen_ai.tool.definitions"))):
        body["tools"] = list(map(ai_sdk.tool, tools))
    else:
        lost.add(Loss.TOOLS)
    if system := embedded(attributes.get("gen_ai.system_instructions")):
        body["system"] = list(map(_block, system)) if isinstance(system, list) else system
    parts = [as_dict(part) for message in messages for part in as_list(as_dict(message).get("parts"))]
    if any(part.get("type") in ("blob", "uri", "file") for part in parts):
        lost.add(Loss.MEDIA)
    if attributes.get("anthropic.content.truncated") or isinstance(system, str):
        lost.add(Loss.TEXT)
    return openai.request(body | {"messages": list(map(_message, messages))}), lost


def _message(message: Any) -> Json:
    role = as_dict(message).get("role")
    return {"role": "user" if role == "tool" else role, "content": list(map(_block, as_list(message.get("parts"))))}


def _block(part: Any) -> Any:
    match part:
        case {"type": "text", "content": text}:
            return {"type": "text", "text": text}
        case {"type": "reasoning", "content": text}:
            return {"type": "thinking", "thinking": text}
        case {"type": "tool_call"}:
            arguments = as_dict(embedded(part.get("arguments")))
            return {"type": "tool_use", "id": part.get("id"), "name": part.get("name"), "input": arguments}
        case {"type": "tool_call_response"}:
            return {
                "type": "tool_result",
                "tool_use_id": part.get("id"),
                "content": first_of(part, "response", "result"),
            }
    return part


def _response(attributes: Json, status: Json) -> Json:
    total, read, written = (first_of(attributes, *names) for names in (_TOTAL, _READ, _WRITTEN))
    if total is None and status.get("code") in _FAILED:
        return {"type": "error", "error": {"type": attributes.get("error.type"), "message": status.get("message")}}
    known = {
        "id": attributes.get("gen_ai.response.id"),
        "model": attributes.get("gen_ai.response.model"),
        "stop_reason": attributes.get("anthropic.message.stop_reason"),
    }
    if category := attributes.get("anthropic.message.stop_details.category"):
        known["stop_details"] = {"category": category}
    for answer in as_list(embedded(attributes.get("gen_ai.output.messages")))[:1]:
        known["content"] = _message(answer)["content"]
    if text := as_text(attributes.get("ai.response.text")):
        known["content"] = [{"type": "text", "text": text}]
    message = reply_of(attributes.get("output.value")).message or {name: item for name, item in known.items() if item}
    if usage := ai_sdk.usage(attributes):
        message = message | {"usage": usage}
    uncached = uncached_part(total, read, written)
    message = with_usage(message, uncached, read, written, first_of(attributes, *_OUTPUT))
    return _with_compaction(with_details(message, *_details(attributes)), attributes)


def _details(attributes: Json) -> Iterator[Any]:
    """No convention names the speed, the region or server tools, so an attribute's last word decides."""
    yield ai_sdk.provider_metadata(attributes)
    for about_request in (False, True):
        yield {
            name.rpartition(".")[2]: value
            for name, value in attributes.items()
            if name.startswith(_NAMESPACES) and (".request." in name) == about_request
        } | {"reasoning": first_of(attributes, *_REASONING)}
    yield embedded(attributes.get("llm.invocation_parameters"))
    yield as_dict(embedded(attributes.get("input.value"))).get("extra_body")


def _with_compaction(message: Json, attributes: Json) -> Json:
    """The SDK does not say how much of a compaction's input was cached, so none is taken to be."""
    usage = as_dict(message.get("usage"))
    counts = {name: attributes.get(f"anthropic.usage.compaction.{name}") for name in ("input_tokens", "output_tokens")}
    if not (usage and any(counts.values())) or usage.get("iterations"):
        return message
    return message | {"usage": usage | {"iterations": [{"type": "message"} | usage, {"type": "compaction"} | counts]}}
