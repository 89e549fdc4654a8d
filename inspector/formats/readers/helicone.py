"""Helicone's export of requests, and the rows of its query API."""

from collections.abc import Iterable

from inspector.engine.calls.call import Call
from inspector.engine.jsondata import Json, as_dict, as_text
from inspector.formats import openai
from inspector.formats.counts import API_COUNTS, count, first_of, names, uncached_part, with_usage
from inspector.formats.example import MODEL, REQUEST, RESPONSE, START, Example
from inspector.formats.exchange import may_be_claude, status_of
from inspector.formats.logged_labels import logged_labels
from inspector.formats.reader import Outcome, Reader, Upload
from inspector.formats.records import Record
from inspector.formats.replies import reply_of
from inspector.formats.times import milliseconds, moment
from inspector.formats.wrappers import data_in

_ROW = {
    "request_created_at": START,
    "request_model": MODEL,
    "request_body": REQUEST,
    "response_status": 200,
    "response_body": RESPONSE,
}
_OWN_COLUMNS = ("requestproperties", "responsecreatedat", "responsestatus", "signedbodyurl")


class Helicone(Reader):
    name = "Helicone export"
    priority = 160
    example = Example({"output.jsonl": [_ROW]})

    def __init__(self, upload: Upload) -> None:
        super().__init__(upload)
        self._seen: set[str] = set()  # Pages and exports that were joined may overlap.

    def claims(self, record: Record) -> bool:
        return "requestcreatedat" in record.columns and not record.columns.isdisjoint(_OWN_COLUMNS)

    def read(self, record: Record) -> Iterable[Outcome]:
        row = names(record.value)
        fetched = as_dict(row.get("signedbodycontent"))
        body = as_dict(data_in(fetched.get("request") or row.get("requestbody")))
        model = as_text(first_of(row, "requestmodel", "model", "responsemodel") or body.get("model"))
        url = as_text(first_of(row, "targeturl", "requestpath"))
        # Such a row was answered from Helicone's own cache of responses.
        is_replayed = as_text(row.get("cachereferenceid")).strip("0-")
        if is_replayed or "count_tokens" in url or not may_be_claude(model, row.get("responsemodel")):
            return [None]
        if (own_id := as_text(row.get("requestid"))) in self._seen:
            return [None]
        reply = reply_of(data_in(fetched.get("response") or row.get("responsebody")))
        properties = data_in(first_of(row, "requestproperties", "properties"))
        call = Call(
            request=self.builder.request(openai.request(body) if body.get("messages") else None),
            response=_response(reply.message or {}, row),
            cut_short=reply.cut_short,
            status=status_of(row.get("responsestatus")),
            started=moment(row["requestcreatedat"]),
            duration_ms=milliseconds(first_of(row, "delayms", "latency")),
            url=url,
            session_id=as_text(names(properties).get("heliconesessionid")),
            logged_model=model,
            labels=logged_labels(row, properties),
            source=record.source,
        )
        call = self.builder.finish(call)
        if own_id:
            self._seen.add(own_id)
        return [call]

    def flush(self) -> Iterable[Outcome]:
        self._seen.clear()
        return ()


def _response(message: Json, row: Json) -> Json:
    message = {name: value for name, value in message.items() if name != "streamed_data"}
    given, read, written = (row.get(f"prompt{kind}tokens") for kind in ("", "cacheread", "cachewrite"))
    # Without the cache columns, `prompt_tokens` would pass for a prompt that was never cached.
    if (read is None and written is None) or "error" in message:
        return message
    own = as_dict(message.get("usage"))
    if (count(read) or count(written)) and not any(own.get(name) for name in API_COUNTS[1:3]):
        message.pop("usage", None)  # A body in OpenAI's shape may leave out what the columns tell.
    is_native = as_text(row.get("provider")).upper() in ("ANTHROPIC", "")
    uncached = given if is_native else uncached_part(given, read, written)
    return with_usage(message, uncached, read, written, row.get("completiontokens"))
