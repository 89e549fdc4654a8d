"""OTLP's requests and answers, in protobuf and in JSON."""

from base64 import b64decode
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse, JsonResponse
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from inspector.engine.jsondata import Json
from inspector.formats import otlp
from inspector.formats.limits import parse
from inspector.sources.limits import Refused

PROTOBUF, JSON = "application/x-protobuf", "application/json"
# Most of a service's telemetry has none of these, and turning it into dicts would be most of the work.
_SIGNS = (b"gen_ai.", b"llm.", b"event.name")


class Signal(NamedTuple):
    request: Any
    response: Any
    nesting: tuple[str, str, str]  # The lists of resources, scopes and items, as JSON spells them.
    rejected: str


TRACES = Signal(
    traces.ExportTraceServiceRequest,
    traces.ExportTraceServiceResponse,
    ("resourceSpans", "scopeSpans", "spans"),
    "rejected_spans",
)
LOGS = Signal(
    logs.ExportLogsServiceRequest,
    logs.ExportLogsServiceResponse,
    ("resourceLogs", "scopeLogs", "logRecords"),
    "rejected_log_records",
)


def items_in(body: bytes, content_type: str | None, signal: Signal) -> Iterator[tuple[Json, Json]]:
    """Each span or log record with its attributes, as `formats.otlp.items` gives them."""
    if content_type not in (PROTOBUF, JSON):
        raise Refused(415, f"the Content-Type must be {PROTOBUF} or {JSON}.")
    try:
        export = _from_protobuf(body, signal) if content_type == PROTOBUF else parse(body or b"{}")
    except (DecodeError, ValueError, RecursionError):
        export = None
    if not (isinstance(export, dict) and isinstance(export.get(signal.nesting[0]) or [], list)):
        raise Refused(400, f"the body is no {signal.request.__name__} in {content_type}.")
    return otlp.items(export, *signal.nesting)


def _from_protobuf(body: bytes, signal: Signal) -> Json:
    resources, scopes, kind = signal.nesting
    return {
        resources: [
            {"resource": MessageToDict(resource.resource), scopes: [{kind: items}]}
            for resource in _listed(signal.request.FromString(body), resources)
            if (items := [one for scope in _listed(resource, scopes) for one in _as_json(_listed(scope, kind))])
        ]
    }


def _listed(message: Any, json_name: str) -> Any:
    return getattr(message, message.DESCRIPTOR.fields_by_camelcase_name[json_name].name)


def _as_json(items: list[Message]) -> Iterator[Json]:
    for item in items:
        data = item.SerializeToString()
        if any(sign in data for sign in _SIGNS):
            fields = MessageToDict(item, use_integers_for_enums=True)
            # OTLP's JSON departs from protobuf's here.
            yield fields | {name: b64decode(fields[name]).hex() for name in ("traceId", "spanId") if name in fields}


def success(request: HttpRequest, signal: Signal, rejected: int, reason: str) -> HttpResponse:
    partial = {"partial_success": {signal.rejected: rejected, "error_message": reason}} if rejected else {}
    answer = signal.response(**partial)
    if request.content_type == JSON:
        return JsonResponse(MessageToDict(answer))
    return HttpResponse(answer.SerializeToString(), PROTOBUF)


def failure(request: HttpRequest, status: int, message: str) -> HttpResponse:
    """A `google.rpc.Status`. opentelemetry-proto lacks that class, but has one whose message is also field 2."""
    if request.content_type != PROTOBUF:
        return JsonResponse({"message": message}, status=status)
    return HttpResponse(traces.ExportTracePartialSuccess(error_message=message).SerializeToString(), PROTOBUF, status)
