"""The native log: JSON Lines, one call a line, with a field for everything that a call holds."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from msgspec import Raw

from inspector.engine.calls.call import Call, Loss, Source
from inspector.engine.jsondata import Json, as_dict, as_list, dumps
from inspector.formats.example import REQUEST, RESPONSE, START, Example
from inspector.formats.exchange import CallBuilder, headers_of, status_of
from inspector.formats.reader import Outcome, Reader
from inspector.formats.records import Record
from inspector.formats.replies import reply_of
from inspector.formats.times import milliseconds, moment

_NUMBERS = ("duration_ms", "first_byte_ms", "status")
_TEXTS = (
    "url",
    "request_id",
    "session_id",
    "agent_id",
    "title",
    "logged_model",
    "scope",
    "region",
    "timeline",
    "client",
    "caller",
    "hashed_with",
)
_FLAGS = ("batch", "after_compaction", "cut_short")
_FIELDS = frozenset(
    ("timestamp", "headers", "lost", "events", "labels", "said", "request", "response", *_NUMBERS, *_TEXTS, *_FLAGS)
) | {"sample", "dropped_until"}
_NULL = Raw(b"null")
_COUNTS_TOKENS = re.compile(r"count[_-]tokens(:\w+)?/?(\?|$)")
_EVENT = re.compile(r"[a-z][a-z\d_]*(:[^\s{].*)?", re.DOTALL)  # Other logs keep a stream under `events`.
_BODY = re.compile(
    rb'\{\s*"(model|max_tokens|messages|system|tools|anthropic_version|id|type|content|usage)"|null|\{\s*\}'
)


def write(call: Call) -> bytes:
    """One line, which reads back as an equal call. Only its source is not kept."""
    line: Json = {"timestamp": call.started.isoformat().replace("+00:00", "Z")} if call.started else {}
    line |= {name: value for name in _NUMBERS if (value := getattr(call, name)) is not None}
    line |= {
        name: value for name in (*_TEXTS, *_FLAGS, "events", "labels", "headers") if (value := getattr(call, name))
    }
    if call.sample:
        line["sample"] = call.sample
    if call.dropped_until:
        line["dropped_until"] = datetime.fromtimestamp(call.dropped_until, UTC).isoformat().replace("+00:00", "Z")
    if call.lost:
        line["lost"] = sorted(loss.value for loss in call.lost)
    if call.said:
        line["said"] = [message.to_json() for message in call.said]
    line["request"] = call.request.to_json() if call.request else None
    if call.response is not None:
        line["response"] = call.response
    return dumps(line) + b"\n"


class Native(Reader):
    name = "Native log"
    priority = 10
    reads_by_line = True
    example = Example({"calls.jsonl": [{"timestamp": START, "request": REQUEST, "response": RESPONSE}]})

    def claims(self, record: Record) -> bool:
        """Only what is plainly native, judged without parsing the bodies. The home-made reader takes the rest."""
        bodies = [record.spans[name] for name in ("request", "response") if name in record.spans]
        if "events" in record.spans and not _events(record.get("events")):
            return False
        return bool(bodies) and record.spans.keys() <= _FIELDS and all(_BODY.match(memoryview(b)) for b in bodies)

    def read(self, record: Record) -> Iterable[Outcome]:
        fields = {name: record.get(name) for name in record.spans if name != "request"}
        request = record.spans.get("request")
        is_null = request is None or request == _NULL
        yield call_of(fields | {"request": None if is_null else request}, record.source, self.builder)


def call_of(fields: Json, source: Source, builder: CallBuilder) -> Call | None:
    """The call that a line's fields describe, or None if it only counts tokens."""
    texts: Json = {name: _text(fields.get(name)) for name in _TEXTS}
    if _COUNTS_TOKENS.search(texts["url"]):
        return None
    reply = reply_of(fields.get("response"))
    lost = as_list(fields.get("lost"))
    sample, dropped_until = fields.get("sample"), moment(fields["dropped_until"]) if "dropped_until" in fields else None
    call = Call(
        request=builder.request(fields.get("request")),
        response=reply.message,
        status=status_of(fields.get("status")),
        started=moment(fields.get("timestamp")),
        duration_ms=milliseconds(fields.get("duration_ms")),
        first_byte_ms=milliseconds(fields.get("first_byte_ms")),
        headers=headers_of(fields.get("headers")),
        batch=fields.get("batch") is True,
        after_compaction=fields.get("after_compaction") is True,
        events=_events(fields["events"]) if "events" in fields else (),
        said=builder.said(map(as_dict, as_list(fields["said"]))) if "said" in fields else (),
        sample=sample if isinstance(sample, float) and 0 < sample < 1 else 0.0,
        dropped_until=dropped_until.timestamp() if dropped_until else 0.0,
        cut_short=reply.cut_short or fields.get("cut_short") is True,
        lost=frozenset(loss for loss in Loss if loss in lost) if lost else frozenset(),
        source=source,
        labels=as_dict(fields.get("labels")),
        **texts,
    )
    return builder.finish(call, fields.get("response_headers"))


def _events(value: Any) -> tuple[str, ...]:
    return tuple(event for event in as_list(value) if isinstance(event, str) and _EVENT.fullmatch(event))


def _text(value: Any) -> str:
    return str(value) if type(value) in (str, int) else ""
