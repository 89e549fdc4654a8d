"""One request with its response, as a log tells it."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import unquote

from inspector.engine.calls.hashed import without_hashed
from inspector.engine.calls.implied_labels import SAMPLED_LABEL, client_labels, share_label, user_of
from inspector.engine.calls.passes import fallback_model, passes_of
from inspector.engine.calls.platforms import platform_of
from inspector.engine.calls.request import Part, Request
from inspector.engine.calls.usage import Usage, count
from inspector.engine.catalog import Model, catalog
from inspector.engine.jsondata import Json, as_dict, as_list, as_text, printable
from inspector.engine.remember import cached_property

_MODEL_IN_URL = re.compile(r"/models?/(.+?)(?:/invoke|/converse|:(?:stream)?rawPredict)", re.IGNORECASE)
APP_LABEL, RELEASE_LABEL = "app", "release"
PEOPLE_LABELS = ("customer", "user")
_SERVER_CALLS = ("server_tool_use", "mcp_tool_use")


class Loss(StrEnum):
    """What a log format dropped or changed. The analysis never blames any of it on the application."""

    BODY = "body"
    MARKERS = "markers"
    TOOLS = "tools"
    SETTINGS = "settings"  # Such as `thinking` and `tool_choice`.
    KEY_ORDER = "key_order"
    TEXT = "text"  # Long text was cut.
    HASHED = "hashed"  # All text was replaced by digests: see `hashed.py`.
    THINKING = "thinking"  # Thinking text was removed.
    MEDIA = "media"  # A logger put a placeholder where an image or a document was.
    TIMES = "times"  # The time is not the exact start: it is the response's, or rounded, or missing.
    WRITES = "writes"  # Written tokens are counted among the uncached ones.
    EXACT_WRITES = "exact_writes"  # The count of written tokens is an estimate, worked out from the cost.


LOSSES = {
    Loss.BODY: "the request",
    Loss.MARKERS: "cache markers",
    Loss.TOOLS: "tools",
    Loss.SETTINGS: "settings",
    Loss.KEY_ORDER: "key order",
    Loss.TEXT: "parts of long text",
    Loss.HASHED: "text (only digests of it)",
    Loss.THINKING: "thinking text",
    Loss.MEDIA: "images or documents",
    Loss.TIMES: "exact start times",
    Loss.WRITES: "cache writes (they count as uncached input)",
    Loss.EXACT_WRITES: "exact cache writes (they are an estimate from the cost)",
}


class Source(NamedTuple):
    file: str
    line: int  # From 1. In a format that is one JSON or YAML document, the number of the entry.


@dataclass(frozen=True, eq=False)
class Call:
    """An agent's transcript has no requests, but tells what was said between two replies. A reader passes that on as

        Call(said=builder.said([{"role": "user", "content": "Run the tests"}, ...]), ...)

    with the messages since the thread's previous reply, oldest first and in the Messages API's shape. The role is
    `user` for prompts and `tool_result` blocks, and `system` for what the agent added itself. They are masked, stored,
    exported, shown and searched, but never analysed, since they are not exactly what was sent.
    """

    request: Request | None = None
    response: Json | None = None  # The message or the error, with a stream put together.
    status: int | None = None
    started: datetime | None = None  # In UTC.
    duration_ms: int | None = None
    first_byte_ms: int | None = None
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)  # The request's, with lower-case names and no credentials.
    request_id: str = ""  # The provider's.
    session_id: str = ""
    agent_id: str = ""  # Tells a session's subagents and side calls from its main thread.
    title: str = ""  # What the user first asked, for logs that tell it without the request.
    logged_model: str = ""  # For logs that name the model outside the request, the URL and the response.
    scope: str = ""  # Calls with different scopes share no cache: a digest of the organization and workspace.
    region: str = ""  # Where a cloud platform served the call.
    batch: bool = False
    after_compaction: bool = False  # The log says that the history was summarised just before.
    events: tuple[str, ...] = ()  # Since the thread's previous call: see `events.py`.
    said: tuple[Part, ...] = ()  # Messages since the thread's previous reply.
    client: str = ""  # The program that made the call, where the log names it, as in `claude-code/2.1.39`.
    labels: dict[str, str] = field(default_factory=dict)  # As logged or given. Reports go by `all_labels`.
    caller: str = ""  # The line that made the call, as in `shop/chat.py:88`.
    sample: float = 0.0  # The share of conversations that its log keeps, if that is not all of them.
    dropped_until: float = 0.0  # When the last call started that its sender had dropped, as a Unix time.
    cut_short: bool = False  # The response stream ended early.
    lost: frozenset[Loss] = frozenset()
    hashed_with: str = ""  # Names the key under which its text was replaced by digests.
    timeline: str = ""  # Calls without a time replay only with those of the same file or folder.
    source: Source = Source("", 0)  # noqa: RUF009

    @property
    def settings(self) -> Json:
        return self.request.settings if self.request else {}

    @property
    def reply(self) -> Json:
        return self.response or {}

    @property
    def compared_within(self) -> str:
        """Calls are compared only where this is equal. Under another key, or none, the same text looks different."""
        return self.timeline + self.hashed_with

    @property
    def app(self) -> str:
        return self.labels.get(APP_LABEL, "")

    @property
    def all_labels(self) -> dict[str, str]:
        """Its `labels`, and where they do not say otherwise its `client`, `client_version`, `sampled` and `user`."""
        implied = {} if "client" in self.labels else client_labels(self.client or self.headers.get("user-agent", ""))
        if self.sample:
            implied = implied | {SAMPLED_LABEL: share_label(self.sample)}
        user = user_of(as_text(as_dict(self.settings.get("metadata")).get("user_id"))[:1000])
        if user and user not in (self.session_id, self.request_id) and not self.hashed_with:
            return implied | {"user": user} | self.labels
        return implied | self.labels

    def dropped_since(self, moment: float | None) -> bool:
        """Whether its sender dropped a call that may have started between that Unix time and this call."""
        return bool(self.dropped_until) and self.dropped_until >= (moment or 0)

    @property
    def message_id(self) -> str:
        return as_text(self.reply.get("id"))

    @cached_property
    def model_name(self) -> str:
        """The model that was asked for, as the log spells it."""
        in_url = _MODEL_IN_URL.search(self.url)
        return (
            as_text(self.settings.get("model"))
            or (unquote(in_url[1]) if in_url else "")
            or self.logged_model
            or as_text(self.reply.get("model"))
        )

    @cached_property
    def served_model_name(self) -> str:
        """The model that answered, as the response spells it."""
        return fallback_model(self.reply) or as_text(self.reply.get("model"))

    @cached_property
    def model(self) -> Model:
        """The model that served the call. The response knows best, after a fallback or behind a deployment name."""
        served = catalog().find(self.served_model_name)
        return served if served.known or served.prices else catalog().find(self.model_name)

    @cached_property
    def platform(self) -> str:
        return platform_of(self.url, self.model_name, as_text(self.settings.get("anthropic_version")))

    @cached_property
    def betas(self) -> frozenset[str] | None:
        """None when the log does not tell."""
        in_body = [self.settings[name] for name in ("anthropic_beta", "betas") if name in self.settings]
        in_headers = "anthropic-version" in self.headers or "anthropic-beta" in self.headers
        if not (in_body or in_headers):
            return None
        names = self.headers.get("anthropic-beta", "").split(",")
        names += [as_text(name) for listed in in_body for name in as_list(listed)]
        return frozenset(filter(None, map(str.strip, names)))

    @cached_property
    def usage(self) -> Usage | None:
        usage = as_dict(self.reply.get("usage"))
        return Usage.reported(usage) if "input_tokens" in usage else None

    @cached_property
    def uses_server_tools(self) -> bool:
        """Logs that drop the reply's blocks may still count the tools' requests."""
        if any(map(count, as_dict(as_dict(self.reply.get("usage")).get("server_tool_use")).values())):
            return True
        return any(as_dict(block).get("type") in _SERVER_CALLS for block in as_list(self.reply.get("content")))

    @cached_property
    def first_pass(self) -> Usage | None:
        """The serving model's usage of the prompt as sent. None where only a sum of several passes is reported."""
        if len(passes := passes_of(self.reply)) > 1:
            return next(one.usage for one in passes if not one.declined)
        return None if self.uses_server_tools else self.usage

    @property
    def diagnosis(self) -> str:
        """The API's own word on a miss, where the request asked for cache diagnostics."""
        return as_text(as_dict(as_dict(self.reply.get("diagnostics")).get("cache_miss_reason")).get("type"))

    @cached_property
    def error(self) -> str:
        """What the call ended with, such as `rate_limit_error` or `HTTP 502`, also inside a stream with status 200."""
        error, refused = self.reply.get("error"), (self.status or 200) >= 300  # A redirect is no answer either.
        if not (error or refused or self.reply.get("type") == "error"):
            return ""
        kind = printable(without_hashed(as_text(as_dict(error).get("type")), ""))[:100]
        return kind if kind not in ("", "error") else f"HTTP {self.status}" if refused else "error"

    @property
    def failed(self) -> bool:
        """Refused or broken off before any usage, so taken to be unbilled and to leave no entry."""
        return bool(self.error) and not (self.usage and self.usage.prompt)
