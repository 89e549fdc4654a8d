"""What is known of one regression."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal


@dataclass(frozen=True)
class Regression:
    """It holds no text of any prompt, so that it may be sent in an alert."""

    finding: str  # The finding's key.
    application: int
    application_name: str  # `Application.public_name`.
    cause: str
    path: str | None
    started: datetime  # Its first missed call. It may move a little as calls arrive.
    ended: datetime | None
    labels: Mapping[str, str]  # Those that set its calls apart from the healthy ones.
    caller: str  # The line that made most of its calls, if that is known.
    calls: int
    avoidable: Decimal | None
    monthly: Decimal | None  # At the rate while it lasted.
    summary: str
    fault: str = ""  # What its application has had, such as "a clock in its system prompt".
