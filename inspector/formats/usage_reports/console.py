"""The Console's CSV, also after a spreadsheet has spelled its dates and numbers anew.

Whether `1/12/2026` is in January or December is told by the other dates, or by the month in the file's name. If neither
tells, the row is refused.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache

from inspector.engine.jsondata import Json
from inspector.engine.usage_reports.buckets import DAY, HOUR, MINUTE, Bucket, Row
from inspector.formats import limits, tables
from inspector.formats.containers import base_name, lines
from inspector.formats.counts import names
from inspector.formats.reader import BAD_RECORD, Skipped, reason_for
from inspector.formats.records import Damage
from inspector.formats.times import moment
from inspector.formats.usage_reports.values import row_of

_COLUMN = rb'(?:[^\n{]{0,1000}[,;\t])?[" ]*usage.?input.?tokens.?no.?cache[" ]*[,;\t\r\n]'
_HEADER = re.compile(_COLUMN, re.IGNORECASE)
SIGN = re.compile(rb"\A(?:[^\n{]{0,300}\n){0,10}?" + _COLUMN, re.IGNORECASE)

_DATE = "usagedateutc"
_COUNTS = (
    *("usageinputtokensnocache", "usageinputtokenscacheread"),
    *("usageinputtokenscachewrite5m", "usageinputtokenscachewrite1h", "usageoutputtokens", "websearchcount"),
)
_NEEDED = {
    _DATE: "usage_date_utc",
    _COUNTS[1]: "usage_input_tokens_cache_read",
    _COUNTS[2]: "usage_input_tokens_cache_write_5m",
}
_GROUPS = {"modelversion": "model", "apikey": "api_key", "workspace": "workspace", "usagetype": "usage_type"}
_GROUPS |= {"contextwindow": "context_window", "inferencegeo": "inference_geo", "speed": "speed"}

_EITHER_ORDER = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b,?(.*)")
_SERIAL = re.compile(r"[45]\d{4}([.,]\d+)?")  # Days since the spreadsheets' day 0, for the years 2009 to 2064.
_MONTH_IN_NAME = re.compile(r"(20\d\d)[_-](\d\d)(?!\d)")
_POINT_GROUPS = re.compile(r"[1-9]\d{0,2}(\.\d{3}){2,}|[1-9]\d{0,2}\.(?!000)\d{3}")

_Line = tuple[int, Json]


def read(chunks: Iterator[bytes], file: str) -> Iterator[Bucket | Skipped]:
    """Exports that were joined each begin with their header, and may overlap."""
    exports: list[list[_Line]] = [[]]
    # A spreadsheet's own encoding can spoil a letter in a name, but never a count.
    text = (line.decode(errors="replace").replace("\ufeff", "").encode() for line in lines(chunks))
    for count, record in enumerate(tables.rows(text, file, _HEADER)):
        limits.REPORT_ROWS.check(count)
        if isinstance(record, Damage):
            yield Skipped(file, record.line, reason_for(record.error), record.unread)
        elif _DATE in names({(cells := names(record.value)).get(_DATE, ""): ""}):
            exports.append([])
        else:
            exports[-1].append((record.source.line, cells))
    if not any(exports):
        yield Skipped(file, None, "The usage report has no rows.")
    for export in filter(None, exports):
        yield from _buckets(export, file)


def _buckets(export: list[_Line], file: str) -> Iterator[Bucket | Skipped]:
    for column, name in _NEEDED.items():
        if not any(column in cells for _, cells in export):
            raise ValueError(f"The usage report's column {name} is missing or empty. Export it again from the Console.")
    time_of = _clock({cells.get(_DATE, "") for _, cells in export}, file)
    points_group = _points_group([cells[name] for _, cells in export for name in _COUNTS if name in cells])
    rows: dict[int, list[Row]] = defaultdict(list)
    for line, cells in export:
        try:
            start = time_of(cells.get(_DATE, ""))
            counts = [cells.get(name) for name in _COUNTS]
            if not counts[0]:  # A spreadsheet may leave a zero empty, but every call has some uncached tokens.
                raise ValueError("The row has no usage_input_tokens_no_cache.")
            counts = [count and count.replace(".", "") for count in counts] if points_group else counts
            row = row_of({name: cells.get(column) for column, name in _GROUPS.items()}, *counts)
            rows[start - start % MINUTE].append(row)
        except BAD_RECORD as error:
            yield Skipped(file, line, reason_for(error))
    seconds = next(width for width in (DAY, HOUR, MINUTE) if not any(start % width for start in rows))
    yield from (Bucket(start, seconds, rows[start]) for start in sorted(rows))


def _points_group(counts: list[str]) -> bool:
    """Whether 12.000 is twelve thousand, as the table's other counts tell."""
    pointed = [count for count in counts if "." in count]
    is_grouped = re.compile(r"[1-9]\d{0,2}(\.\d{3})+").fullmatch
    return any(map(_POINT_GROUPS.fullmatch, pointed)) and all(map(is_grouped, pointed))


def _clock(dates: Collection[str], file: str) -> Callable[[str], int]:
    day_first = _is_day_first([date for date in dates if _EITHER_ORDER.fullmatch(date)], file)

    @cache
    def seconds(text: str) -> int:
        if not text:
            raise ValueError("The row has no date.")
        return int(_time(text, day_first).timestamp())

    return seconds


def _is_day_first(dates: list[str], file: str) -> bool | None:
    """The order in which more dates exist, or match the file's name, or lie close together. None if nothing tells."""
    named = _MONTH_IN_NAME.search(base_name(file))

    def fit(day_first: bool) -> tuple[int, bool, bool]:
        times = list(_valid(dates, day_first))
        in_month = named is not None and {f"{time:%Y%m}" for time in times} == {named[1] + named[2]}
        return len(times), in_month, bool(times) and max(times) - min(times) < timedelta(days=27)

    if all("." in date[:3] for date in dates):  # Nobody writes the month first with points.
        return True
    return None if fit(True) == fit(False) else fit(True) > fit(False)


def _valid(dates: Iterable[str], day_first: bool) -> Iterator[datetime]:
    for date in dates:
        with suppress(ValueError):
            yield _time(date, day_first)


def _time(text: str, day_first: bool | None) -> datetime:
    if _SERIAL.fullmatch(text):
        minutes = round(float(text.replace(",", ".")) * DAY / MINUTE)
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(minutes=minutes)
    if day_first is not None and (found := _EITHER_ORDER.fullmatch(text)):
        day, month = (found[1], found[3]) if day_first else (found[3], found[1])
        text = f"{found[4] if len(found[4]) == 4 else '20' + found[4]}-{month:0>2}-{day:0>2}{found[5]}"
    time = moment(text)
    if time is None or time.year < 2020:  # A stray number would pass for seconds since 1970.
        raise ValueError(f"The date {text[:40]!r} is unclear. Write it like 2026-12-01.")
    return time
