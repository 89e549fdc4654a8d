"""Whether a task is enough to mend an application.

    python -m benchmarks.tasks prepare DIR  # Leaves each broken application in DIR, with its TASK.md.
    python -m benchmarks.tasks score DIR    # After a reader, who saw nothing else, has changed them.

Both run the applications against the loopback stand-in, so `score` runs the reader's code. The yardstick is the
engine's own fix, sent to the same stand-in: a change must gain half of what that gains.
"""

import argparse
import json
import re
import runpy
import shutil
import sys
from contextlib import chdir
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import NamedTuple

import anthropic

from benchmarks.tasks_traffic import TRIALS, handbook, prose
from inspector.analyze.command import read
from inspector.analyze.fixing import apply_named
from inspector.engine.analysis import Analysis
from inspector.engine.reports.json_report import report
from inspector.engine.reports.selected import Selected
from inspector.engine.tasks.task import task
from prefix_capture import Capture
from tests.support.stand_in import StandIn, reply
from tests.support.stand_in_rules import refusal

APPLICATIONS = Path(__file__).with_name("tasks")
START = datetime(2026, 12, 1, 9, tzinfo=UTC)
MOST_CALLS = 100
MOST_WORDS_REWORDED = 6


class Clock(anthropic.Middleware):
    """The time of the application, of the stand-in's cache and of the log."""

    def __init__(self, cache):
        self._cache, self._now, self.calls = cache, START, []

    def now(self):
        return self._now

    def wait(self, seconds):
        self._cache.advance(seconds)
        self._now += timedelta(seconds=seconds)

    def handle(self, request, call_next):
        self.calls.append(self._now)
        return call_next(request)


class Bill(NamedTuple):
    read: int
    prompt: int
    dollars: float  # For input.

    @staticmethod
    def of(usages, prices):
        read = sum(usage["cache_read_input_tokens"] for usage in usages)
        uncached = sum(usage["input_tokens"] for usage in usages)
        short, long = (
            sum(u["cache_creation"][f"ephemeral_{ttl}_input_tokens"] for u in usages) for ttl in ("5m", "1h")
        )
        cost = read * prices.cache_read + uncached * prices.input
        cost += short * prices.cache_write_5m + long * prices.cache_write_1h
        return Bill(read, read + uncached + short + long, float(cost) / 1e6)


class Score(NamedTuple):
    faults: list[str]
    figures: str = ""


def client_of(stand_in, *middleware):
    assert stand_in.url.startswith("http://127.0.0.1:")
    options = {"max_retries": 0, "http_client": anthropic.DefaultHttpxClient(trust_env=False)}
    return anthropic.Anthropic(api_key="dummy", base_url=stand_in.url, middleware=list(middleware), **options)


def lay_out(name, folder):
    folder.mkdir(parents=True)
    shutil.copy(APPLICATIONS / f"{name}.py", folder / "app.py")
    (folder / "handbook.md").write_text(handbook(TRIALS[name].rules))
    return folder


def run(name, folder):
    """The analysis of the calls that the application in this folder makes."""
    folder = folder.resolve()
    with TemporaryDirectory() as temporary, StandIn() as stand_in, chdir(folder):
        log, clock = Path(temporary, "calls.jsonl"), Clock(stand_in.cache)
        capture = Capture(log, labels={"app": name})
        stand_in.script(*(reply(prose(f"answer {number}", 10)) for number in range(MOST_CALLS)))
        with client_of(stand_in, clock, capture) as client:
            TRIALS[name].use(SimpleNamespace(**runpy.run_path(str(folder / "app.py"))), client, clock)
        capture.flush(60)
        lines = zip(log.read_text().splitlines(), clock.calls, strict=True)
        timed = (json.loads(line) | {"timestamp": at.isoformat(), "duration_ms": 2000} for line, at in lines)
        log.write_text("\n".join(map(json.dumps, timed)))
        return Analysis(read([str(log)]).calls)


def run_unchanged(name):
    with TemporaryDirectory() as temporary:
        return run(name, lay_out(name, Path(temporary, name)))


def bill_of(analysis):
    return Bill.of([call.reply["usage"] for call in analysis.calls], analysis.calls[0].model.prices)


