"""What a revision holds. It is stored as JSON and outlives releases, so fields are only ever added."""

from collections import Counter
from decimal import Decimal
from typing import TypeVar

import msgspec
from msgspec import Struct

from inspector.conversations.storage.records import compress, decompress
from inspector.engine.edits.matching import COPIED
from inspector.engine.fixing import Saving
from inspector.engine.jsondata import dumps, loads
from inspector.engine.layouts.prompt import PromptLayout
from inspector.engine.reports.json_report import read_share
from inspector.engine.validation import Problem
from inspector.engine.verdict import Verdict

T = TypeVar("T")
PASTED = "A pasted request"


class Proof(Struct, frozen=True):
    """A live run of the proposed variant beside the original, as the API reported it."""

    url: str
    calls: int
    trials: int
    read: tuple[int, int]
    before: Decimal | None
    after: Decimal | None
    mispredicted: int = 0
    elsewhere: bool = False  # It was imported from a script.


class RowLeft(Struct, frozen=True, omit_defaults=True):
    key: str
    path: str
    changes: tuple[str, ...]
    digest: str
    label: str = ""  # Only of a row that is no block.
    typed: str = ""


class Expired(Struct, frozen=True):
    """What stands for the diff once retention has taken the logged layout."""

    rows: tuple[RowLeft, ...]
    tokens: tuple[int, int]
    keeps_layout: bool  # The proposed one, since it was pasted or approved.


class Content(Struct, frozen=True, omit_defaults=True):
    before: PromptLayout | None  # None for a layout that no logged traffic is like.
    after: PromptLayout
    source: str
    source_url: str = ""
    steps: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()  # Of a pasted request.
    proofs: tuple[Proof, ...] = ()
    notes: tuple[str, ...] = ()
    goes_beyond: bool = False  # It changes messages, settings or pings too, which are no part of a layout.
    anchors: dict[str, str] = {}  # By row key. An anchor stays with its block from one revision to the next.
    expired: Expired | None = None

    @property
    def has_layout(self) -> bool:
        return self.expired is None or self.expired.keeps_layout

    @property
    def is_pasted(self) -> bool:
        return self.source.startswith(PASTED)

    @property
    def copies_logged_text(self) -> bool:
        """A step takes blocks from another call, so what is new in `after` need not have been typed."""
        return any(step.startswith(COPIED) for step in self.steps)

    @property
    def tokens(self) -> tuple[int, int]:
        """In tools and system, before and after."""
        return self.expired.tokens if self.expired else (self.before.tokens if self.before else 0, self.after.tokens)


class Refusal(Struct, frozen=True):
    problem: Problem
    calls: int


class Figures(Struct, frozen=True):
    """Both sides are simulated from a cold cache."""

    calls: int
    saving: Saving
    read: tuple[float, float]  # The share of input that is read from the cache, before and after.
    refusals: tuple[Refusal, ...]


def figures_of(before: list[Verdict], after: list[Verdict], saving: Saving) -> Figures:
    """A problem that the logged call had too is not the change's doing."""
    first: dict[str, Problem] = {}
    calls: Counter[str] = Counter()
    for old, new in zip(before, after, strict=True):
        known = {problem.code for problem in old.problems}
        brought = {problem.code: problem for problem in reversed(new.problems) if problem.code not in known}
        first = brought | first
        calls.update(brought.keys())
    refusals = sorted((Refusal(first[code], n) for code, n in calls.items()), key=lambda one: one.problem.severity)
    return Figures(len(before), saving, (read_share(before), read_share(after)), tuple(refusals))


def encode(value: Struct) -> bytes:
    return compress(dumps(msgspec.to_builtins(value)))


def decode(data: bytes | memoryview, kind: type[T]) -> T:
    return msgspec.convert(loads(decompress(data)), kind)
