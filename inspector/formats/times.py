"""Times and durations, however a log spells them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_SECOND = 10**10  # In the year 2286. A larger number counts milli-, micro- or nanoseconds.
_LONGEST_MS = 2**31 - 1
_NUMBER = re.compile(r"\d{1,20}(\.\d+)?")
# JavaScript writes "GMT+0100 (Central European Time)", and dateutil would read that sign the POSIX way round.
_ZONE_NAMES = re.compile(r"(GMT|UTC)(?=[+-])| \(.*\)$|(?<=[+-]\d{4}) [A-Z]+$")


def moment(value: Any) -> datetime | None:
    """A time in UTC, or None if there is none. A time without a zone is taken as UTC. Raises ValueError if unclear."""
    if value is None or value == "":
        return None
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        value = float(value)
    with suppress(OverflowError):
        if found := _from_number(value) if type(value) in (int, float) else _from_text(str(value).strip()):
            found = found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
            if 0 <= found.timestamp() < _LAST_SECOND:
                return found
    raise ValueError(f"The time {str(value)[:60]!r} is unclear. Write it like 2026-12-01T09:00:00Z.")


def _from_number(number: float) -> datetime | None:
    seconds = (number / unit for unit in (1, 10**3, 10**6, 10**9) if 0 <= number / unit < _LAST_SECOND)
    return next((_EPOCH + timedelta(seconds=count) for count in seconds), None)


def _from_text(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    from dateutil import parser

    with suppress(ValueError, ArithmeticError):
        # Two readings with different guesses agree only if the text leaves nothing to guess.
        text = _ZONE_NAMES.sub("", text[:100])
        year_first = text[:4].isdigit()
        one = parser.parse(text, default=_EPOCH, tzinfos=_offset)
        other = parser.parse(text, default=datetime(1972, 3, 3, tzinfo=UTC), tzinfos=_offset, dayfirst=not year_first)
        return one if one == other else None
    return None


def _offset(name: str | None, seconds: int | None) -> int:
    if name and seconds is None:
        raise ValueError("An abbreviation such as CST stands for several zones.")
    return seconds or 0


def milliseconds(value: Any, unit_ms: float = 1) -> int | None:
    """A duration, or None for anything that cannot be one."""
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        value = float(value)
    return round(value * unit_ms) if type(value) in (int, float) and 0 <= value <= _LONGEST_MS / unit_ms else None


def between(start: datetime | None, end: datetime | None) -> int | None:
    return milliseconds((end - start).total_seconds(), 1000) if start and end else None


def start_of(end: datetime | None, duration_ms: int | None) -> datetime | None:
    return end and max(_EPOCH, end - timedelta(milliseconds=duration_ms or 0))
