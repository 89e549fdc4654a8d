"""Find the present time or date in tools and a system prompt, from one request and the moment it was sent.

A constant must not pass for the present at some hour of the day. So the less a value says, the more the words before
it must say: see `_is_present`.
"""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal, NamedTuple

from inspector.engine.cache.context import Slot
from inspector.engine.layouts.clocks import is_example_lead, lead_of, outside_examples
from inspector.engine.layouts.spelled_times import WEEKDAY, Spelled, spelled_times

_WEST, _EAST = timedelta(hours=-12), timedelta(hours=14)
_ZONES = [timedelta(hours=hours) for hours in (*range(-12, 15), -9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5)]
_ZONES += [timedelta(hours=hours) for hours in (8.75, 12.75, 13.75)]
_SLACK = 5  # Seconds from reading a clock to sending the call.
_AGO = timedelta(hours=1)  # For a prompt that is built once, when its module is imported.
_THEN = rf"[\s:=>\"'*\[(]*(?:{WEEKDAY}\W{{1,2}})?(?:the )?$"
_NOUN = r"(?:date(?:\W{1,3}| and |_)?time|time and date|time(?:stamp)?|date)"
_CALLED_PRESENT = re.compile(
    rf"(?i)(?:(?<![a-z/])(?:current|today['’]s)[ _-]?(?:\w+ )?{_NOUN}(?: \([^()]*\)| in [\w/ ]{{1,25}}?)?(?: is)?"
    rf"|\btoday is|\b(?:it is|it['’]s|time is) (?:now|currently)|\bright now,? it is|^\W*now(?: is)?){_THEN}"
)
_MAY_BE_PRESENT = re.compile(
    rf"(?i)(?:(?:^|[,;|(\[<])\W*(?:(?:the |your |user['’]s |local |server |system )*(?:{_NOUN}|clock|today)(?: is)?"
    rf"|it is|it['’]s|as of|es ist|il est|son las|(?:aktuelle )?(?:uhr)?zeit|heure|hora)|\b(?:now|currently)){_THEN}"
)
_CALLED_DATE = re.compile(rf"(?i)(?<!time and )(?<![a-z])(?:today|date)(?: is)?{_THEN}")
_EXAMPLE_FIELDS = ("example", "examples", "input_examples")
_CONTEXT = 40


class Reading(NamedTuple):
    kind: Literal["time", "date"]
    field: str  # Where in the block, such as `description`. Empty for a text block's text.
    value: str
    context: str  # The value with the words before it.
    step: int  # Seconds after which it changes.


def readings(slot: Slot, sent: float) -> Iterator[Reading]:
    """`sent` is a Unix time."""
    now = datetime.fromtimestamp(sent, UTC).replace(tzinfo=None)
    local = datetime.fromtimestamp(sent, UTC).astimezone().utcoffset() or timedelta()
    for field, text in _texts(slot.block.value, ()):
        lines = text.split("\n")
        plain = set() if set(field) & set(_EXAMPLE_FIELDS) else set(outside_examples(lines))
        for before, line in zip(["", *lines], lines, strict=False):
            for spelled in spelled_times(line):
                lead = lead_of(line, spelled.start)
                if not lead.strip():  # A heading or a tag may have a line of its own.
                    lead = lead_of(before, len(before))
                is_date = _is_padded_date(spelled, lead, now, local)
                found = Spelled(spelled.start, spelled.end, spelled.days) if is_date else spelled
                is_example = line not in plain or is_example_lead(lead)
                if _is_this_second(found, now) if is_example else _is_present(found, lead, now, local):
                    start = max(0, found.start - _CONTEXT)
                    yield Reading(
                        "time" if found.seconds else "date",
                        "" if field == ("text",) else ".".join(field),
                        line[found.start : found.end],
                        "…" * bool(start) + line[start : found.end],
                        found.step,
                    )


def _texts(value: Any, field: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _texts(item, (*field, name))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, field)
    elif isinstance(value, str | int | float):
        yield field, str(value)


def _is_padded_date(found: Spelled, lead: str, now: datetime, local: timedelta) -> bool:
    """Many libraries print a date with midnight after it. But a test's clock is often stopped at midnight too."""
    is_midnight = bool(found.days) and found.seconds == (0,)
    return is_midnight and bool(_CALLED_DATE.search(lead)) and not _is_shown(found, now, [timedelta(), local])


def _is_present(found: Spelled, lead: str, now: datetime, local: timedelta) -> bool:
    is_called_so = bool(_CALLED_PRESENT.search(lead))
    may_be = is_called_so or bool(_MAY_BE_PRESENT.search(lead))
    if is_called_so and found.days:  # Whatever its value, since a test may have set the application's clock.
        return True
    today = [day for day in _days(found, now) if (now + _WEST - _AGO).date() <= day <= (now + _EAST).date()]
    if not found.seconds:
        return bool(today) and (may_be or found.has_year)
    if found.step >= 3600:
        return may_be and bool(today or not found.days)
    if found.days:
        is_near = any(_WEST - _AGO <= moment - now <= _EAST for moment in _moments(found, today))
        return is_near and (may_be or not found.is_round or _is_shown(found, now, _ZONES))
    if may_be:
        return _is_shown(found, now, _ZONES)
    return _is_this_second(found, now) or (not found.is_round and _is_shown(found, now, [timedelta(), local]))


def _is_this_second(found: Spelled, now: datetime) -> bool:
    """Even an example is read off a clock if it is that exact."""
    return found.step == 1 and not found.is_round and _is_shown(found, now, _ZONES if found.days else [timedelta()])


def _is_shown(found: Spelled, now: datetime, zones: list[timedelta]) -> bool:
    """Whether a clock in one of the zones shows it."""
    days = _days(found, now) if found.days else [now.date() + timedelta(days=shift) for shift in (-1, 0, 1)]
    lags = (now + zone - moment for moment in _moments(found, days) for zone in zones)
    return any(-1 <= lag.total_seconds() < found.step + _SLACK for lag in lags)


def _days(found: Spelled, now: datetime) -> list[date]:
    days = []
    for year, month, day in found.days:
        for one in [year] if year else [now.year - 1, now.year, now.year + 1]:
            try:
                days.append(date(one, month, day))
            except ValueError:
                continue
    return days


def _moments(found: Spelled, days: list[date]) -> list[datetime]:
    midnights = (datetime.combine(day, datetime.min.time()) for day in days)
    return [midnight + timedelta(seconds=second) for midnight in midnights for second in found.seconds]
