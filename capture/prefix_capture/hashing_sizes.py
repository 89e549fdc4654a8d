"""The sizes from which the analysis estimates tokens, measured before the content is hashed."""

import binascii
import re
import string
import struct
import zlib
from collections.abc import Iterator


def _only(characters: str) -> bytes:
    return bytes(byte if chr(byte) in characters else ord(" ") for byte in range(256))


# What a character and a run of them cost, where a short lower-case word costs 1. The ratios are the estimator's.
_LETTERS = _only(string.ascii_lowercase)
_OTHERS = (
    (_only(string.ascii_uppercase), 0.357, 0.659),
    (_only(string.digits), 0.301, 1.997),
    (_only(string.punctuation), 0.451, 0.622),
)
_A_LETTER, _FROM_THE_8TH = 0.018, 0.099
_WIDE = ((re.compile("[\x80-\u07ff]"), 0.51), (re.compile("[\u0800-\uffff]"), 1), (re.compile("[^\0-\uffff]"), 2.39))

_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_HEADER_CHARACTERS = 400_000  # A JPEG's size can follow long metadata.
_PAGE = re.compile(rb"/Type\s*/Page\b")
_PACKED_OBJECTS = re.compile(rb"/ObjStm\b.{0,300}?stream\r?\n", re.DOTALL)
_MOST_UNPACKED, _MOST_STREAMS = 1_000_000, 200


def size_of(text: str) -> str:
    """In short words, plus what is not ASCII in characters of three bytes. Rounded, so that it tells little else."""
    data = text.encode(errors="replace")
    words = data.translate(_LETTERS).split()
    size = len(words) + sum(
        _A_LETTER * (length + max(0, length - 3)) + _FROM_THE_8TH * max(0, length - 7) for length in map(len, words)
    )
    for table, a_character, a_run in _OTHERS:
        runs = data.translate(table).split()
        size += a_run * len(runs) + a_character * sum(map(len, runs))
    wide = 0 if text.isascii() else round(sum(cost * len(kind.findall(text)) for kind, cost in _WIDE))
    return f"{round(size)}+{wide}" if wide else str(round(size))


def measures_of(base64: str) -> str:
    """An image's width and height, or a PDF's pages. Empty if the file is neither, or damaged."""
    try:
        if base64.startswith("JVBER"):
            pages = sum(len(_PAGE.findall(part)) for part in _pdf_parts(binascii.a2b_base64(base64)))
            return f":n~{pages}" if pages else ""
        size = _image_size(binascii.a2b_base64(base64[:_HEADER_CHARACTERS]))
    except (ValueError, IndexError, struct.error):
        return ""
    return f":w~{size[0]}:h~{size[1]}" if size else ""


def _pdf_parts(pdf: bytes) -> Iterator[bytes]:
    yield pdf
    for _, stream in zip(range(_MOST_STREAMS), _PACKED_OBJECTS.finditer(pdf), strict=False):
        try:
            yield zlib.decompressobj().decompress(pdf[stream.end() : stream.end() + _MOST_UNPACKED], _MOST_UNPACKED)
        except zlib.error:
            continue


def _image_size(data: bytes) -> tuple[int, ...] | None:
    if data.startswith(b"\x89PNG"):
        return struct.unpack_from(">II", data, 16)
    if data.startswith(b"GIF8"):
        return struct.unpack_from("<HH", data, 6)
    if data[8:12] == b"WEBP":
        return _webp_size(data)
    at = 2
    while data.startswith(b"\xff\xd8") and data[at] == 0xFF:
        if data[at + 1] in _JPEG_FRAMES:
            return struct.unpack_from(">HH", data, at + 5)[::-1]
        at += 1 if data[at + 1] == 0xFF else 2 + struct.unpack_from(">H", data, at + 2)[0]
    return None


def _webp_size(data: bytes) -> tuple[int, ...]:
    if data[12:16] == b"VP8X":
        return tuple(int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
    if data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    return tuple(side & 0x3FFF for side in struct.unpack_from("<HH", data, 26))
