"""Spans and log events in OTLP's JSON, and the same exports in protobuf."""

import json
from base64 import b64encode
from datetime import timedelta

from google.protobuf.json_format import ParseDict

from inspector.sources.otlp import wire
from tests.sources.calls import MODEL, request, response, started

DETAILS = "gen_ai.client.inference.operation.details"


def value(one):
    if isinstance(one, dict):
        return {"kvlistValue": {"values": pairs(one)}}
    if isinstance(one, list):
        return {"arrayValue": {"values": list(map(value, one))}}
    return {"intValue": str(one)} if isinstance(one, int) else {"stringValue": one}


def pairs(attributes):
    return [{"key": key, "value": value(one)} for key, one in attributes.items() if one is not None]


def nanos(turn, seconds=0):
    return str(int((started(turn).timestamp() + seconds) * 1000) * 10**6)


def ids(span_id):
    return {"traceId": "ab" * 16, "spanId": f"{span_id + 1:016x}"}


def usage(turn):
    counts = {"gen_ai.usage.input_tokens": 20, "gen_ai.usage.output_tokens": 5}
    return {"gen_ai.request.model": MODEL, "gen_ai.response.id": f"msg_{turn}"} | counts


def messages(turn):
    text = request(turn)["messages"][0]["content"]
    return {"gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text", "content": text}]}]}


def span(turn, more=(), span_id=None):
    times = {"startTimeUnixNano": nanos(turn), "endTimeUnixNano": nanos(turn, 2)}
    return ids(span_id or turn) | times | {"name": "chat", "attributes": pairs(usage(turn) | dict(more))}


def event(turn, name, attributes=(), body=None, seconds=2, span_id=None):
    record = {"eventName": name, "timeUnixNano": nanos(turn, seconds), "attributes": pairs(dict(attributes))}
    return ids(span_id or turn) | record | ({"body": value(body)} if body else {})


def claude_code(turn, *, joined_by_id=True):
    """The request's body, the usage and the response's body."""
    body_id = {"request_body_id": f"body-{turn}"} if joined_by_id else {}
    request_id = {"request_id": f"req_{turn}"}
    counts = {"input_tokens": 20, "output_tokens": 5, "cache_read_tokens": 0, "cache_creation_tokens": 0}
    told = [
        ("api_request_body", 0.004, body_id | {"body": json.dumps(request(turn))}),
        ("api_request", 2, request_id | counts | {"duration_ms": 2000}),
        ("api_response_body", 2.002, request_id | body_id | {"body": json.dumps(response(turn))}),
    ]
    return [claude_code_event(turn, *one) for one in told]


def claude_code_event(turn, name, seconds, attributes):
    time = (started(turn) + timedelta(seconds=seconds)).isoformat()
    shared = {"event.name": name, "event.timestamp": time, "session.id": "s1", "model": MODEL, "query_source": "sdk"}
    return {"attributes": pairs(shared | attributes)}


def export(items, service="shop", protobuf=False):
    """The arguments for the `post` fixture."""
    signal, path = (wire.TRACES, "/v1/traces") if "name" in items[0] else (wire.LOGS, "/v1/logs")
    resources, scopes, kind = signal.nesting
    if protobuf:
        hexes = ("traceId", "spanId")
        items = [
            one | {key: b64encode(bytes.fromhex(one[key])).decode() for key in hexes if key in one} for one in items
        ]
    body = {resources: [{"resource": {"attributes": pairs({"service.name": service})}, scopes: [{kind: items}]}]}
    if protobuf:
        return ParseDict(body, signal.request()).SerializeToString(), path, wire.PROTOBUF
    return json.dumps(body).encode(), path, wire.JSON
