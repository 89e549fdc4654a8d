"""OpenRouter's generation records and its activity CSV: usage without requests, and seldom a count of writes.

Writes are worked out from what caching cost and the list price, for five minutes unless only an hour explains it.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

from inspector.engine.calls.call import APP_LABEL, Call, Loss
from inspector.engine.calls.events import Event
from inspector.engine.catalog import Prices
from inspector.engine.finished_agents.known import AGENTS
from inspector.engine.jsondata import Json, as_dict, as_list, as_text
from inspector.engine.pricing.prices import MILLION, prices_for
from inspector.formats.counts import count, first_of, names, with_usage
from inspector.formats.example import MODEL, START, Example
from inspector.formats.exchange import may_be_claude
from inspector.formats.logged_labels import logged_labels
from inspector.formats.reader import Outcome, Reader, Skipped, Upload
from inspector.formats.records import Record
from inspector.formats.times import milliseconds, moment

_SUMS = "This holds OpenRouter's sums by day, not calls. Add its activity export, which has a row for each call."
_NEGATIVE = re.compile(r"^\(?([\d.]{1,40})[)-]$")  # As a spreadsheet's accounting formats write it.
_ROUNDING = 4  # Tokens: the CSV rounds a cost to a millionth of a dollar.
_DEARER = Decimal("1.25")  # A provider may charge somewhat more than the list price.
_GENERATION = {
    "id": "gen-1",
    "created_at": START,
    "model": MODEL,
    "native_tokens_prompt": 1003,
    "native_tokens_cached": 900,
    "native_tokens_completion": 7,
    "cache_discount": 0.002355,
}


class OpenRouter(Reader):
    name = "OpenRouter export"
    priority = 170
    example = Example({"generation.json": {"data": _GENERATION}}, lost=(Loss.BODY, Loss.EXACT_WRITES))
    joins_files = True  # The API gives one call at a time.

    def __init__(self, upload: Upload) -> None:
        super().__init__(upload)
        self._calls: dict[tuple[str, str | int], Call] = {}  # By id, since exports that were joined may overlap.
        self._with_sums: set[str] = set()

    def claims(self, record: Record) -> bool:
        columns = record.columns
        if record.has("data") and b'"native_tokens_prompt"' in record.data:
            return "native_tokens_prompt" in record.names_in("data")
        is_row = "tokensprompt" in columns and not columns.isdisjoint(("generationid", "modelpermaslug"))
        return is_row or columns >= {"nativetokensprompt", "createdat"} or _is_sum(record)

    def read(self, record: Record) -> Iterable[Outcome]:
        if _is_sum(record):
            is_first = record.source.file not in self._with_sums
            self._with_sums.add(record.source.file)
            return [Skipped(record.source.file, None, _SUMS) if is_first else None]
        row = names(record.get("data") or record.value)
        model = as_text(first_of(row, "model", "modelpermaslug"))
        if not may_be_claude(model) or row.get("responsecachesourceid"):
            return [None]
        app = as_text(row.get("appname") or as_dict(row.get("app")).get("title"))
        client = app.lower().replace(" ", "-")
        first_byte = milliseconds(first_of(row, "latency", "timetofirsttokenms"))
        generating = milliseconds(first_of(row, "generationtime", "generationtimems"))
        call = Call(
            response=_reply(row),
            cut_short=str(row.get("cancelled")).lower() in ("true", "1"),
            started=moment(row.get("createdat")),
            duration_ms=generating and milliseconds(generating + (first_byte or 0)),
            first_byte_ms=first_byte,
            request_id=as_text(row.get("generationid") or row.get("id")),
            session_id=as_text(row.get("sessionid")),
            logged_model=model,
            region=as_text(row.get("providername")),
            client=client if client in AGENTS else "",
            labels={APP_LABEL: app} | logged_labels(row),
            source=record.source,
        )
        key = record.source.file, call.request_id or len(self._calls)
        self._calls[key] = self.builder.finish(_with_counts(call, row))
        return ()

    def flush(self) -> Iterator[Outcome]:
        calls, self._calls = self._calls.values(), {}
        providers: dict[tuple[str, ...], str] = {}
        for call in sorted(calls, key=lambda call: call.started.timestamp() if call.started else 0):
            traffic = call.session_id, call.app, call.model.id
            has_moved = call.region and providers.get(traffic, call.region) != call.region
            if call.region and call.usage:
                providers[traffic] = call.region
            yield replace(call, events=(Event.PROVIDER_CHANGE.value,)) if has_moved else call


def _is_sum(record: Record) -> bool:
    return record.columns >= {"date", "requests", "prompttokens"}


def _reply(row: Json) -> Json:
    attempts = [as_dict(attempt).get("id") for attempt in as_list(row.get("providerresponses"))]
    upstream = as_text(row.get("upstreamid") or next(reversed(attempts), None))
    return {"id": upstream} if upstream.startswith("msg_") else {}


def _with_counts(call: Call, row: Json) -> Call:
    """A generation's `tokens_prompt` is OpenRouter's own count, but the CSV has the provider's under that name."""
    prefix = "nativetokens" if "nativetokensprompt" in row else "tokens"
    prompt, read, output = (count(row.get(prefix + kind)) for kind in ("prompt", "cached", "completion"))
    if not prompt:
        return call
    if read > prompt:
        raise ValueError("The record has more cached tokens than its prompt holds.")
    surcharge, prices = _surcharge(row), prices_for(call, prompt)
    if surcharge and surcharge < 0 and row.get(prefix + "cached") is None:  # Older exports have no such column.
        raise ValueError("The record has a discount for cached tokens, but does not count them. Export it again.")
    written, written_1h, lost = 0, None, {Loss.WRITES}
    if (reported := row.get("nativetokenscachewrite")) is not None:
        written, lost = min(count(reported), prompt - read), set()
    elif not (surcharge or read):
        lost = {Loss.EXACT_WRITES}  # A call that used no cache has no such cost.
    elif surcharge is not None and prices and (estimate := _written(surcharge, read, prompt - read, prices)):
        (written, written_1h), lost = estimate, {Loss.EXACT_WRITES}
    response = with_usage(call.response, prompt - read - written, read, written, output, written_1h)
    return replace(call, response=response, lost=frozenset(lost))


