"""The kinds of job. Each app registers its own in its `tasks.py`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from inspector.jobs.models import Job
from inspector.projects.models import Project

Queue = Literal["imports", "live", "recorder", "alerts"]
JobFunction = Callable[[Job], None]
Due = Callable[[], Iterable[Project]]


@dataclass(frozen=True)
class Handler:
    run: JobFunction
    queue: Queue
    repeatable: bool
    on_end: JobFunction | None
    due: Due | None = None
    turn: str = ""
    resumes: bool = False
    notifies: bool = False


HANDLERS: dict[str, Handler] = {}
# Where a job of `imports` goes once it is known to be long, so that the threads of `imports` stay free for short ones.
LONG_IMPORTS = "long-imports"


def queue_of(job: Job) -> str:
    return LONG_IMPORTS if job.is_long else HANDLERS[job.kind].queue


def handler(
    kind: str,
    *,
    queue: Queue,
    repeatable: bool,
    on_end: JobFunction | None = None,
    due: Due | None = None,
    turn: str = "",
    resumes: bool = False,
    notifies: bool = False,
) -> Callable[[JobFunction], JobFunction]:
    """Register the function that runs jobs of this kind.

    A repeatable job starts again after its worker dies, so it must cope with its own half-finished work.
    `on_end` runs however the job ends, in the transaction that records the end, perhaps in another process.
    `due` gives the projects that need such a job although nobody asked. Workers call it once a lease: keep it cheap.
    A project's jobs with the same `turn` run one at a time. The others wait in the table, without a thread.
    One that `resumes` where it was stopped, at little cost, also lets other projects' long jobs go first.
    One that `notifies` people is cancelled when a backup is restored, since they have probably been told by then.
    """

    def register(run: JobFunction) -> JobFunction:
        HANDLERS[kind] = Handler(run, queue, repeatable, on_end, due, turn, resumes, notifies)
        return run

    return register
