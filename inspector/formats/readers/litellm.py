"""LiteLLM's standard logging payloads and spend logs."""

from collections.abc import Iterable

from inspector.engine.calls.call import Call, Loss
from inspector.engine.jsondata import Json, as_dict, as_list, as_text
from inspector.formats import openai
from inspector.formats.counts import first_of
from inspector.formats.example import EPOCH, MODEL, REQUEST, Example
from inspector.formats.exchange import headers_of, may_be_claude, status_of
from inspector.formats.limits import embedded
from inspector.formats.logged_labels import logged_labels
from inspector.formats.reader import Outcome, Reader
from inspector.formats.records import Record
from inspector.formats.replies import reply_of
from inspector.formats.times import between, moment
from inspector.formats.usage import with_details

_GATEWAY_FIELDS = ("litellm_", "proxy_server_request", "secret_fields", "extra_headers", "headers", "api_", "metadata")

_PAYLOAD = {
    "call_type": "acompletion",
    "model": MODEL,
    "startTime": EPOCH,
    "model_parameters": {"max_tokens": 64},
    "messages": [{"role": "system", "content": REQUEST["system"]}, *REQUEST["messages"]],
    "response": {
        "choices": [{"message": {"content": "Hi"}}],
        "usage": {
            "prompt_tokens": 1003,
            "completion_tokens": 7,
            "prompt_tokens_details": {"cached_tokens": 900, "cache_creation_tokens": 100},
        },
    },
}


class LiteLlm(Reader):
    name = "LiteLLM"
    priority = 100
    reads_by_line = True
    example = Example({"payloads.jsonl": [_PAYLOAD]}, lost={Loss.SETTINGS})

    def claims(self, record: Record) -> bool:
        return record.has("call_type", "model_parameters") or record.has("spend", "request_id", "startTime")

    def read(self, record: Record) -> Iterable[Outcome]:
        entry = record.value
        # `cache_hit` is LiteLLM's own response cache: such a call never reached the provider.
        is_ours = may_be_claude(entry.get("model"), entry.get("custom_llm_provider"))
        if not is_ours or entry.get("cache_hit") in (True, "True") or "count_tokens" in as_text(entry.get("call_type")):
            return [None]
        metadata = as_dict(embedded(entry.get("metadata")))
        error = as_dict(entry.get("error_information") or metadata.get("error_information"))
        started, ended = moment(entry.get("startTime")), moment(entry.get("endTime"))
        first_byte = moment(entry.get("completionStartTime"))
        answered = headers_of(as_dict(entry.get("hidden_params")).get("additional_headers"))
        body = _body(entry)
        response = _error(error) if entry.get("status") == "failure" else _response(entry, metadata)
        call = Call(
            request=self.builder.request(body),
            response=response if body else with_details(response, entry.get("model_parameters")),
            status=status_of(error.get("error_code")),
            started=started,
            duration_ms=between(started, ended),
            first_byte_ms=between(started, first_byte) if first_byte != ended else None,
            url=as_text(entry.get("api_base")),
            # A spend log fills this with a new id for each call unless the caller gave one.
            session_id="" if record.has("spend") else as_text(entry.get("session_id")),
            logged_model=as_text(entry.get("model")),
            labels=_labels(entry, metadata),
            lost=_losses(record) if body else frozenset(),
            source=record.source,
        )
        provider_headers = {name.removeprefix("llm_provider-"): value for name, value in answered.items()}
        return [self.builder.finish(call, provider_headers)]


def _labels(entry: Json, metadata: Json) -> dict[str, str]:
    added = as_dict(metadata.get("requester_metadata")) | as_dict(metadata.get("spend_logs_metadata"))
    fields = {name: value for name, value in (*metadata.items(), *entry.items()) if value}
    return logged_labels(fields, added, entry.get("request_tags"))


def _body(entry: Json) -> Json | None:
    if "model_parameters" in entry:
        body = {"model": entry.get("model")} | as_dict(entry["model_parameters"]) | {"messages": entry.get("messages")}
    else:
        body = as_dict(embedded(entry.get("proxy_server_request")))
        body = as_dict(body.get("body")) or body
    messages = as_list(body.get("messages"))
    if not messages or as_dict(messages[0]).get("content") == "redacted-by-litellm":
        return None
    body = {name: value for name, value in body.items() if not name.startswith(_GATEWAY_FIELDS)}
    return openai.request(body | {"model": entry.get("model") or body.get("model")})  # The caller may use an alias.


def _losses(record: Record) -> frozenset[Loss]:
    is_spend_log = record.has("spend")
    losses = {
        Loss.TEXT: b"litellm_truncated" in record.data,
        Loss.MEDIA: b";base64,[base64_data truncated" in record.data,  # Also a data URL within text.
        Loss.KEY_ORDER: is_spend_log,  # Its columns are PostgreSQL's jsonb.
        Loss.SETTINGS: not is_spend_log,  # Only the parameters that LiteLLM knows are logged.
    }
    return frozenset(loss for loss, applies in losses.items() if applies)


def _response(entry: Json, metadata: Json) -> Json:
    totals = {name: entry.get(name) for name in ("prompt_tokens", "completion_tokens")}
    usage = totals | as_dict(metadata.get("additional_usage_values")) | as_dict(metadata.get("usage_object"))
    response = embedded(entry.get("response"))
    if "choices" in as_dict(response):  # Its copy of the usage may be the poorer one.
        usage |= {name: value for name, value in as_dict(response.get("usage")).items() if value is not None}
        response = response | {"usage": usage}
    message = reply_of(response).message or {}
    if as_text(own_id := first_of(entry, "id", "request_id")).startswith("msg_"):
        message = {"id": own_id} | message
    return openai.with_chat_usage(message, usage)


def _error(error: Json) -> Json:
    return {"type": "error", "error": {"type": error.get("error_class"), "message": error.get("error_message")}}
