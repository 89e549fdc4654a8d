"""The kinds of job. Each app registers its own in its `tasks.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from inspector.jobs.models import Job

Queue = Literal["imports", "live"]
JobFunction = Callable[[Job], None]


@dataclass(frozen=True)
class Handler:
    run: JobFunction
    queue: Queue
    repeatable: bool
    on_end: JobFunction | None


HANDLERS: dict[str, Handler] = {}


def handler(
    kind: str, *, queue: Queue, repeatable: bool, on_end: JobFunction | None = None
) -> Callable[[JobFunction], JobFunction]:
    """Register the function that runs jobs of this kind.

    A repeatable job starts again after its worker dies, so it must cope with its own half-finished work.
    `on_end` runs however the job ends, in the transaction that records the end, perhaps in another process.
    """

    def register(run: JobFunction) -> JobFunction:
        HANDLERS[kind] = Handler(run, queue, repeatable, on_end)
        return run

    return register
