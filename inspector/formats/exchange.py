"""Make a masked call, from an HTTP exchange or from what a reader found."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from msgspec import Raw

from inspector.engine.calls.call import Call, Loss, Source
from inspector.engine.calls.request import Part, Request
from inspector.engine.calls.splitter import Splitter
from inspector.engine.jsondata import Json, as_dict, as_list, as_text, digest, dumps
from inspector.formats import converse
from inspector.formats.counts import with_numbers
from inspector.formats.labels import CALLER_HEADER, caller_of, header_labels, labels_of
from inspector.formats.limits import NESTING, LimitPassed, check_nesting, embedded, parse
from inspector.formats.logged_labels import gateway_labels
from inspector.formats.masking import harmless_headers, mask, mask_label, mask_url, mask_value
from inspector.formats.replies import reply_of

_MESSAGES_PATH = re.compile(
    r"/v1/messages/?$|/publishers/anthropic/models/(?!count-tokens)[^/]+:(stream)?[rR]awPredict$"
)
_BEDROCK_PATH = re.compile(r"/model/(.+)/(invoke|converse)(-with-response-stream|-stream)?$")
_BEDROCK_REGION = re.compile(r"//bedrock-runtime[\w-]*\.([\w-]+)\.amazonaws")
# A profile or a provisioned model hides its vendor behind an id.
_MAYBE_CLAUDE = re.compile(r"claude|anthropic|application-inference-profile|provisioned-model", re.IGNORECASE)
_MOST_EVENTS = 50
_STATUS = re.compile(r"\s*([1-5]\d\d)(\.0*)?\s*")
_SESSION_IN_USER_ID = re.compile(r'_session_([\w-]+)$|"session_id": ?"([^"]+)"')


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """Headers may be a mapping or a list of pairs. Bodies may be bytes, text or parsed, but not compressed."""

    url: str
    method: str = "POST"
    request_headers: Any = None
    request_body: Any = None
    status: int | None = None
    response_headers: Any = None
    response_body: Any = None  # JSON or an event stream.
    started: datetime | None = None  # In UTC.
    duration_ms: int | None = None
    first_byte_ms: int | None = None
    lost: frozenset[Loss] = frozenset()
    source: Source = Source("", 0)  # noqa: RUF009


def call_from(exchange: Exchange) -> Call | None:
    """For one exchange. To build many calls that share content, keep a `CallBuilder`."""
    return CallBuilder().from_exchange(exchange)


class CallBuilder:
    """Every call passes through here, so nothing leaves unmasked. One builder serves one thread."""

    def __init__(self) -> None:
        self._splitter = Splitter(clean=mask, check=partial(check_nesting, above=2))  # The body and its section.

    def from_exchange(self, exchange: Exchange) -> Call | None:
        """None unless it is an attempt to create a message. Raises ValueError if neither body can be read."""
        if exchange.method.upper() != "POST" or not creates_message(exchange.url):
            return None
        reply = reply_of(exchange.response_body)
        try:
            request = self._sent(exchange)
        except ValueError as error:
            if reply.message is None or isinstance(error, LimitPassed):
                raise
            request = None
        region = _BEDROCK_REGION.search(exchange.url)
        call = Call(
            request=request,
            response=reply.message,
            cut_short=reply.cut_short,
            status=status_of(exchange.status),
            started=exchange.started,
            duration_ms=exchange.duration_ms,
            first_byte_ms=exchange.first_byte_ms,
            url=exchange.url,
            headers=headers_of(exchange.request_headers),
            region=region[1] if region else "",
            lost=exchange.lost,
            source=exchange.source,
        )
        return self.finish(call, exchange.response_headers)

    def _sent(self, exchange: Exchange) -> Request | None:
        body = exchange.request_body
        if body and (path := _BEDROCK_PATH.search(exchange.url)) and path[2] == "converse":
            body = converse.request(as_dict(parse(body) if isinstance(body, bytes) else embedded(body)))
        return self.request(body or None)

    def request(self, body: Any) -> Request | None:
        """Split and mask a body, given parsed or as JSON text."""
        if body is None:
            return None
        if isinstance(body, str):
            body = body.encode(errors="surrogatepass")
        if not isinstance(body, dict | bytes | Raw):
            raise ValueError("The request is not a JSON object.")
        try:
            return self._splitter.split(body) if isinstance(body, dict) else self._splitter.parse(body)
        except RecursionError:
            raise NESTING.refusal() from None

    def said(self, messages: Iterable[Json]) -> tuple[Part, ...]:
        """Split and mask messages for `Call.said`. Those without content are left out."""
        kept = [
            {"role": as_text(message.get("role")) or "user", "content": content}
            for message in messages
            if (content := message.get("content")) and isinstance(content, str | list)
        ]
        request = self.request({"messages": kept}) if kept else None
        return request.messages if request else ()

    def finish(self, call: Call, response_headers: Any = None) -> Call:
        """Mask a call whose messages came from `request` and `said`, and fill in what its headers and gaps imply."""
        if call.request is None and call.response is None and call.status is None:
            raise ValueError("The record holds neither a request nor a response.")
        sent, answered = call.headers, headers_of(response_headers)
        both = sent | answered
        labels = gateway_labels(sent) | call.labels | header_labels(sent)[0] if sent else call.labels
        losses = {
            Loss.BODY: call.request is None,
            Loss.TIMES: call.started is None,
            Loss.HASHED: call.hashed_with,
            Loss.MEDIA: call.request and call.request.has_placeholder,
        }
        return replace(
            call,
            response=call.response and with_numbers(mask_value(call.response)),
            url=call.url and mask_url(call.url),
            headers=harmless_headers(sent),
            request_id=mask_label(
                call.request_id or answered.get("request-id") or answered.get("x-amzn-requestid", "")
            ),
            session_id=mask_label(call.session_id or sent.get("x-claude-code-session-id") or _session_in_body(call)),
            agent_id=mask_label(call.agent_id or sent.get("x-claude-code-agent-id", "")),
            title=call.title and mask_label(call.title),
            events=call.events and tuple(dict.fromkeys(mask_label(one)[:100] for one in call.events[:_MOST_EVENTS])),
            client=call.client and mask_label(call.client)[:100],
            labels=labels and labels_of(labels),
            caller=caller_of(call.caller or sent.get(CALLER_HEADER, "")),
            logged_model=mask_label(call.logged_model),
            region=mask_label(call.region),
            hashed_with=mask_label(call.hashed_with)[:100],
            timeline="" if call.started else mask_label(call.timeline),
            scope=mask_label(call.scope)
            or scope_of(both.get("anthropic-organization-id"), both.get("anthropic-workspace-id")),
            lost=call.lost | {loss for loss, applies in losses.items() if applies},
        )


def _session_in_body(call: Call) -> str:
    found = _SESSION_IN_USER_ID.search(as_text(as_dict(call.settings.get("metadata")).get("user_id"))[:1000])
    return found[1] or found[2] if found else ""


def creates_message(url: str) -> bool:
    path = url.partition("?")[0][-2000:]
    on_bedrock = _BEDROCK_PATH.search(path)
    return may_be_claude(on_bedrock[1]) if on_bedrock else bool(_MESSAGES_PATH.search(path))


def may_be_claude(*names: Any) -> bool:
    """For logs that mix vendors: whether any of these model and provider names points to Claude."""
    return any(_MAYBE_CLAUDE.search(as_text(name)) for name in names)


def scope_of(organization: Any, workspace: Any = None) -> str:
    return digest(dumps([organization or "", workspace or ""]))[:8].hex() if organization or workspace else ""


def status_of(value: Any) -> int | None:
    found = _STATUS.fullmatch(str(value)) if isinstance(value, str | int | float) else None
    return int(found[1]) if found else None


def headers_of(given: Any) -> dict[str, str]:
    """Lower-case the names and join repeated values. Takes a mapping, pairs, or HAR's objects."""
    headers: dict[str, list[str]] = {}
    for item in given.items() if isinstance(given, Mapping) else as_list(given):
        match item:
            case {"name": str(name), "value": value} | (str(name), value):
                values = [str(one) for one in as_list(value) or [value] if isinstance(one, str | int)]
                headers.setdefault(name.lower(), []).extend(values)
    return {name: ",".join(values) for name, values in headers.items() if values}
