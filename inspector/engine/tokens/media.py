"""Measure the images and PDFs in a request. Nothing is fetched, and no pixels are decoded."""

import binascii
import logging
import math
import re
import warnings
from bisect import bisect_right
from io import BytesIO
from typing import NamedTuple

from inspector.engine.calls.hashed import is_hashed, measures
from inspector.engine.catalog import ImageTier
from inspector.engine.jsondata import Json, as_text

_HEADER_CHARACTERS = 400_000  # A JPEG's size can follow long metadata.
_MOST_PDF_CHARACTERS = 45_000_000
_SAMPLED_PAGES, _MOST_PAGES = 3, 10_000
_MOST_PAGE_BYTES = 300_000  # Extracting text takes about a second for each megabyte of drawing commands.
_BASE64 = re.compile(r"(data:[\w/+.-]+;base64,)?[A-Za-z0-9+/=\r\n]+")
_WORD_FOR_GONE = re.compile(r"(?i)redacted|omitted|removed|truncated|base64")
_ENDS = 4096  # Loggers replace data whole, or cut its middle or its end.


class Pdf(NamedTuple):
    pages: int
    sample: list[str]  # The text of a few pages, evenly spread.


def is_placeholder(source: Json) -> bool:
    """Whether a logger wrote a note, such as `[base64_data truncated: 2KB]`, in place of a file's data or address."""
    if is_hashed(as_text(source.get("url") or source.get("data"))):
        return False
    if source.get("type") == "url":
        return not as_text(source.get("url")).lower().startswith(("http://", "https://"))
    if source.get("type") != "base64":
        return False
    data = as_text(source.get("data"))
    ends = data if len(data) <= 2 * _ENDS else data[:_ENDS] + data[-_ENDS:]
    return not _BASE64.fullmatch(ends) or bool(_WORD_FOR_GONE.fullmatch(ends))


def image_size(data: str) -> tuple[int, int] | None:
    """Width and height from base64, or None if it is not a JPEG, PNG, GIF or WebP."""
    if known := measures(data):
        return (known["w"], known["h"]) if known.keys() >= {"w", "h"} else None
    from PIL import Image

    is_webp = data.startswith("UklGR")  # Pillow opens those only whole.
    data = data if is_webp else data[:_HEADER_CHARACTERS]
    try:
        with warnings.catch_warnings(action="ignore"):
            return Image.open(BytesIO(binascii.a2b_base64(data)), formats=("JPEG", "PNG", "GIF", "WEBP")).size
    except Exception:  # Damaged files raise errors of many kinds.
        return None


def image_tokens(size: tuple[int, int], tier: ImageTier) -> int:
    """One token a patch, after shrinking to the largest size that the tier allows."""
    long, short = max(*size, 1), min(size)

    def patches(edge: int) -> int:
        return math.ceil(edge / tier.patch_px) * math.ceil(max(round(short * edge / long), 1) / tier.patch_px)

    edges = range(1, min(long, tier.max_edge_px) + 1)
    return patches(bisect_right(edges, tier.max_tokens, key=patches))


def read_pdf(data: str) -> Pdf | None:
    """None if the base64 is too long, damaged or locked."""
    if known := measures(data):
        return Pdf(min(known["n"], _MOST_PAGES), []) if "n" in known else None
    from pypdf import PdfReader

    if len(data) > _MOST_PDF_CHARACTERS:
        return None
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # Its warnings quote the file.
    try:
        pages = PdfReader(BytesIO(binascii.a2b_base64(data))).pages
        count = len(pages)
        middles = {count * (2 * stretch + 1) // (2 * _SAMPLED_PAGES) for stretch in range(_SAMPLED_PAGES)}
        sample = []
        for index in sorted(middles):
            contents = pages[index].get_contents()
            if contents is None or len(contents.get_data()) <= _MOST_PAGE_BYTES:
                sample.append(pages[index].extract_text())
        return Pdf(count, sample)
    except Exception:  # Damaged files raise errors of many kinds.
        return None
