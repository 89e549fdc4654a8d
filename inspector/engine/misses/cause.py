"""What a file in `engine/causes` declares.

A difference between two requests is a `ContentCause`. It needs a `ChangeKind` of its name in `engine/verdict.py`, which
`engine/diff/changes.py` gives to that difference.

A cause that shows only in later calls overrides `revise`. It leaves keys in `judged.left`, and finds earlier calls with
`judged.state.seek`. What it must remember goes in a field of `Verdict`. If that holds a call's id, add it to
`renumbered` in `tests/conversations/test_storage.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import cache
from inspect import getmembers
from typing import NamedTuple, TypeVar

from inspector.engine.discovery import classes_in
from inspector.engine.examples import Example
from inspector.engine.misses.evidence import Evidence, Judged, Miss
from inspector.engine.verdict import Revision, Verdict

Method = TypeVar("Method", bound=Callable[..., Miss | None])


class Order(IntEnum):
    """When a check is asked. Add or subtract a little to go after or before the others of a stage."""

    CONTENT = 100  # The request changed.
    BREAKPOINTS = 200  # It did not, but its breakpoints are in the wrong place.
    REPORTED = 300  # The response says what happened.
    ENTRY = 400  # The entry was out of reach, late, early or never made.
    INFERRED = 500  # Nothing shows a cause, but something suggests one.
    LAST = 900


def check(order: int) -> Callable[[Method], Method]:
    """Declare a method that looks at the evidence, and returns a miss if its cause is to blame."""

    def declare(method: Method) -> Method:
        vars(method)["order"] = order
        return method

    return declare


class Wording(NamedTuple):
    """Backticks set off code."""

    summary: str
    advice: str
    without_system_messages: str = ""  # Other advice, for a model that takes none.


class Pattern(NamedTuple):
    """What a whole finding shows and one of its misses does not."""

    varies_by: str | None = None  # `call` or `conversation`, for a volatile value.
    flips_back: bool = False  # A tool that left came back.


class Cause(ABC):
    name: str  # Stored with verdicts and printed in reports, so it never changes.
    label = ""  # For a badge. By default the name, with spaces.
    wording: Wording
    for_example: str  # One everyday case, for the manual.
    why_no_fix = "No rewrite of the requests is known to mend this."  # Shown unless a fix names this cause.
    split_by_place = False  # Misses at different paths are different findings.
    is_fault = True  # Otherwise it is shown without alarm, and counts no money.
    overrules: tuple[str, ...] = ()  # Its revision of a call wins over theirs, even if it comes later.
    about_timing = False  # The evidence is the time since the entry was last used.

    def __init__(self) -> None:
        self.label = self.label or self.name.replace("_", " ")

    @abstractmethod
    def example(self) -> Example:
        """A log whose last call has this cause, and in which no call has another."""

    def word(self, verdict: Verdict, pattern: Pattern) -> Wording:
        """Override this where the words depend on the miss."""
        return self.wording

    def detail(self, verdict: Verdict) -> str:
        """A sentence of evidence, in place of the usual one."""
        return ""

    def revise(self, judged: Judged) -> Iterable[Revision]:
        """For a cause that shows only over several calls: what this call tells about earlier ones, or about itself.

        Healthy calls come here too, so return early. What later calls need to know goes in the verdict.
        """
        return ()


@cache
def all_causes() -> dict[str, Cause]:
    found: list[Cause] = [kind() for kind in classes_in("inspector.engine.causes", Cause)]
    return {cause.name: cause for cause in found}


@cache
def checks() -> list[tuple[str, Callable[[Evidence], Miss | None]]]:
    """Every cause's checks with its name, in the order in which they are asked."""
    found = [
        (method.order, name, method)
        for name, cause in all_causes().items()
        for _, method in getmembers(cause, lambda member: hasattr(member, "order"))
    ]
    return [(name, method) for _, name, method in sorted(found, key=lambda one: one[:2])]


@cache
def causes_with_hindsight() -> list[Cause]:
    """They are asked in the order of their names."""
    return [cause for cause in all_causes().values() if type(cause).revise is not Cause.revise]


def in_manual(miss: Verdict) -> str:
    return f"docs/causes.md#{miss.cause}"


def is_fault(verdict: Verdict) -> bool:
    return verdict.cause is not None and all_causes()[verdict.cause].is_fault
