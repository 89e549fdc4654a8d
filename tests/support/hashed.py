"""Logs as a capture with a `hash_key` writes them."""

import json
import re

from prefix_capture.hashing import without_text

KEY = "a-key-that-only-tests-use"
OTHER_KEY = "the-key-that-came-after-it"
DIGEST = re.compile(r".{0,60}#[bcdfghjkmnqrstvz]{8}.{0,30}")


def hashed(lines, key=KEY):
    return [without_text(line, key) for line in lines]


def lines_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def digests_in(text):
    """Each with what surrounds it, for a failure to show."""
    return DIGEST.findall(text)[:3]
