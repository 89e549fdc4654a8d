"""Pick from an export what tells of calls to Claude, and divide it by service."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from inspector.engine.calls.call import Source
from inspector.engine.jsondata import Json, as_text
from inspector.formats import otlp
from inspector.formats.reader import Skipped, Upload, attempt
from inspector.formats.readers.spans import Spans, is_call
from inspector.sources.otlp import claude_code, gen_ai
from inspector.sources.otlp.parts import Kind, Part, encode
from inspector.sources.receiving import Share

_SPAN_FIELDS = ("name", "startTimeUnixNano", "endTimeUnixNano", "status")


class Divided(NamedTuple):
    shares: list[Share]
    reasons: list[str]  # One for each span or event that is rejected.


def divide(items: Iterable[tuple[Json, Json]], *, are_spans: bool) -> Divided:
    by_service: defaultdict[str, list[Part]] = defaultdict(list)
    reasons, upload = [], Upload()
    for item, attributes in items:
        if not (part := _span(item, attributes) if are_spans else _event(item, attributes)):
            continue
        if reason := _why_unreadable(part, upload):
            reasons.append(reason)
            part = Part(Kind.REJECTED, "", {"reason": reason}, {})
        by_service[as_text(attributes[otlp.RESOURCE].get("service.name"))].append(part)
    shares = [
        Share(service, sum(part.kind != Kind.REJECTED for part in parts), encode(parts))
        for service, parts in by_service.items()
    ]
    return Divided(shares, reasons)


def _span(span: Json, attributes: Json) -> Part | None:
    """Claude Code's calls are read from its events, which its spans only repeat."""
    if not is_call(span, attributes) or as_text(span.get("name")).startswith(claude_code.PREFIX):
        return None
    return Part(Kind.SPAN, _span_named_by(span), {name: span.get(name) for name in _SPAN_FIELDS}, attributes)


def _event(record: Json, attributes: Json) -> Part | None:
    name = as_text(attributes.get("event.name") or record.get("eventName"))
    return claude_code.part_of(name, attributes) or gen_ai.part_of(name, record, attributes, _span_named_by(record))


def _span_named_by(item: Json) -> str:
    trace, span = as_text(item.get("traceId")), as_text(item.get("spanId"))
    return f"span {trace}-{span}".lower() if span.strip("0") else ""


def _why_unreadable(part: Part, upload: Upload) -> str:
    """The exporter is told in the answer, so the part is tried before a worker has it."""
    if part.kind == Kind.GEN_AI:
        return ""
    source = Source("", 0)
    if part.kind == Kind.SPAN:
        outcomes = [attempt(source, Spans(upload).call_of, part.fields, part.attributes, source)]
    else:
        outcomes = [outcome for _, outcome in claude_code.calls_of([part], [part], upload)]
    return next((outcome.reason for outcome in outcomes if isinstance(outcome, Skipped)), "")
