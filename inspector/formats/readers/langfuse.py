"""Langfuse's exports of observations, as JSON or CSV."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from inspector.engine.calls.call import Call, Loss, Source
from inspector.engine.jsondata import Json, as_dict, as_list, as_text
from inspector.formats import langchain, openai, tables
from inspector.formats.counts import count, first_of, names, uncached_part, with_usage
from inspector.formats.example import MODEL, REQUEST, START, Example
from inspector.formats.exchange import CallBuilder, may_be_claude
from inspector.formats.limits import embedded
from inspector.formats.logged_labels import logged_labels
from inspector.formats.reader import Outcome, Reader, Skipped, attempt, reason_for
from inspector.formats.records import Record
from inspector.formats.replies import reply_of
from inspector.formats.times import between, moment
from inspector.formats.usage import READ, WRITTEN, with_details, writes_by_ttl

# LangSmith's table has these columns too, beside `run_type`.
_CSV_HEADER = re.compile(
    rb"(?mi)^(?![\w\",; \t]*\brun[_ ]?type\b)"
    rb"(?=[\w\",; \t]*\btrace[_ ]?id\b)(?=[\w\",; \t]*\bstart[_ ]?time\b)[\w\",; \t]+\r?$"
)
_BUCKET = re.compile(r"^input(?=cache|ephemeral)")

_OBSERVATION = {
    "type": "GENERATION",
    "traceId": "t",
    "sessionId": "s1",
    "startTime": START,
    "model": MODEL,
    "input": REQUEST,
    "usageDetails": {"input": 3, "output": 7, "input_cache_read": 900, "input_cache_creation": 100},
}


class Langfuse(Reader):
    name = "Langfuse export"
    priority = 150
    example = Example({"observations.jsonl": [_OBSERVATION]})
    sign = _CSV_HEADER

    def claims(self, record: Record) -> bool:
        is_observation = record.has("type", "traceId", "startTime") or record.has("type", "trace_id", "start_time")
        return is_observation and not record.has("request")

    def read(self, record: Record) -> Iterable[Outcome]:
        yield _call(record.value, record.source, self.builder)

    def read_text(self, chunks: Iterator[bytes], file: str) -> Iterator[Outcome]:
        for row in tables.rows(chunks, file, _CSV_HEADER):
            if isinstance(row, Record):
                yield attempt(row.source, _call, row.value, row.source, self.builder)
            else:
                yield Skipped(file, row.line, reason_for(row.error), row.unread)


def _call(observation: Json, source: Source, builder: CallBuilder) -> Call | None:
    entry = names(observation)
    model = as_text(first_of(entry, "model", "providedmodelname"))
    if as_text(entry.get("type")).upper() != "GENERATION" or not may_be_claude(model):
        return None
    body, lost = _request(entry, model)
    started = moment(entry.get("starttime"))
    call = Call(
        request=builder.request(body),
        response=_response(entry),
        started=started,
        duration_ms=between(started, moment(entry.get("endtime"))),
        first_byte_ms=between(started, moment(entry.get("completionstarttime"))),
        session_id=as_text(entry.get("sessionid")),
        logged_model=model,
        labels=logged_labels(entry, entry.get("metadata"), first_of(entry, "tags", "tracetags")),
        lost=frozenset(lost),
        source=source,
    )
    return builder.finish(call)


def _request(entry: Json, model: str) -> tuple[Json | None, set[Loss]]:
    """The input is whatever the integration sent: at best the whole request, often only its messages."""
    given = embedded(entry.get("input"))
    body = given if isinstance(given, dict) else {"messages": given}
    messages = as_list(body.get("messages"))
    if not messages or not all("role" in as_dict(message) for message in messages):
        return None, set()
    text = str(given)
    lost = {Loss.MEDIA} if "@@@langfuseMedia:" in text else set()
    if "model" in body and "max_tokens" in body:
        return openai.request(body), lost
    lost.add(Loss.SETTINGS)
    if "tools" not in body:
        lost.add(Loss.TOOLS)
    if "cache_control" not in text:
        lost.add(Loss.MARKERS)
    return openai.request({"model": model} | as_dict(embedded(entry.get("modelparameters"))) | body), lost


def _response(entry: Json) -> Json:
    usage = as_dict(embedded(entry.get("usagedetails")))
    if entry.get("level") == "ERROR" and not any(usage.values()):
        return {"type": "error", "error": {"type": "error", "message": entry.get("statusmessage")}}
    output = embedded(entry.get("output"))
    message = reply_of(output).message if "usage" in as_dict(output) else langchain.reply(output)
    buckets = {_BUCKET.sub("", name): tokens for name, tokens in names(usage).items()}
    message = with_usage(message, *_counts(names(usage), buckets))
    reasoning = {"reasoning": _reasoning(names(usage))}
    return with_details(
        message, buckets | reasoning, *(embedded(entry.get(n)) for n in ("metadata", "modelparameters"))
    )


def _counts(usage: Json, inputs: Json) -> tuple[Any, int, int, int]:
    """Langfuse's counts do not overlap: it takes each detail out of `input` or `output` and lists it beside them."""
    read, written = count(first_of(inputs, *READ)), count(first_of(inputs, *WRITTEN))
    by_ttl, total = sum(writes_by_ttl(inputs).values()), count(usage.get("total"))
    # Some versions of LangChain give the writes both as a sum and by TTL, so that they were taken out twice.
    is_repeated = 0 < written == by_ttl and any("ephemeral" in name for name in inputs)
    written += 0 if is_repeated else by_ttl
    given, output = first_of(usage, "input", "inputtokens"), count(first_of(usage, "output", "outputtokens"))
    if given is None:
        return None, read, written, output
    uncached, apart = count(given) + count(usage.get("inputtexttokens")), _reasoning(usage)
    apart += count(usage.get("outputtexttokens"))
    if total == uncached + output:  # The total shows that these two hold everything.
        return uncached_part(uncached, read, written), read, written, output
    if total != uncached + read + written + output or is_repeated:
        output += apart
    if is_repeated and not uncached and 0 < total - output - read - written < written:
        uncached = total - output - read - written
    return uncached, read, written, output


def _reasoning(usage: Json) -> int:
    return count(first_of(usage, "outputreasoning", "outputreasoningtokens", "outputthinkingtokens", "reasoningtokens"))
