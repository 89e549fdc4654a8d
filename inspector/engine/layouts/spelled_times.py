"""Dates and times in a line of text, however they are spelled."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

# In English, German, French, Spanish, Italian and Dutch.
_MONTHS = (
    "jan january januar janvier enero gennaio januari",
    "feb february februar février febrero febbraio februari",
    "mar march märz mars marzo maart",
    "apr april avril abril aprile",
    "may mai mayo maggio mei",
    "jun june juni juin junio giugno",
    "jul july juli juillet julio luglio",
    "aug august août agosto augustus",
    "sep sept september septembre septiembre settembre",
    "oct october okt oktober octobre octubre ottobre",
    "nov november novembre noviembre",
    "dec december dez dezember décembre diciembre dicembre",
)
_NUMBERS = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}
_MONTH = rf"\b(?:{'|'.join(_NUMBERS)})\b"
WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
_DATE = re.compile(
    r"(?i)(?<!\d)(?:(?P<iso>\d{4}[-/.年]\d\d?[-/.月]\d\d?)|(?P<either>\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d))"
    rf"|(?:(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?(?: of | de |[ -])(?P<month>{_MONTH})"
    rf"|(?P<month_first>{_MONTH})\.? {{1,2}}(?P<day_last>\d\d?)(?:st|nd|rd|th)?)"
    r"(?:\.?,?(?: de |[ -])(?P<year>\d{4}))?)(?!\d|:\d)"
)
_TIME = re.compile(
    r"(?i)(?<![\d+])(?<!\d:)(?P<hour>[01]?\d|2[0-3])"
    r"(?:(?:[:h]|\.(?=\d\d\s?(?:uhr|[ap]m)\b))(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,]\d+)?)?(?!\d)"
    r"|(?=\s?[ap]\.?m\b))(?:\s?(?P<half>[ap])\.?m\b)?(?:Z\b|(?(second) ?[+-]\d\d:?\d\d|\+\d\d:?\d\d))?"
)
_DIGITS = re.compile(
    r"(?<!\d)(?:(?P<compact>20\d{6}[T_-]?\d{6})|(?P<epoch>[12]\d{9})(?:\d{3}){0,3}(?:\.\d+)?)(?!\d)",
)
_BETWEEN = re.compile(r"[^\d.!?]{0,24}")


class Spelled(NamedTuple):
    start: int
    end: int
    days: tuple[tuple[int, int, int], ...] = ()  # Each year, month and day that it may mean. The year is 0 if left out.
    seconds: tuple[int, ...] = ()  # Since midnight, likewise: `3:04` may be in the afternoon.
    step: int = 86400  # The seconds in its smallest unit.

    @property
    def has_year(self) -> bool:
        return any(year for year, _, _ in self.days)

    @property
    def is_round(self) -> bool:
        """As opening hours and deadlines are."""
        return any(second % 900 == 0 or second % 3600 in (3540, 3599) for second in self.seconds)


def spelled_times(line: str) -> Iterator[Spelled]:
    """A date and the time next to it are one value."""
    if not re.search(r"\d", line):
        return
    yield from filter(None, map(_of_digits, _DIGITS.finditer(line)))
    parts = sorted([*map(_date, _DATE.finditer(line)), *map(_time, _TIME.finditer(line))], reverse=True)
    while parts:
        one = parts.pop()
        if parts and bool(one.days) != bool(parts[-1].days) and _BETWEEN.fullmatch(line, one.end, parts[-1].start):
            other = parts.pop()
            days, seconds = one.days or other.days, one.seconds or other.seconds
            one = Spelled(one.start, other.end, days, seconds, min(one.step, other.step))
        yield one


def _date(found: re.Match[str]) -> Spelled:
    if digits := found["iso"] or found["either"]:
        first, second, third = map(int, re.findall(r"\d+", digits))
        year = third if third > 99 else 2000 + third
        days = [(first, second, third)] if found["iso"] else [(year, first, second), (year, second, first)]
    else:
        month = _NUMBERS.get((found["month"] or found["month_first"]).lower(), 0)
        days = [(int(found["year"] or 0), month, int(found["day"] or found["day_last"]))]
    return Spelled(*found.span(), days=tuple(days))


def _time(found: re.Match[str]) -> Spelled:
    hour, rest = int(found["hour"]), 60 * int(found["minute"] or 0) + int(found["second"] or 0)
    if found["half"]:
        hours = [hour % 12 + 12 * (found["half"].lower() == "p")]
    else:
        hours = [hour, hour + 12] if len(found["hour"]) == 1 else [hour]
    step = 1 if found["second"] else 60 if found["minute"] else 3600
    return Spelled(*found.span(), seconds=tuple(3600 * one + rest for one in hours), step=step)


def _of_digits(found: re.Match[str]) -> Spelled | None:
    try:
        if found["epoch"]:
            at = datetime.fromtimestamp(int(found["epoch"]), UTC)
        else:
            at = datetime.strptime(re.sub(r"\D", "", found["compact"]), "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    except ValueError:
        return None
    return Spelled(*found.span(), ((at.year, at.month, at.day),), (3600 * at.hour + 60 * at.minute + at.second,), 1)
