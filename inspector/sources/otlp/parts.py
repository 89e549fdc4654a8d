"""A span or a log event that tells something of a call."""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from typing import NamedTuple

from inspector.engine.jsondata import Json, digest, dumps, loads


class Kind(StrEnum):
    SPAN = auto()
    GEN_AI = auto()  # A log event in the GenAI conventions.
    CLAUDE_CODE = auto()
    REJECTED = auto()


class Part(NamedTuple):
    """It is stored while it waits, perhaps through an upgrade: keep the order, and give a new field a default."""

    kind: str
    group: str  # The span or the session that it belongs to, if it names one.
    fields: Json  # Its name, times and the like.
    attributes: Json

    @property
    def digest(self) -> bytes:
        return digest(dumps(self, sort_keys=True))


def encode(parts: Iterable[Part]) -> bytes:
    return dumps(list(parts))


def decode(data: bytes) -> list[Part]:
    return [Part(*fields) for fields in loads(data)]


def without_repeats(batches: Iterable[list[Part]]) -> Iterator[Part]:
    """Equal parts of one batch all count: a history may hold a message twice."""
    seen: Counter[bytes] = Counter()
    for batch in batches:
        own: Counter[bytes] = Counter()
        for part in batch:
            own[key := part.digest] += 1
            if own[key] > seen[key]:
                yield part
        seen |= own
