"""Tell a clock from a constant time, such as an example or a deadline, in the text of one request."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

TIMESTAMP = re.compile(r"(?P<day>\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(?::(?P<seconds>\d\d))?")
_EXAMPLE = re.compile(
    r"(?i)\b(?:examples?|e\.g|eg|such as|like|for instance|sample)\b|\b(?:format|formatted as|form)\W{0,4}$"
)
_EXAMPLE_TAG = re.compile(r"(?i)<(/?)[\w-]{0,20}examples?\b[^<>]{0,100}>")
_NOW = re.compile(
    r"(?i)\b(?:current|present|local|server|system|request)[\w ]{0,12}(?:time|date)|\btoday|\b(?:time|date) is\b"
    r"|\b(?:now|currently)\b(?: is| it is)?\W{0,4}$|^\W{0,4}(?:time|date|date.{0,5}time|timestamp)\W{1,5}$"
)
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?] ")
_LEAD = 120
_RECENT = timedelta(days=30)


def outside_examples(passages: list[str]) -> Iterator[str]:
    """Leaves out what stands in `<example>` tags, or in the paragraph after a line like "For example:"."""
    depth, announced = 0, False
    for passage in passages:
        tags = _EXAMPLE_TAG.findall(passage)
        if not (depth or tags or announced):
            yield passage
        depth = max(0, depth + tags.count("") - tags.count("/"))
        announces = passage.rstrip().endswith(":") and bool(_EXAMPLE.search(lead_of(passage, len(passage))))
        announced = announces or (announced and bool(passage.strip()))


def holds_only_example_times(passage: str) -> bool:
    leads = [lead_of(passage, found.start()) for found in TIMESTAMP.finditer(passage)]
    return bool(leads) and all(map(_EXAMPLE.search, leads))


def holds_a_clock(passage: str, today: date) -> bool:
    """A time that is introduced as the present one or, in any language, is recent and exact to the second."""
    first, last = (today - _RECENT).isoformat(), (today + timedelta(days=1)).isoformat()
    for found in TIMESTAMP.finditer(passage):
        lead = lead_of(passage, found.start())
        was_read_off = first <= found["day"] <= last and found["seconds"] not in (None, "00", "59")
        if (was_read_off or _NOW.search(lead)) and not _EXAMPLE.search(lead):
            return True
    return False


def is_example_lead(lead: str) -> bool:
    return bool(_EXAMPLE.search(lead))


def lead_of(passage: str, position: int) -> str:
    """The words of its sentence that come before."""
    return _SENTENCE_END.split(passage[max(0, position - _LEAD) : position])[-1]
