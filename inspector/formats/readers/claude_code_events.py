"""Claude Code's OpenTelemetry events: one for each call's usage and, if asked for, one for each body."""

from collections.abc import Iterable, Iterator

from inspector.engine.calls.call import Call, Loss, Source
from inspector.engine.calls.events import Event
from inspector.engine.jsondata import Json, as_dict, as_text
from inspector.formats import otlp
from inspector.formats.counts import with_usage
from inspector.formats.example import END, REQUEST_TEXT, Example
from inspector.formats.exchange import scope_of, status_of
from inspector.formats.limits import embedded, parse
from inspector.formats.logged_labels import attribute_labels
from inspector.formats.reader import Outcome, Reader, Upload, attempt
from inspector.formats.readers.claude_code_bodies import agent_of, client_of
from inspector.formats.records import Record
from inspector.formats.replies import reply_of
from inspector.formats.times import milliseconds, moment, start_of
from inspector.formats.usage import with_details

_COUNTS = ("input_tokens", "cache_read_tokens", "cache_creation_tokens", "output_tokens")

_EVENTS = [
    {"attributes": otlp.encoded({"event.name": "api_request_body", "body": REQUEST_TEXT})},
    {
        "attributes": otlp.encoded(
            {
                "event.name": "api_request",
                "event.timestamp": END,
                "duration_ms": 2000,
                "input_tokens": 3,
                "cache_read_tokens": 900,
                "cache_creation_tokens": 100,
                "output_tokens": 7,
            }
        )
    },
]


class Events(Reader):
    name = "Claude Code telemetry"
    priority = 70
    example = Example(
        {"events.json": {"resourceLogs": [{"scopeLogs": [{"logRecords": _EVENTS}]}]}}, lost={Loss.THINKING}
    )
    joins_files = True  # An exporter may start a new file between a call's events.
    has_other_records = True

    def __init__(self, upload: Upload) -> None:
        super().__init__(upload)
        self._calls: list[tuple[Source, Json]] = []
        self._requests: dict[str, Json] = {}
        self._responses: dict[str, Json] = {}
        self._unanswered: dict[str, Json] = {}
        self._since_last_call: dict[str, list[str]] = {}  # By session, for its main thread.

    def claims(self, record: Record) -> bool:
        return record.has("resourceLogs")

    def read(self, record: Record) -> Iterable[Outcome]:
        for _, event in otlp.items(record.value, "resourceLogs", "scopeLogs", "logRecords"):
            if not self.take(event, record.source):
                yield None

    def take(self, event: Json, source: Source) -> bool:
        """Give each event's attributes, in order. Returns whether it is a part of a call."""
        thread = str([event.get(name) for name in ("session.id", "query_source", "model")])
        name = as_text(event.get("event.name")).removeprefix("claude_code.")
        session = as_text(event.get("session.id"))
        match name:
            case "api_request_body":
                self._requests[as_text(event.get("request_body_id"))] = self._with_file(event)
                # Older versions have no id to join on. Then order decides, unless two calls were open at once.
                self._unanswered[thread] = {} if thread in self._unanswered else event
            case "api_response_body":
                self._responses[as_text(event.get("request_id"))] = self._with_file(event)
            case "api_request" | "api_error":
                is_turn = name == "api_request" and not agent_of(event.get("query_source"))
                before = self._since_last_call.pop(session, []) if is_turn else []
                known = {"sent": self._unanswered.pop(thread, {}), "before": before}
                self._calls.append((source, event | known))
            case _:
                if happened := _happened(name, event):
                    self._since_last_call.setdefault(session, []).append(happened)
                return False
        return True

    def forget_last_call(self) -> None:
        """Leave it out of `flush`."""
        self._calls.pop()

    def _with_file(self, event: Json) -> Json:
        """Note the body's file as spoken for now, before the upload comes to it."""
        self.upload.companion(event.get("body_ref"))
        return event

    def flush(self) -> Iterator[Outcome]:
        return (attempt(source, self._call, event, source) for source, event in self._calls)

    def _call(self, event: Json, source: Source) -> Call:
        request_id = as_text(event.get("request_id"))
        answered = self._responses.get(request_id, {}) if request_id else {}
        body_id = as_text(answered.get("request_body_id"))
        body = self._body(self._requests.get(body_id, {}) if body_id else event["sent"])
        reply = reply_of(self._body(answered)).message or (
            {"id": answered["message.id"]} if "message.id" in answered else {}
        )
        if "error" in event:
            reply = {"type": "error", "error": {"type": "error", "message": event["error"]}}
        duration, about = milliseconds(event.get("duration_ms")), otlp.with_resource(event)
        call = Call(
            request=self.builder.request(body),
            response=with_details(with_usage(reply, *map(event.get, _COUNTS)), event, _writes(event)),
            status=status_of(event.get("status_code")),
            started=start_of(moment(event.get("event.timestamp")), duration),
            duration_ms=duration,
            first_byte_ms=milliseconds(event.get("ttft_ms")),
            request_id=request_id,
            session_id=as_text(event.get("session.id")),
            agent_id=agent_of(event.get("query_source")),
            events=tuple(dict.fromkeys(event["before"])),
            client=client_of(about.get("service.version")),
            labels=attribute_labels(about | {"service.version": None}),  # That is the client's, and no release.
            logged_model=as_text(event.get("model")),
            scope=scope_of(event.get("organization.id")),
            lost=frozenset({Loss.THINKING} if body else ()),
            source=source,
        )
        return self.builder.finish(call)

    def _body(self, event: Json) -> Json | None:
        """An inline body that was cut is no longer JSON, and counts as missing."""
        in_file = self.upload.companion(event.get("body_ref"))
        return as_dict(parse(in_file) if in_file else embedded(event.get("body"))) or None


def _happened(name: str, event: Json) -> str:
    if name == "user_prompt":
        command = as_text(event.get("command_name"))
        return Event.COMMAND.about(f"/{command.removeprefix('/')}") if command else Event.USER_TURN.value
    return Event.MODE_CHANGE.value if name == "permission_mode_changed" else ""


def _writes(event: Json) -> Json:
    """For an event that names the TTL of its writes and does not split them."""
    return {"cache_creation_1h_tokens": event.get("cache_creation_tokens")} if event.get("cache_ttl") == "1h" else {}
