"""Redact text and media under a throwaway key, keeping sizes, equality and the place of a difference.

Hiding is not encryption: lengths, punctuation and repetition remain. The key is new for each download and is not kept.
"""

import base64
import io
import random
import re
import secrets
import string
import unicodedata
from collections.abc import Collection
from hashlib import blake2b, shake_128

from inspector.engine.diff.volatile import VOLATILE_VALUE
from inspector.engine.tokens.media import image_size, read_pdf

# A letter's substitute depends on this many characters before it, so one word is spelled many ways,
# and two texts that differ are alike again shortly after the difference.
_CONTEXT = 12
_TABLES = 256
_TEXT = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
_IDS = ("abcdef", string.ascii_lowercase[6:], string.ascii_uppercase, string.digits)  # Hexadecimal stays so.
_BY_UTF8_LENGTH = {2: range(0x410, 0x450), 3: range(0x4E00, 0x9FA0), 4: range(0x20000, 0x2A6D0)}
# Names of one group can stand for each other in a date.
_CALENDAR = (
    "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec",
    "Mon Tue Wed Thu Fri Sat Sun",
    "Monday Friday Sunday",
    "Thursday Saturday",
)
_CALENDAR_WORD = re.compile(r"(?:Tues|Wednes|Thurs)(?:day)?|[A-Z][a-z]+day|[A-Z][a-z]{2}|(?<=[\d ])[A-Za-z]{1,2}\b|T")
_UNIX_TIME = re.compile(r"1[5-9]\d{8}")


class TextRedactor:
    def __init__(self, volatile_lines: Collection[str] = ()) -> None:
        """In `volatile_lines` a time, date, path, id or counter keeps its shape, and its neighbours stay alike."""
        self._volatile_lines = volatile_lines
        self._key = secrets.token_bytes(16)
        chance = random.Random(secrets.token_bytes(32))
        self._text_tables = [_substitutes(_TEXT, chance) for _ in range(_TABLES)]
        self._id_tables = [_substitutes(_IDS, chance) for _ in range(_TABLES)]
        self._calendar = _substitutes([group.split() for group in _CALENDAR], chance)
        self._first_digits = _substitutes(["123456789"], chance)
        self._lines: dict[str, str] = {}

    def text(self, text: str) -> str:
        lines = text.split("\n")
        self._lines |= {line: self._line(line) for line in set(lines) - self._lines.keys()}
        return "\n".join(map(self._lines.__getitem__, lines))

    def number(self, number: float) -> float:
        """One with as many digits. A leading zero would be dropped, so the first digit has substitutes of its own."""
        digits, mark, exponent = repr(number).partition("e")
        first = re.search(r"\d", digits)
        if first is None:
            return number  # NaN or infinite.
        redacted = self._substituted(digits, self._text_tables)
        spelled = digits[: first.start()] + self._first_digits.get(first[0], "0") + redacted[first.end() :]
        return type(number)(spelled + mark + exponent)

    def noise(self, data: str) -> str:
        """For signatures and other encoded data: base64 of the same length."""
        return base64.b64encode(self._bytes(data, len(data))).decode()[: len(data)]

    def image(self, data: str) -> str:
        """A blank PNG with as many pixels."""
        from PIL import Image

        if (size := image_size(data)) is None:
            return self.noise(data)
        blank = io.BytesIO()
        Image.new("1", size).save(blank, "PNG")
        return base64.b64encode(blank.getvalue() + self._padding(data, blank.tell())).decode()

    def pdf(self, data: str) -> str:
        """As many blank pages."""
        from pypdf import PdfWriter

        if (pdf := read_pdf(data)) is None:
            return self.noise(data)
        writer, blank = PdfWriter(), io.BytesIO()
        for _ in range(pdf.pages):
            writer.add_blank_page(612, 792)
        writer.add_metadata({"/Title": self._padding(data, 0).hex()[: max(32, len(data) * 3 // 4 - 500)]})
        writer.write(blank)
        return base64.b64encode(blank.getvalue()).decode()

    def _padding(self, data: str, used: int) -> bytes:
        """It also keeps different files different."""
        return self._bytes(data, max(16, len(data.rstrip("=")) * 3 // 4 - used))

    def _bytes(self, data: str, length: int) -> bytes:
        return shake_128(self._key + data.encode(errors="surrogatepass")).digest(length)

    def _line(self, line: str) -> str:
        if line not in self._volatile_lines:
            return self._substituted(line, self._text_tables)
        around = iter(self._substituted(VOLATILE_VALUE.sub("\n", line), self._text_tables).split("\n"))
        return next(around) + "".join(self._value(value) + next(around) for value in VOLATILE_VALUE.finditer(line))

    def _value(self, value: re.Match[str]) -> str:
        text = value[0]
        redacted = list(self._substituted(text, self._id_tables))
        if value.lastgroup in ("time", "date"):
            for word in _CALENDAR_WORD.finditer(text):
                redacted[word.start() : word.end()] = self._calendar.get(word[0], word[0])
            if _UNIX_TIME.match(text):
                redacted[:2] = text[:2]
        return "".join(redacted)

    def _substituted(self, text: str, tables: list[dict[str, str]]) -> str:
        wide, key = bytes(4 * _CONTEXT) + text.encode("utf-32-le", errors="surrogatepass"), self._key
        characters = list(text)
        for at, character in enumerate(text):
            if character in tables[0]:
                table = blake2b(key + wide[4 * at : 4 * (at + _CONTEXT)], digest_size=1).digest()[0]
                characters[at] = tables[table][character]
            elif not character.isascii() and unicodedata.category(character)[0] not in "PZ":
                pool = _BY_UTF8_LENGTH[len(character.encode(errors="surrogatepass"))]
                number = blake2b(key + wide[4 * at : 4 * (at + _CONTEXT + 1)], digest_size=4).digest()
                characters[at] = chr(pool[int.from_bytes(number) % len(pool)])
        return "".join(characters)


def _substitutes(groups: Collection[Collection[str]], chance: random.Random) -> dict[str, str]:
    """Each member of a group gets another one, and no two get the same."""
    rings = [chance.sample(list(group), len(group)) for group in groups]
    return {member: ring[index - 1] for ring in rings for index, member in enumerate(ring)}
