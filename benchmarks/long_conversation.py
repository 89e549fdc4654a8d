"""Time `--fix all` and the CSV on one conversation with a clock in `system`, and print the CPU seconds as JSON.

    python benchmarks/long_conversation.py TURNS

speed.py runs it on an empty data folder. Turns are short, since the log grows with the square of their number.
"""

import json
import sys
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from workload import Workload

from inspector.analyze import fixing
from inspector.analyze.command import Results, read
from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Call
from inspector.engine.remember import collecting_rarely
from inspector.engine.reports.selected import Selected
from inspector.web import startup

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def fix_all(calls: list[Call]) -> None:
    """All that `analyze --fix all --json` does once it has read the log."""
    analysis = Analysis(calls)
    outcome = fixing.apply_named(["all"], analysis)
    "".join(Results(Selected(analysis), [], outcome, None, []).json())
    if outcome.changed != len(calls):
        sys.exit("The clock was not fixed, so this is not the work to be measured.")


def csv_seconds(log: Path, turns: int) -> float:
    startup.configure()
    startup.prepare()
    from django.core.management import call_command
    from django.test import Client
    from django.urls import reverse

    from inspector.projects.models import Project

    call_command("ingest", str(log), stdout=sys.stderr)
    project, client = Project.default(), Client(headers={"host": "localhost"})
    url = reverse("calls-csv", args=[project.slug, project.calls.latest("pk").pk])
    runs = [timed(lambda: client.get(url).getvalue()) for _ in range(3)]
    if runs[0][0].count(b"\n") != turns + 1:
        sys.exit("The CSV does not have a row for each turn.")
    return min(seconds for _, seconds in runs)


def main(turns: int) -> None:
    with TemporaryDirectory() as scratch:
        log = Path(scratch, "log.jsonl")
        with log.open("wb") as file:
            file.writelines(islice(Workload("clock", turns=turns, at_once=1, scale=0.05).lines(), turns))
        with collecting_rarely():
            found, reading = timed(lambda: read([str(log)]))
            _, fixes = timed(lambda: fix_all(found.calls))
        print(json.dumps({"bytes": log.stat().st_size, "read": reading, "fix": fixes, "csv": csv_seconds(log, turns)}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
