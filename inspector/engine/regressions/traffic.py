"""What the search for regressions asks of a log. `analyze` answers from memory, and the dashboard from its tables."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from inspector.engine.verdict import Verdict

Label = tuple[str, str]


class Tally(NamedTuple):
    """Calls of one hour that are alike in these four ways. The figures are named as in `Sums`."""

    hour: int
    application: int
    model: str
    finding: str
    billed: int
    follows: int
    priced: int
    read: int
    gaps_15m: int
    gaps_1h: int
    hour_kept_nano: int
    avoidable_nano: int
    hour_offset_nano: int


FIGURES = Tally._fields[4:]


class Missed(NamedTuple):
    started: float
    call: int
    conversation: int
    follows: bool


class Traffic(Protocol):
    """Only calls with a time count. Tallies may outlive their calls, so the methods for calls may give fewer."""

    def tallies(self) -> Iterable[Tally]: ...

    def tallies_with(self, applications: Collection[int], label: Label) -> Iterable[Tally]:
        """An empty value asks for the calls without that label."""

    def app_labels(self) -> Mapping[int, str]:
        """Of the applications that have one."""

    def labels_of(self, findings: Collection[str], hours: range, most: int) -> Iterable[tuple[Mapping[str, str], int]]:
        """Of the first so many misses in these hours: sets of labels, each with a number of calls."""

    def misses(self, findings: Collection[str], hour: int) -> Sequence[Missed]:
        """In the order of their start."""

    def calls(
        self, applications: Collection[int], since: float, until: float, most: int
    ) -> Sequence[tuple[Verdict, Mapping[str, str]]]:
        """The first so many, with their labels. `since` is included."""

    def verdict(self, call: int) -> Verdict | None: ...

    def callers(self, calls: Collection[int]) -> Iterable[str]: ...

    def latest(self) -> float | None:
        """The start of the last call."""
