"""Recognise a value that varies inside otherwise fixed text."""

import re
from typing import NamedTuple

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_WEEKDAY = r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm]\b)?(?:Z|[+-]\d\d:?\d\d)?"
_KINDS = {
    "time": rf"(?:\d{{4}}-\d\d-\d\d[T ])?{_CLOCK}|\b1[5-9]\d{{8}}(?:\d{{3}}|\.\d+)?\b",
    "date": (
        rf"\b\d{{4}}[-/]\d\d[-/]\d\d\b|\b\d{{1,2}}[/.]\d{{1,2}}[/.]\d{{4}}\b|\b{_WEEKDAY}\b"
        rf"|\b{_MONTH} \d{{1,2}}(?:st|nd|rd|th)?\b|\b\d{{1,2}}(?:st|nd|rd|th)? {_MONTH}"
    ),
    "path": r"(?<![\w/])(?:[A-Za-z]:|~)?(?:[/\\][\w.@-]+){2,}",
    "id": r"(?<![\w-])(?=[\w-]{0,64}\d)(?=[\w-]{0,64}[A-Za-z])[\w-]{6,}|(?<==)[0-9a-f]{4,}\b",
    "counter": r"\d+(?:[.,]\d+)*",
}
# In hashed text a value is its kind's initial and a digest.
VOLATILE_VALUE = re.compile(
    "|".join(rf"(?P<{kind}>{kind[0]}(?<=:.)~\d{{5,}}|{pattern})" for kind, pattern in _KINDS.items())
)
URL_SIGNATURE = "URL signature"  # One more kind, which `calls/signed_urls.py` recognises.
_CONTEXT = 80


class Volatile(NamedTuple):
    kind: str  # time, date, path, id or counter
    before: str
    after: str


def volatile_value(before: str, after: str, start: int, end: int) -> Volatile | None:
    """The first varying value, if values are all that differs. The texts share `start` and `end` characters."""
    start, end = max(0, start - _CONTEXT), max(0, end - _CONTEXT)
    old_lines, new_lines = (text[start : len(text) - end].split("\n") for text in (before, after))
    if len(old_lines) != len(new_lines):
        return None
    first = None
    for old, new in zip(old_lines, new_lines, strict=True):
        if old == new:
            continue
        if VOLATILE_VALUE.sub("\0", old) != VOLATILE_VALUE.sub("\0", new):
            return None
        pairs = zip(VOLATILE_VALUE.finditer(old), VOLATILE_VALUE.finditer(new), strict=False)
        first = first or next((Volatile(b.lastgroup or "", a[0], b[0]) for a, b in pairs if a[0] != b[0]), None)
    return first
