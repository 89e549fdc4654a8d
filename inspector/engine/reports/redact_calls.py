"""Redact what calls say, and keep what the cache sees. Whatever is not known to be the API's own word is redacted."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from inspector.engine.calls.call import APP_LABEL, Call, Source
from inspector.engine.calls.events import Event, kind_of
from inspector.engine.calls.hashed import is_hashed
from inspector.engine.calls.splitter import Splitter
from inspector.engine.catalog import catalog
from inspector.engine.jsondata import Json, as_text
from inspector.engine.reports.redact_text import TextRedactor


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Fields whose value is one of the API's own words.
_CHOICES = _words("""
    allowed_callers anthropic_beta anthropic_version betas category clear_at display effort error_code inference_geo
    keep media_type prefix_mismatch_behavior role service_tier speed stop_reason ttl type
""")
_FIELDS = _CHOICES | _words("""
    applied_edits between_tools block_binding cache_control cache_creation cache_miss_reason caller citations
    clear_at_least compaction container content context context_management data default_config defer_loading definition
    description diagnostics disable_parallel_tool_use eager_input_streaming edits enabled error exclude_tools fallbacks
    file_id format id input_transformations is_error iterations max_uses mcp_server_name mcp_servers message messages
    model name output_config output_format previous_message_id remaining server_name server_tool_use signature skills
    source stop_details stop_sequence stop_sequences stream strict system task_budget temperature text thinking thread
    title tool tool_changes tool_choice tool_name tool_references tool_use_id tools toolset_name top_k top_p total
    trigger url usage value encrypted_content encrypted_index encrypted_stdout
""")
_COUNT = re.compile(r"[a-z\d_]+_(tokens|requests)")
_CHOICE = re.compile(r"[a-z\d][a-z\d_./+-]{0,59}")
_SCHEMA_FIELDS = _words("""
    $defs $ref $schema additionalProperties allOf anyOf const default definitions description enum examples format
    items maxItems maxLength maximum minItems minLength minimum oneOf pattern properties required title type
""")
_SCHEMA_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
_KEPT_START = re.compile(r"x-anthropic-billing-header:|(?:(?:srv|mcp)?toolu|msg)_(?=\w+$)|")
_PUBLIC_MODEL = re.compile(r"claude-[a-z\d.-]+")
_PUBLIC_CLIENT = re.compile(r"(claude-code|cline|opencode|pi)(/[\d.]+)?|")
_EVENTS = frozenset(Event)
# A real address can name a gateway, an account or a cloud project. These tell only the platform.
_URLS = {
    "bedrock_mantle": "https://bedrock-mantle.invalid/v1/messages",
    "bedrock_runtime": "https://bedrock-runtime.invalid/v1/messages",
    "claude_platform_aws": "https://aws-external-anthropic.invalid/v1/messages",
    "google_vertex": "https://aiplatform.googleapis.com/v1/messages",
    "google_anthropic_managed": "https://hidden.googleapis.com/v1/messages",
    "foundry": "https://hidden.azure.com/v1/messages",
}


class CallRedactor:
    """Calls that are redacted by one instance keep what they have in common."""

    def __init__(self, volatile_lines: Collection[str] = ()) -> None:
        self._redactor = TextRedactor(volatile_lines)
        self._splitter = Splitter()

    def call(self, call: Call) -> Call:
        """The provider's request id stays, since its support needs that to find the call."""
        labels: Json = {
            name: self._text(getattr(call, name)) for name in ("session_id", "agent_id", "scope", "timeline", "caller")
        }
        return replace(
            call,
            request=call.request and self._splitter.split(self._protocol(call.request.to_json())),
            response=call.response and self._protocol(call.response),
            url=_URLS.get(call.platform, ""),
            headers={
                name: call.headers[name] for name in ("anthropic-version", "anthropic-beta") if name in call.headers
            },
            logged_model="" if "model" in call.settings else self._model(call.model_name),
            events=tuple(kind if kind in _EVENTS else self._text(kind) for kind in map(kind_of, call.events)),
            title="",
            said=(),
            client=call.client if _PUBLIC_CLIENT.fullmatch(call.client) else self._text(call.client),
            labels={APP_LABEL: self._text(call.app)} if call.app else {},
            source=Source("", 0),
            **labels,
        )

    def _protocol(self, value: Any, name: str = "") -> Any:
        """A part of a request or a response that the API defines. `name` is the field that holds it."""
        if isinstance(value, list):
            return [self._protocol(item, name) for item in value]
        if isinstance(value, dict):
            if value.get("type") == "base64" and isinstance(value.get("data"), str):
                return self._media(value)
            return dict(self._field(field, item, value) for field, item in value.items())
        if not isinstance(value, str) or (name in _CHOICES and _CHOICE.fullmatch(value)):
            return value
        return self._model(value) if name == "model" else self._text(value)

    def _field(self, name: str, value: Any, parent: Json) -> tuple[str, Any]:
        is_encoded = (
            name == "signature" or name.startswith("encrypted_") or (name == "data" and parent.get("type") != "text")
        )
        if name in _FIELDS and is_encoded and isinstance(value, str):
            return name, value if is_hashed(value) else self._redactor.noise(value)
        if name in _FIELDS or (_COUNT.fullmatch(name) and isinstance(value, int | None)):
            return name, self._protocol(value, name)
        if name in ("input_schema", "schema"):
            return name, self._schema(value)
        if name == "configs" and isinstance(value, dict):
            return name, {self._text(tool): self._protocol(config) for tool, config in value.items()}
        return name if name in ("input", "input_examples", "metadata") else self._text(name), self._data(value)

    def _schema(self, schema: Any) -> Any:
        if isinstance(schema, list):
            return [self._schema(item) for item in schema]
        if not isinstance(schema, dict):
            return schema if schema in _SCHEMA_TYPES else self._data(schema)
        redacted = {}
        for name, value in schema.items():
            if name in ("properties", "$defs", "definitions") and isinstance(value, dict):
                redacted[name] = {self._text(field): self._schema(item) for field, item in value.items()}
            elif name in ("type", "items", "additionalProperties", "allOf", "anyOf", "oneOf"):
                redacted[name] = self._schema(value)
            else:
                redacted[name if name in _SCHEMA_FIELDS else self._text(name)] = self._data(value)
        return redacted

    def _data(self, value: Any) -> Any:
        """The application's own JSON, of which only the form is kept."""
        match value:
            case dict():
                return {self._text(name): self._data(item) for name, item in value.items()}
            case list():
                return [self._data(item) for item in value]
            case str():
                return self._text(value)
            case bool() | None:
                return value
        return self._redactor.number(value)

    def _media(self, source: Json) -> Json:
        if as_text(source.get("media_type")) == "application/pdf":
            return {"type": "base64", "media_type": "application/pdf", "data": self._redactor.pdf(source["data"])}
        return {"type": "base64", "media_type": "image/png", "data": self._redactor.image(source["data"])}

    def _model(self, name: str) -> str:
        """A cloud's name for a model may hold an account, and a deployment's is the customer's own."""
        if _PUBLIC_MODEL.fullmatch(name):
            return name
        model = catalog().find(name)
        return model.id if model.known else self._text(name)

    def _text(self, text: str) -> str:
        kept = match[0] if (match := _KEPT_START.match(text)) else ""
        if is_hashed(text[len(kept) :]):
            return text
        return kept + self._redactor.text(text)[len(kept) :]
