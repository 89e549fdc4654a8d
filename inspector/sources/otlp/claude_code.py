"""Claude Code's events, put back in the order that their reader needs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from inspector.engine.calls.call import Source
from inspector.engine.jsondata import Json, as_text
from inspector.formats import otlp
from inspector.formats.exchange import may_be_claude
from inspector.formats.reader import Outcome, Upload
from inspector.formats.readers.claude_code_events import Events
from inspector.formats.times import milliseconds, moment
from inspector.sources.otlp.parts import Kind, Part

PREFIX = "claude_code."

_ENDINGS = ("api_request", "api_error")
_NAMES = (*_ENDINGS, "api_request_body", "api_response_body", "user_prompt", "permission_mode_changed")
_RESPONSE_LAG_SECONDS = 10  # A response's body is logged just after its usage.
_CLOCK_SLACK_SECONDS = 1


def part_of(name: str, event: Json) -> Part | None:
    service = event[otlp.RESOURCE].get("service.name")
    is_ours = "session.id" in event and "event.sequence" in event
    if name.removeprefix(PREFIX) not in _NAMES or not (is_ours or may_be_claude(name, service, event.get("model"))):
        return None
    unused = ("prompt", "body") if event.get("body_truncated") in ("true", True) else ("prompt",)
    kept = {key: value for key, value in event.items() if key not in unused} | {"event.name": name.removeprefix(PREFIX)}
    return Part(Kind.CLAUDE_CODE, f"session {as_text(event.get('session.id'))}", {}, kept)


def calls_of(session: Sequence[Part], new: Sequence[Part], upload: Upload) -> Iterator[tuple[bytes, Outcome]]:
    """Those that the `new` events among a session's may have changed, each with the digest of its usage event."""
    since = min(_time(part.attributes) for part in new) - _RESPONSE_LAG_SECONDS
    parts = sorted(session, key=lambda part: _place(part.attributes))
    reader, endings = Events(upload), []
    for part, event in zip(parts, _paired_safely([part.attributes for part in parts]), strict=True):
        reader.take(event, Source("events", 1))
        if event["event.name"] in _ENDINGS:
            if 0 < _time(event) < since:
                reader.forget_last_call()
            else:
                endings.append(part.digest)
    return zip(endings, reader.flush(), strict=True)


def _paired_safely(events: list[Json]) -> list[Json]:
    """Until a response names its request, the reader pairs by order. With events still to come that can go wrong,
    so a request that was sent before its thread's next call began is taken out of the thread."""
    began: dict[str, float] = {}
    safe = []
    for event in reversed(events):
        thread = str([event.get("query_source"), event.get("model")])
        if event["event.name"] in _ENDINGS:
            duration = milliseconds(event.get("duration_ms"))
            began[thread] = _time(event) - duration / 1000 - _CLOCK_SLACK_SECONDS if duration else 0
        is_earlier = event["event.name"] == "api_request_body" and 0 < _time(event) < began.get(thread, 0)
        safe.append(event | {"query_source": "of an earlier call"} if is_earlier else event)
    return safe[::-1]


def _place(event: Json) -> tuple[float, int]:
    sequence = event.get("event.sequence")
    return _time(event), sequence if isinstance(sequence, int) else 0


def _time(event: Json) -> float:
    with suppress(ValueError):
        if time := moment(event.get("event.timestamp")):
            return time.timestamp()
    return 0
