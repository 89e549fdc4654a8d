"""Bedrock's model invocation logs, from S3 or inside CloudWatch events."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from inspector.engine.calls.call import Call, Loss
from inspector.engine.jsondata import Json, as_dict, as_text
from inspector.formats import converse
from inspector.formats.counts import count, first_of, with_usage
from inspector.formats.example import MODEL, REQUEST, RESPONSE, START, Example
from inspector.formats.exchange import may_be_claude, scope_of
from inspector.formats.limits import embedded, parse
from inspector.formats.logged_labels import logged_labels
from inspector.formats.reader import Outcome, Reader
from inspector.formats.records import Record
from inspector.formats.replies import reply_of
from inspector.formats.times import milliseconds, moment

_COUNTS = {
    "inputTokenCount": "input_tokens",
    "cacheReadInputTokenCount": "cache_read_input_tokens",
    "cacheWriteInputTokenCount": "cache_creation_input_tokens",
}

_RECORD = {
    "schemaType": "ModelInvocationLog",
    "timestamp": START,
    "operation": "InvokeModel",
    "modelId": f"us.anthropic.{MODEL}",
    "region": "us-east-1",
    "input": {"inputBodyJson": REQUEST, "inputTokenCount": 3, "cacheReadInputTokenCount": 900},
    "output": {"outputBodyJson": RESPONSE},
}


class Bedrock(Reader):
    name = "Bedrock invocation log"
    priority = 90
    reads_other_files = True
    example = Example({"invocations.json": [_RECORD]}, lost={Loss.TIMES})

    def claims(self, record: Record) -> bool:
        spans = (record.spans[name] for name in ("schemaType", "message", "@message") if name in record.spans)
        return any(b"ModelInvocationLog" in bytes(span) for span in spans)

    def read(self, record: Record) -> Iterable[Outcome]:
        entry = as_dict(embedded(first_of(record.value, "message", "@message") or record.value))
        if not entry:
            raise ValueError("The invocation record inside this event is cut off.")
        model, operation = as_text(entry.get("modelId")), as_text(entry.get("operation"))
        if not may_be_claude(model) or operation == "CountTokens":
            return [None]
        is_converse = operation.startswith("Converse")
        body, answer = self._body(entry, "input"), self._body(entry, "output")
        reply = reply_of(answer)
        host = f"bedrock-runtime.{as_text(entry.get('region'))}.amazonaws.com"
        call = Call(
            request=self.builder.request(converse.request(body) if is_converse and body else body),
            response=_response(entry, reply.message),
            cut_short=reply.cut_short,
            started=moment(entry.get("timestamp")),
            duration_ms=milliseconds(as_dict(as_dict(answer).get("metrics")).get("latencyMs")),
            url=f"https://{host}/model/{quote(model, safe='')}/{'converse' if is_converse else 'invoke'}",
            request_id=as_text(entry.get("requestId")),
            scope=scope_of(entry.get("accountId")),
            region=as_text(first_of(entry, "inferenceRegion", "region")),
            labels=_identity(entry) | logged_labels({}, entry.get("requestMetadata")),
            lost=frozenset({Loss.TIMES}),
            source=record.source,
        )
        return [self.builder.finish(call)]

    def _body(self, entry: Json, side: str) -> Any:
        half = as_dict(entry.get(side))
        offloaded = self.upload.companion(half.get(f"{side}BodyS3Path"))
        return parse(offloaded) if offloaded else embedded(half.get(f"{side}BodyJson"))


def _identity(entry: Json) -> dict[str, str]:
    """The IAM user or role. An assumed role's ARN goes on with the name of one session."""
    kind, *path = as_text(as_dict(entry.get("identity")).get("arn")).split("/")
    return {"identity": path[0 if kind.endswith("assumed-role") else -1]} if path else {}


def _response(entry: Json, message: Json | None) -> Json:
    """The record's own counts win, since the copy in the body may lack the cache's."""
    sent = as_dict(entry.get("input"))
    if entry.get("errorCode") and not sent.get("inputTokenCount"):
        return {"type": "error", "error": {"type": entry["errorCode"], "message": as_text(entry["errorCode"])}}
    output = as_dict(entry.get("output")).get("outputTokenCount")
    message = with_usage(message, sent.get("inputTokenCount"), 0, 0, output)
    counts = {name: count(sent[logged]) for logged, name in _COUNTS.items() if sent.get(logged) is not None}
    return message | {"usage": as_dict(message.get("usage")) | counts} if counts else message