def _surcharge(row: Json) -> Decimal | None:
    """What caching added to the price of plain input, in dollars. Reads make it negative."""
    if (discount := _dollars(row.get("cachediscount"))) is not None:
        return -discount
    return _dollars(first_of(row, "usagecache", "costcache"))


def _dollars(value: Any) -> Decimal | None:
    if value is None:
        return None
    with suppress(ArithmeticError):
        text = str(value).replace(",", ".").replace("$", "").replace("\N{MINUS SIGN}", "-").strip()
        amount = Decimal(_NEGATIVE.sub(r"-\1", text))
        if abs(amount) < MILLION:
            return amount
    raise ValueError(f"The cost {str(value)[:40]!r} is not a number.")


def _written(surcharge: Decimal, read: int, unread: int, prices: Prices) -> tuple[int, int | None] | None:
    """The tokens written and, if five minutes cannot explain the cost, those for an hour. None if nothing can."""
    saved = read * (prices.input - prices.cache_read)
    for paid in (surcharge * MILLION + saved, -surcharge * MILLION + saved):  # The CSV's sign is not documented.
        for price, is_hour in ((prices.cache_write_5m, False), (prices.cache_write_1h, True)):
            tokens = paid / (price - prices.input) if price > prices.input else None
            if tokens is not None and -_ROUNDING <= tokens <= unread * _DEARER + _ROUNDING:
                written = min(unread, max(0, round(tokens)))
                return written, written if is_hour else None
    return None
