"""Whatever an application dumps itself: bare bodies, and the usual wrappers around them."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from inspector.engine.call import Loss
from inspector.engine.jsondata import Json, as_dict, as_list, as_text
from inspector.formats import converse, native, openai
from inspector.formats.counts import first_of
from inspector.formats.exchange import creates_message
from inspector.formats.limits import embedded
from inspector.formats.reader import Outcome, Reader, Skipped
from inspector.formats.records import Record
from inspector.formats.times import between, milliseconds, moment, start_of

# Names are compared in lower case and without punctuation.
_REQUESTS = ("request", "req", "requestbody", "requestjson", "requestdata", "requestpayload", "requestparams")
_BODIES = ("body", "json", "jsondata", "data", "payload", "params", "kwargs", "args", "input")
_RESPONSES = ("response", "res", "resp", "responsebody", "responsejson", "responsedata", "responsepayload")
_RESULTS = ("result", "output", "completion", "reply", "message")
_STARTS = ("startedat", "starttime", "started", "start", "requesttime", "requestedat", "sentat", "timestamp")
_TIMES = ("ts", "time", "t", "createdat", "created", "datetime", "date", "asctime", "timestampms", "timems", "at")
_ENDS = ("endedat", "endtime", "ended", "end", "finishedat", "completedat", "loggedat")
_MILLISECONDS = ("durationms", "latencyms", "elapsedms", "responsetimems")
_SECONDS = ("durations", "latencys", "elapseds", "durationseconds", "latencyseconds", "elapsedseconds")
_SESSIONS = ("sessionid", "session", "conversationid", "conversation", "threadid", "chatid")
_URLS = ("url", "uri", "path", "endpoint")
_BESIDE_A_BODY = {
    *(*_RESPONSES, *_STARTS, *_TIMES, *_ENDS, *_MILLISECONDS, *_SECONDS, *_SESSIONS, *_URLS),
    *("usage", "headers", "status", "statuscode", "requestid"),
}
_CLAUDE_CODE_BODY = re.compile(r"([0-9a-f-]{36}\.request|req_\w+\.response)\.json(\.gz)?$")
_SIGNS = re.compile(rb'"(messages|usage|input_tokens|request|response)\\*"')


class HomeMade(Reader):
    name = "JSON"

    def claims(self, record: Record) -> bool:
        if not _SIGNS.search(record.data):
            return False
        try:
            return record.has("request") or record.has("response") or any(_halves(record.value)[::2])
        except ValueError:
            return True  # Reading it says what is wrong.

    def read(self, record: Record) -> Iterable[Outcome]:
        request, around_request, response, around_response = _halves(record.value)
        fields = _names(record.value) | around_request
        url = as_text(first_of(fields, *_URLS))
        if url.startswith(("http", "/")) and not request and not response and not creates_message(url):
            return [None]
        line = record.value | _times(fields)
        line |= {
            "url": url,
            "request": request and _native_request(request),
            "response": response,
            "headers": first_of(fields, "headers", "requestheaders", "extraheaders")
            or _names(request).get("extraheaders"),
            "response_headers": around_response.get("headers") or fields.get("responseheaders"),
            "status": first_of(fields | around_response, "statuscode", "status"),
            "session_id": first_of(fields, *_SESSIONS),
            "request_id": fields.get("requestid"),
            "logged_model": fields.get("loggedmodel") or (None if request else fields.get("model")),
        }
        if _CLAUDE_CODE_BODY.search(record.source.file):
            if self.upload.joined:
                return [Skipped(*record.source, "The index does not name this body, so its attempt got no answer.")]
            line["lost"] = [Loss.THINKING]
        return [native.call_of(line, record.source, self.builder)]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _names(value: Any) -> Json:
    return {_plain(name): item for name, item in as_dict(value).items()}


def _halves(record: Json) -> tuple[Json | None, Json, Any, Json]:
    """The request and the response, each with the fields of the wrapper that it was found in."""
    fields = _names(record)
    request, around_request = _find(fields, (*_REQUESTS, *_BODIES), _is_request)
    if request is None and _is_request(record):
        request = {name: value for name, value in record.items() if _plain(name) not in _BESIDE_A_BODY}
    if request is None and not any(name in _names(record.get("request")) for name in (*_BODIES, *_URLS)):
        request = record.get("request")  # Perhaps invalid, which is for the analysis to say.
    response, around_response = _find(fields, (*_RESPONSES, *_RESULTS, "body", "data"), _is_response)
    if response is None and record.get("type") == "message" and _is_response(record):
        response = record
    elif response is None and _is_response(counts := {"usage": fields.get("usage") or _counts_in(record)}):
        response = counts
    elif response is None:
        around_response = _names(first_of(fields, *_RESPONSES))
        response = None if around_response.keys() & {"body", "status", "statuscode"} else record.get("response")
    return request, around_request if request else _names(record.get("request")), response, around_response


def _find(fields: Json, names: tuple[str, ...], is_wanted: Callable[[Any], bool]) -> tuple[Any, Json]:
    """Look under the usual names, then under any other, and one wrapper deep."""
    others = (value for name, value in fields.items() if isinstance(value, dict) and name not in names)
    for value in (*(embedded(fields[name]) for name in names if name in fields), *others):
        if is_wanted(value):
            return value, {}
        wrapper = _names(value)
        for name in (*names, *_BODIES, "bodyraw", "text", "events"):
            if is_wanted(inner := embedded(wrapper.get(name))):
                return inner, wrapper
    return None, {}


def _is_request(value: Any) -> bool:
    return isinstance(as_dict(value).get("messages"), list)


def _is_response(value: Any) -> bool:
    if isinstance(value, str):
        return value.lstrip().startswith(("event:", "data:"))
    if isinstance(value, list):
        return any(as_dict(event).get("type") == "message_start" for event in value[:2])
    usage = as_dict(as_dict(value).get("usage"))
    has_counts = not usage.keys().isdisjoint(("input_tokens", "inputTokens", "prompt_tokens"))
    return has_counts or as_dict(value).get("type") in ("message", "error")


def _counts_in(record: Json) -> Json:
    is_usage = "cache_read_input_tokens" in record
    return {name: value for name, value in record.items() if is_usage and name.endswith("put_tokens")}


def _native_request(body: Any) -> Any:
    if not _is_request(body):
        return body
    if "modelId" in body or "inferenceConfig" in body or "toolConfig" in body:
        return ({"model": body["modelId"]} if "modelId" in body else {}) | converse.request(body)
    # These are arguments of the SDK's method, not fields of the body.
    body = {name: value for name, value in body.items() if name not in ("extra_headers", "extra_query", "timeout")}
    body |= as_dict(body.pop("extra_body", None))
    items = map(as_dict, [*as_list(body.get("tools")), *as_list(body["messages"])])
    return openai.request(body) if any("function" in item or "tool_calls" in item for item in items) else body


def _times(fields: Json) -> Json:
    started, ended = moment(first_of(fields, *_STARTS, *_TIMES)), moment(first_of(fields, *_ENDS))
    duration = milliseconds(first_of(fields, *_MILLISECONDS))
    if duration is None:
        duration = milliseconds(first_of(fields, *_SECONDS), 1000) or between(started, ended)
    times: Json = {"timestamp": started or start_of(ended, duration), "duration_ms": duration}
    return times if started or duration else times | {"lost": [Loss.TIMES, *as_list(fields.get("lost"))]}
