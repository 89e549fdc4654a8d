"""Text as keyed digests, one for each sentence. The white space between sentences stays.

    The time is 14:04.   becomes   #qhzkdmrtbbcv:t~417310295518244:11.

The letters are the digest of the sentence without its times, dates, paths, ids and counters, repeated to about its
length. Each such value follows as its kind and a digest, so a reader sees that only a time changed. Last comes the
size, in short words. `inspector/engine/calls/hashed.py` reads this form.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from zlib import crc32

from prefix_capture.hashing_sizes import size_of

# These three are the analysis's own patterns, and a test keeps them equal.
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_WEEKDAY = r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm]\b)?(?:Z|[+-]\d\d:?\d\d)?"
KINDS = {
    "time": rf"(?:\d{{4}}-\d\d-\d\d[T ])?{_CLOCK}|\b1[5-9]\d{{8}}(?:\d{{3}}|\.\d+)?\b",
    "date": (
        rf"\b\d{{4}}[-/]\d\d[-/]\d\d\b|\b\d{{1,2}}[/.]\d{{1,2}}[/.]\d{{4}}\b|\b{_WEEKDAY}\b"
        rf"|\b{_MONTH} \d{{1,2}}(?:st|nd|rd|th)?\b|\b\d{{1,2}}(?:st|nd|rd|th)? {_MONTH}"
    ),
    "path": r"(?<![\w/])(?:[A-Za-z]:|~)?(?:[/\\][\w.@-]+){2,}",
    "id": r"(?<![\w-])(?=[\w-]{0,64}\d)(?=[\w-]{0,64}[A-Za-z])[\w-]{6,}|(?<==)[0-9a-f]{4,}\b",
    "counter": r"\d+(?:[.,]\d+)*",
}
SIGNING = re.compile(
    r"(?<=[?&])(?:x-(?:amz|goog|oss)-[\w-]+|signature|expires|policy|key-pair-id|(?:aws|oss)accesskeyid|googleaccessid"
    r"|sig|s[etv]|sk(?:oid|tid|[etsv])|token|verify|hmac|exp?|is|hm)=[^&\s\"\\]*",
    re.IGNORECASE,
)
QUERY = re.compile(r"://[^\s\"?]{1,2000}\?[^\s\"]+")

_VALUE = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in KINDS.items()))
_MAY_HOLD_A_VALUE = re.compile(rf"[\d/\\=]|{_WEEKDAY}")
_BLANK = "\0"
_MOST_VALUES = 8  # Of one sentence. The last digest stands for the rest too.
_SENTENCE_END = re.compile(r"(?<=[.!?])(?=\s)|(?<=[\u3002\uff01\uff1f])")
_CLAUSE_END = re.compile(r"(?<=[,;\u3001\uff0c])")
_WORD_END = re.compile(r"(?<=\S)(?=\s)")
_LONGEST = 128
# Counting how often digests recur would give away single words. So a shorter sentence is hashed with what precedes it.
_SHORTEST = 20
_CONTEXT = 32
# Without vowels, a digest spells no word that masking looks for.
_LETTERS = str.maketrans("0123456789abcdef", "bcdfghjkmnqrstvz")
_MOST_BYTES_KEPT = 4_000_000
_BYTES_AN_ENTRY = 400


class Context(NamedTuple):
    """How the preceding text ended."""

    text: str = ""
    without_values: str = ""

    def then(self, text: str, without_values: str) -> "Context":
        return Context(f"{self.text}\n{text}"[-_CONTEXT:], f"{self.without_values}\n{without_values}"[-_CONTEXT:])


Hashed = tuple[str, Context]


class TextHasher:
    """Remembers its latest answers, since every call resends a history."""

    def __init__(self, key: bytes) -> None:
        self._keyed = hashlib.blake2b(key=key, digest_size=16)
        self._recent: dict[object, Hashed] = {}
        self._older: dict[object, Hashed] = {}
        self._bytes = 0

    def text(self, text: str, context: Context) -> Hashed:
        return self._remembered(self._lines if "\n" in text else self._line, text, context)

    def opaque(self, data: str, measure: Callable[[str], str] | None = None) -> str:
        """For a signature or a file: one digest, its length, and whatever `measure` adds."""

        def whole(data: str, context: Context) -> Hashed:
            return f"#{self.letters('data', data)}:b~{len(data)}{measure(data) if measure else ''}:0.", context

        return self._remembered(whole, data, Context("file" if measure else "data"))[0] if data else ""

    def letters(self, *texts: str) -> str:
        return self._digest(*texts)[:6].hex().translate(_LETTERS)

    def _digest(self, *texts: str) -> bytes:
        digest = self._keyed.copy()
        for text in texts:
            digest.update(f"{len(text)}:{text}".encode(errors="surrogatepass"))
        return digest.digest()

    def _remembered(self, make: Callable[[str, Context], Hashed], text: str, context: Context) -> Hashed:
        key = make.__name__, hash(text), len(text), context  # Not the text itself, which may be a whole file.
        if (found := self._recent.get(key)) is None:
            found = self._older.get(key) or make(text, context)
            if self._bytes > _MOST_BYTES_KEPT:
                self._older, self._recent, self._bytes = self._recent, {}, 0
            self._recent[key] = found
            self._bytes += len(found[0]) + _BYTES_AN_ENTRY
        return found

    def _lines(self, text: str, context: Context) -> Hashed:
        lines = []
        for line in text.split("\n"):
            hashed, context = self._remembered(self._line, line, context)
            lines.append(hashed)
        return "\n".join(lines), context

    def _line(self, line: str, context: Context) -> Hashed:
        line, signatures = _without_signatures(line.replace(_BLANK, "\u2400"))
        blanked, found = _without_values(line)
        hashed, values = [], iter(found)
        for piece in _pieces(blanked):
            if sentence := piece.strip():
                own = [next(values) for _ in range(sentence.count(_BLANK))]
                digests, context = self._sentence(sentence, own, context)
                piece = piece.replace(sentence, digests, 1)
            hashed.append(piece)
        if signatures:
            hashed.append(f"#{self.letters('signatures', signatures)}:s~0:{size_of(signatures)}.")
        return "".join(hashed), context

    def _sentence(self, blanked: str, values: list[re.Match[str]], context: Context) -> Hashed:
        salt = context if len(blanked) < _SHORTEST else Context()
        letters = self.letters("sentence", salt.without_values, blanked)
        # Each value's digest covers its sentence and the values before it, so a number has no digest of its own.
        texts = [value[0] for value in values]
        marks = [
            f":{(value.lastgroup or '')[0]}~{self._digits(5, letters, salt.text, *texts[: number + 1])}"
            for number, value in enumerate(values[: min(len(values), _MOST_VALUES) - 1])
        ]
        if values:
            kind = values[len(marks)].lastgroup or ""
            marks.append(f":{kind[0]}~{self._digits(15, letters, salt.text, *texts)}")
        text = "".join(part + value for part, value in zip(blanked.split(_BLANK), [*texts, ""], strict=True))
        repeats = max(1, round((len(blanked) - 5) / len(letters)))
        return f"#{letters * repeats}{''.join(marks)}:{size_of(text)}.", context.then(text, blanked)

    def _digits(self, count: int, *texts: str) -> str:
        return f"{int.from_bytes(self._digest(*texts), 'big') % 10**count:0{count}}"


def _without_signatures(line: str) -> tuple[str, str]:
    """A URL that is signed anew must be known for the same one, so its signature is hashed apart."""
    if "://" not in line:
        return line, ""
    signatures = [signature for url in QUERY.findall(line) for signature in SIGNING.findall(url)]
    return QUERY.sub(lambda url: SIGNING.sub("", url[0]), line), "&".join(signatures)


def _without_values(line: str) -> tuple[str, list[re.Match[str]]]:
    values: list[re.Match[str]] = []

    def blank(value: re.Match[str]) -> str:
        values.append(value)
        return _BLANK

    return _VALUE.sub(blank, line) if _MAY_HOLD_A_VALUE.search(line) else line, values


def _pieces(line: str) -> Iterator[str]:
    """Its sentences. A long one is cut where its own words say, so that an edit moves no later cut."""
    for sentence in _SENTENCE_END.split(line):
        if len(sentence.strip()) <= _LONGEST:
            yield sentence
            continue
        piece = ""
        for clause in _CLAUSE_END.split(sentence):
            for word, may_end in _words(clause) if len(clause) > _LONGEST else [(clause, True)]:
                if piece and len(piece) + len(word) > _LONGEST:
                    yield piece
                    piece = ""
                piece += word
                if may_end and len(piece) >= 2 * _SHORTEST:
                    yield piece
                    piece = ""
        yield piece


def _words(clause: str) -> Iterator[tuple[str, bool]]:
    """Each with whether a piece may end after it."""
    before = ""
    for word in _WORD_END.split(clause):
        may_end = crc32(f"{before}{word}".encode(errors="surrogatepass")) % 6 == 0
        yield from ((word[at : at + _LONGEST], may_end) for at in range(0, len(word), _LONGEST))
        before = word
