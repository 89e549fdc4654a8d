"""The calls that a report or a page is about."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Selection:
    """A call is selected if it meets every part. The whole log is replayed all the same."""

    since: datetime | None = None  # Included.
    until: datetime | None = None  # Not included.
    application: str = ""  # An `app` label, or an application's id.
    model: str = ""
    labels: tuple[tuple[str, str], ...] = ()  # Names and values. Of several values for one name, any will do.

    @property
    def narrows(self) -> bool:
        return self != EVERYTHING


EVERYTHING = Selection()
