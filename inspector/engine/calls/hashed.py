"""The digests that stand for text in calls captured with a `hash_key`. `prefix_capture/hashing_text.py` writes them.

    #qhzkdmrtbbcv:t~417310295518244:11.     a sentence that holds a time, and costs as much as 11 short words
    #mdvtrrkcbzhq:b~52880:w~800:h~600:0.    52,880 characters of base64 that hold an image of 800 by 600

A sentence's digest is repeated to about its length, and the white space around it stays. So whatever compares texts
works on these as they are. Only what measures or shows text has to know them.
"""

import re

NOT_KEPT = "[text not kept]"
NO_PROMPTS = "Text not kept: the calls were captured with a `hash_key`, and their digests are no prompt."

_LETTER = "[bcdfghjkmnqrstvz]"
DIGEST_START = rf"#{_LETTER}{{12,}}+"
_DIGEST = rf"{DIGEST_START}(?::[a-z]~\d{{1,15}})*+:(\d{{1,9}})(?:\+(\d{{1,9}}))?\."
SIZED_DIGEST = re.compile(_DIGEST.encode())
SIGNATURE_DIGEST = re.compile(rf"{DIGEST_START}:s~0:[\d+]+\.".encode())
_ONE = re.compile(_DIGEST)
_ONLY_DIGESTS = re.compile(rf"\s*+(?:{_DIGEST}\s*+)++")
_CUT_OFF = rf"{_LETTER}*+[a-z\d:~+]*+…?\Z"
_RUN = re.compile(rf"(?:{_DIGEST}|{DIGEST_START}{_CUT_OFF})(?:\s*+(?:{_DIGEST}|#{_CUT_OFF}))*+")
_MEASURE = re.compile(r":([bwhn])~(\d+)")


def has_digests(text: str) -> bool:
    return bool(_ONE.search(text))


def is_hashed(text: str) -> bool:
    """It is digests and nothing else."""
    return bool(_ONLY_DIGESTS.fullmatch(text))


def is_one_digest(text: str) -> bool:
    return bool(_ONE.fullmatch(text))


def without_hashed(text: str, instead: str = NOT_KEPT) -> str:
    """Fit to be shown, even if it was cut off inside a digest."""
    return _RUN.sub(instead, text) if "#" in text else text


def measures(data: str) -> dict[str, int]:
    """Of a hashed file or signature: its length `b`, and its `w` and `h` or its pages `n`. Empty for other data."""
    return {name: int(number) for name, number in _MEASURE.findall(data)} if is_one_digest(data) else {}


def length_of(data: str) -> int:
    """Of encoded data, as it was sent."""
    return measures(data).get("b", len(data))


def line_at(text: str, character: int) -> int:
    """From 1."""
    return text.count("\n", 0, character) + 1
