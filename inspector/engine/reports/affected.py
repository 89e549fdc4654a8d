"""Who a finding affects: the labels of its calls."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from heapq import nsmallest
from typing import NamedTuple

from inspector.engine.calls.call import APP_LABEL
from inspector.engine.jsondata import Json

_MOST_VALUES = 3
_MOST_IN_WORDS = 4
_FIRST = ("release", "customer", "user")
_LAST = ("client", "client_version")


class Affected(NamedTuple):
    label: str
    values: int  # How many different ones the calls have.
    top: tuple[tuple[str, int], ...]  # The commonest, each with its number of calls.

    def __str__(self) -> str:
        """Such as `customer cedar (12), birch (9), oak (9) and 40 more`."""
        more = f" and {self.values - len(self.top):,} more" if self.values > len(self.top) else ""
        return f"{self.label} {', '.join(f'{value} ({calls:,})' for value, calls in self.top)}{more}"

    def to_json(self) -> Json:
        top = [{"value": value, "calls": calls} for value, calls in self.top]
        return {"label": self.label, "values": self.values, "top": top}


def affected(label_sets: Iterable[tuple[Mapping[str, str], int]]) -> tuple[Affected, ...]:
    """From sets of labels, each with a number of calls. `app` is left out, since a finding names its application."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for labels, calls in label_sets:
        for name, value in labels.items():
            counts[name][value] += calls
    counts.pop(APP_LABEL, None)
    return tuple(Affected(name, len(counts[name]), _top(counts[name])) for name in sorted(counts, key=label_order))


def in_words(found: Iterable[Affected]) -> str:
    return "; ".join(map(str, list(found)[:_MOST_IN_WORDS]))


def label_order(name: str) -> tuple[int, bool, str]:
    """The most telling labels first."""
    return _FIRST.index(name) if name in _FIRST else len(_FIRST), name in _LAST, name


def _top(counts: Counter[str]) -> tuple[tuple[str, int], ...]:
    return tuple(nsmallest(_MOST_VALUES, counts.items(), key=lambda item: (-item[1], item[0])))
