"""Whatever an application dumps itself: bare bodies, and the usual wrappers around them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from inspector.engine.calls.call import Loss, Source
from inspector.engine.jsondata import Json, as_dict, as_list, as_text
from inspector.formats import converse, native, openai, wrappers
from inspector.formats.counts import first_of, names
from inspector.formats.example import EPOCH, REQUEST, USAGE, Example
from inspector.formats.exchange import creates_message
from inspector.formats.logged_labels import logged_labels
from inspector.formats.lookalikes import is_other_vendor
from inspector.formats.pairing import CLAUDE_CODE_BODY, Entry, Halves, Ids
from inspector.formats.reader import BAD_RECORD, Outcome, Reader, Skipped, Upload, reason_for
from inspector.formats.records import Record
from inspector.formats.times import has_unclear_number, start_and_duration
from inspector.formats.wrappers import SESSIONS, URLS, is_request

_SIGNS = re.compile(rb"""(?i)["'](messages|usage|input[_ ]?tokens|request|response)\\*["']|Message\(id=""")
_IDS = ("id", "requestid", "reqid", "callid", "correlationid", "traceid", "spanid", "runid", "rid", "turn", *SESSIONS)
_UNCLEAR_NUMBER = 'The number in "time" may be a start or a duration, so calls are read without it. Add a "timestamp".'


class HomeMade(Reader):
    name = "JSON"
    priority = 1000  # It is lenient, so it comes after all the others.
    reads_by_line = True  # Until it meets half a call.
    example = Example({"app.log": [{"ts": EPOCH * 1000, "req": {"body": REQUEST}, "usage": USAGE}]})

    def __init__(self, upload: Upload) -> None:
        super().__init__(upload)
        self.halves = Halves()
        self._members: Counter[str] = Counter()
        self._warned: set[str] = set()

    @property
    def needs_whole_file(self) -> bool:
        """It has met halves of calls, or calls that are numbered through a document."""
        return self.halves.is_holding or bool(self._members)

    def claims(self, record: Record) -> bool:
        if not _SIGNS.search(record.data):
            return False
        try:
            if record.has("request") or record.has("response") or wrappers.members(record.value):
                return True
            return wrappers.holds_a_call(wrappers.unwrapped(record.value))
        except ValueError:
            return True  # Reading it says what is wrong.

    def read(self, record: Record) -> Iterator[Outcome]:
        if not (members := wrappers.members(record.value)):
            yield from self._read(record.value, record.source, record)
        for key, member in members:
            self._members[record.source.file] += 1
            source = Source(record.source.file, self._members[record.source.file])
            try:
                yield from self._read(member, source, record, key)
            except BAD_RECORD as error:
                yield Skipped(*source, reason_for(error))

    def _read(self, value: Json, source: Source, record: Record, key: str = "") -> Iterator[Outcome]:
        value = wrappers.unwrapped(value)
        found = wrappers.contents(value)
        around = found.around_request if found.request else found.around_response | found.around_request
        fields = names(value) | around
        url = as_text(first_of(fields, *URLS))
        is_other_call = url.startswith(("http", "/")) and not (found.request or found.response or creates_message(url))
        models = (as_dict(part).get("model") for part in (found.response, found.request, fields))
        if is_other_call or is_other_vendor(*models):
            yield None
            return
        line = value | _line(found, fields, record)
        if CLAUDE_CODE_BODY.search(source.file):
            if self.upload.joined:
                raise ValueError("The index does not name this body, so its attempt got no answer.")
            line["lost"].append(Loss.THINKING)
        call = native.call_of(line, source, self.builder)
        if call and not call.started and has_unclear_number(fields) and source.file not in self._warned:
            self._warned.add(source.file)
            yield Skipped(*source, _UNCLEAR_NUMBER)
        yield from self.halves.add(Entry(call, _ids(fields, key))) if call else [None]

    def flush(self) -> Iterable[Outcome]:
        return self.halves.end_file()


def _line(found: wrappers.Contents, fields: Json, record: Record) -> Json:
    """The fields of a native line."""
    started, duration, is_exact = start_and_duration(fields, record.prefix)
    headers = first_of(fields, "headers", "requestheaders", "extraheaders") or names(found.request).get("extraheaders")
    return {
        "timestamp": started,
        "duration_ms": duration,
        "url": as_text(first_of(fields, *URLS)),
        "request": found.request and _native_request(found.request),
        "response": found.response,
        "headers": headers,
        "response_headers": found.around_response.get("headers") or fields.get("responseheaders"),
        "status": first_of(fields | found.around_response, "statuscode", "status"),
        "session_id": first_of(fields, *SESSIONS),
        "request_id": fields.get("requestid"),
        "logged_model": fields.get("loggedmodel") or (None if found.request else fields.get("model")),
        "labels": _labels(fields),
        "lost": [*as_list(fields.get("lost")), *record.lost, *([] if is_exact else [Loss.TIMES])],
    }


def _labels(fields: Json) -> Json:
    added = first_of(fields, "metadata", "meta", "properties", "context")
    tags = wrappers.data_in(fields.get("tags"))
    found = logged_labels(fields, as_dict(wrappers.data_in(added)) | as_dict(tags), tags)
    own = as_dict(wrappers.data_in(fields.get("labels")))
    return own | found | own  # Its own come first, and win.


def _ids(fields: Json, key: str) -> Ids:
    """A message's own id cannot have been known when its request was logged."""
    given = {name: str(fields[name]) for name in _IDS if type(fields.get(name)) in (str, int)}
    return {name: text for name, text in (given | {"key": key}).items() if text and not text.startswith("msg_")}


def _native_request(body: Any) -> Any:
    if not is_request(body):
        return body
    if "modelId" in body or "inferenceConfig" in body or "toolConfig" in body:
        return ({"model": body["modelId"]} if "modelId" in body else {}) | converse.request(body)
    # These are arguments of the SDK's method, not fields of the body.
    body = {name: value for name, value in body.items() if name not in ("extra_headers", "extra_query", "timeout")}
    body |= as_dict(body.pop("extra_body", None))
    items = map(as_dict, [*as_list(body.get("tools")), *as_list(body["messages"])])
    return openai.request(body) if any("function" in item or "tool_calls" in item for item in items) else body