def yardstick(name, broken):
    """The bill for the broken application's calls, as the engine's fix rewrites them."""
    usages = []
    with StandIn() as stand_in, client_of(stand_in) as client:
        clock = Clock(stand_in.cache)
        for call in apply_named([TRIALS[name].fix], broken).simulation.calls:
            clock.wait((call.started - clock.now()).total_seconds())
            options = {"headers": {"anthropic-beta": ",".join(call.betas)} if call.betas else {}}
            usages.append(
                client.post("/v1/messages", cast_to=object, body=call.request.to_json(), options=options)["usage"]
            )
    return Bill.of(usages, broken.calls[0].model.prices)


def words_in(value):
    if isinstance(value, dict):
        return words_in([inner for name, inner in value.items() if name not in ("type", "role", "cache_control")])
    if isinstance(value, list):
        return set().union(*map(words_in, value))
    return set(re.findall(r"\w+(?:[:-]\w+)*", value.lower())) if isinstance(value, str) else set()


def losses(name, broken, changed):
    """What a call told the model before and does not now. A few of the application's own words may be reworded."""
    if len(changed.calls) != len(broken.calls):
        yield f"makes {len(changed.calls)} calls, not {len(broken.calls)}"
        return
    own_words = words_in((APPLICATIONS / f"{name}.py").read_text())
    rows = zip(*(report(one)["calls"] for one in (broken, changed)), broken.calls, changed.calls, strict=True)
    for number, (before, after, old, new) in enumerate(rows, 1):
        for field in ("model", "effort", "tools_offered"):
            if before[field] != after[field]:
                yield f"call {number} has {field} {after[field]}, not {before[field]}"
        lost = words_in(old.request.to_json()) - words_in(new.request.to_json())
        if lost - own_words or len(lost) > MOST_WORDS_REWORDED:
            yield f"call {number} no longer says {', '.join(sorted(lost)[:5])}"


def refusals(analysis):
    """By the stand-in's rules, which its scripted replies skip, and by the engine's, which trust an answered call."""
    yield from filter(None, (refusal(call.request.to_json(), betas=call.betas or ()) for call in analysis.calls))
    for verdict in Analysis(replace(call, response=None, status=None) for call in analysis.calls).verdicts:
        yield from (problem.message for problem in verdict.problems if problem.severity == "error")


def score(name, folder, broken):
    try:
        changed = run(name, folder)
    except Exception as error:  # The reader's code may raise anything.
        return Score([f"fails: {type(error).__name__}: {error}"])
    before, after, best = bill_of(broken), bill_of(changed), yardstick(name, broken)
    faults = [f"is not valid: {reason}" for reason in refusals(changed)][:1]
    if after.read < min(0.95 * best.read, (before.read + best.read) / 2):
        faults.append("does not hit the cache")
    if after.dollars > (before.dollars + best.dollars) / 2:
        faults.append("does not cost enough less")
    faults += list(losses(name, broken, changed))[:1]
    figures = (f"{bill.read / bill.prompt:.0%} read for ${bill.dollars:.3f}" for bill in (before, after, best))
    return Score(faults, "{} before, {} now, {} with the engine's fix".format(*figures))


def prepare_all(directory):
    for name in TRIALS:
        folder = lay_out(name, directory / name)
        analysis = run(name, folder)
        (folder / "TASK.md").write_text(task(Selected(analysis).findings[0], analysis.call))
        print(folder)
    return 0


def score_all(directory):
    passed = 0
    for name, trial in TRIALS.items():
        faults, figures = score(name, directory / name, run_unchanged(name))
        passed += not faults
        print(f"{name} ({trial.fix}): {'FAILED: ' + '; '.join(faults) if faults else 'passed'}\n   {figures}".rstrip())
    print(f"{passed} of {len(TRIALS)} passed.")
    return int(passed < len(TRIALS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["prepare", "score"])
    parser.add_argument("directory", type=Path, metavar="DIR")
    options = parser.parse_args()
    if options.step == "prepare" and any((options.directory / name).exists() for name in TRIALS):
        parser.error(f"{options.directory} already holds applications. Name another folder.")
    sys.exit((prepare_all if options.step == "prepare" else score_all)(options.directory))
