"""The Admin API's answers: pages, or the buckets that a script took out of them."""

from collections.abc import Iterator
from typing import Any

import msgspec

from inspector.engine.jsondata import Json, as_dict
from inspector.engine.usage_reports.buckets import DAY, HOUR, MINUTE, Bucket, Row
from inspector.engine.usage_reports.overlaps import are_apart
from inspector.formats import limits
from inspector.formats.advice import COST_REPORT
from inspector.formats.reader import BAD_RECORD, Skipped, reason_for
from inspector.formats.records import Record
from inspector.formats.times import moment
from inspector.formats.usage_reports.values import row_of

_GROUPS = (
    *("api_key_id", "workspace_id", "model", "service_tier", "context_window", "inference_geo", "speed"),
    *("account_id", "service_account_id"),
)
_COUNTS = ("uncached_input_tokens", "cache_read_input_tokens", "cache_creation")
_items = msgspec.json.Decoder(list[msgspec.Raw]).decode


def is_part_of_report(record: Record) -> bool:
    if record.has("starting_at"):
        return record.has("results") or (record.has("usage") and _COUNTS[0] in record.names_in("usage"))
    if not record.has("data") or b'"starting_at"' not in record.data:
        return False
    try:
        items = [bytes(item) for item in _items(record.spans["data"])[:20]]
        return any(is_part_of_report(Record(item, record.source)) for item in items if _is_bucket(item))
    except (ValueError, RecursionError):
        return b'"uncached_input_tokens"' in record.data


def _is_bucket(item: bytes) -> bool:
    return item.startswith(b"{") and b'"data"' not in item


class Pages:
    """The buckets of one file."""

    def __init__(self) -> None:
        self._buckets: list[Bucket] = []
        self._open: dict[tuple[int, int], tuple[Bucket, set[object]]] = {}
        self._rows = 0

    def read(self, record: Record) -> Iterator[Skipped]:
        is_page, before = not record.has("starting_at"), len(self._buckets)
        items = record.value["data"] if is_page else [record.value]
        if not isinstance(items, list):
            raise ValueError("The page's `data` is no list.")
        if is_page:
            self._open.clear()
        lines = _Lines(record)
        for number, item in enumerate(items):
            for index, problem in self._add(as_dict(item)):
                yield Skipped(record.source.file, lines.of(number if is_page else None, index), problem)
        if is_page and record.value.get("has_more") is True and len(self._buckets) > before:
            last = max(range(before, len(self._buckets)), key=lambda at: self._buckets[at].start)
            self._buckets[last] = msgspec.structs.replace(self._buckets[last], has_more=True)

    def _add(self, item: Json) -> Iterator[tuple[int | None, str]]:
        """Gives what is wrong, with the index of the result."""
        try:
            time = _time_of(item)
            if "results" not in item:
                self._add_row(time, _row(as_dict(item.get("group")), as_dict(item.get("usage"))))
                return
            if not isinstance(results := item["results"], list):
                raise ValueError("The bucket's `results` is no list.")
        except BAD_RECORD as error:
            yield None, reason_for(error)
            return
        self._count(len(results) + 1)
        self._buckets.append(bucket := Bucket(*time, []))
        for index, result in enumerate(map(as_dict, results)):
            try:
                bucket.rows.append(_row({name: result.get(name) for name in _GROUPS}, result))
            except BAD_RECORD as error:
                yield (
                    index,
                    f"Result {index + 1} of the bucket at {moment(time[0]):%Y-%m-%d %H:%M} UTC: {reason_for(error)}",
                )

    def _add_row(self, time: tuple[int, int], row: Row) -> None:
        """The newer API lists rows without buckets. A group that comes again belongs to another report."""
        self._count(1)
        group = frozenset(row.group.items())
        if time not in self._open or group in self._open[time][1]:
            self._open[time] = (Bucket(*time, []), set())
            self._buckets.append(self._open[time][0])
        self._open[time][0].rows.append(row)
        self._open[time][1].add(group)

    def _count(self, rows: int) -> None:
        self._rows += rows
        limits.REPORT_ROWS.check(self._rows)

    def finish(self) -> list[Bucket]:
        """A null is the default workspace, or no key, if other rows of the same report show that it is grouped so."""
        for report in [self._buckets] if are_apart(self._buckets) else [[bucket] for bucket in self._buckets]:
            rows = [row for bucket in report for row in bucket.rows]
            for name in {"api_key_id", "workspace_id"} & {name for row in rows for name in row.group}:
                for row in rows:
                    row.group.setdefault(name, "")
        return self._buckets


def _time_of(item: Json) -> tuple[int, int]:
    start, end = moment(item.get("starting_at")), moment(item.get("ending_at"))
    if not start or not end or end <= start:
        raise ValueError("A bucket needs `starting_at`, and an `ending_at` after it.")
    first = int(start.timestamp())
    for seconds in (MINUTE, HOUR, DAY):
        if end.timestamp() <= first - first % seconds + seconds:
            return first - first % seconds, seconds
    raise ValueError("The bucket does not lie within one day in UTC. Ask for a bucket_width of 1d, 1h or 1m.")


def _row(group: Json, counts: Json) -> Row:
    if "amount" in counts and "currency" in counts:
        raise ValueError(COST_REPORT)
    if missing := [name for name in _COUNTS if name not in counts] or [_COUNTS[0]] * (counts[_COUNTS[0]] is None):
        raise ValueError(f"`{missing[0]}` is missing.")
    written: Any = counts["cache_creation"] or {}
    return row_of(
        {name: value for name, value in group.items() if name.isidentifier() and isinstance(value, str | int)},
        counts["uncached_input_tokens"],
        counts["cache_read_input_tokens"],
        written.get("ephemeral_5m_input_tokens"),
        written.get("ephemeral_1h_input_tokens"),
        counts.get("output_tokens"),
        as_dict(counts.get("server_tool_use")).get("web_search_requests"),
    )


class _Lines:
    """The lines on which the items of an indented record begin. They are asked for in order."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._at, self._line = 0, record.source.line
        self._lists: dict[int | None, list[msgspec.Raw]] = {}
        self._buckets: list[msgspec.Raw] = []

    def of(self, bucket: int | None, result: int | None) -> int:
        record = self._record
        if not record.data.endswith(b"\n}"):  # It is on one line, or an item of a list and known by its number.
            return record.source.line
        try:
            text = self._text(bucket, result)
        except (ValueError, LookupError):
            return record.source.line
        if (at := record.data.find(text, self._at + 1)) >= 0:
            self._line += record.data.count(b"\n", self._at, at)
            self._at = at
        return self._line

    def _text(self, bucket: int | None, result: int | None) -> bytes:
        if bucket is not None and not self._buckets:
            self._buckets = _items(self._record.spans["data"])
        if result is not None and bucket in self._lists:
            return bytes(self._lists[bucket][result])
        text = self._record.data if bucket is None else bytes(self._buckets[bucket])
        if result is None:
            return text
        self._lists[bucket] = _items(Record(text, self._record.source).spans["results"])
        return bytes(self._lists[bucket][result])
