"""A log that takes several commits to store and to analyse, and the check that all of it arrived."""

import io
import json
from functools import cache

from inspector.conversations.storage.findings import stored_findings
from inspector.conversations.storage.store import Store
from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Call
from inspector.engine.replay_state import whole_call
from inspector.engine.reports.json_report import call_json, finding_json, report, totals
from inspector.formats import native
from inspector.formats.reading import LogFile, read_logs
from inspector.projects.models import Project
from tests.engine.bodies import MARK, text
from tests.engine.traffic import history, prose, turn

CALLS = 1200  # Three batches of an import.
_POLICY = prose("policy", 900)


@cache
def log(start=0, stop=CALLS):
    return b"".join(native.write(_call(number)) for number in range(start, stop))


def _call(number):
    """Conversations of three turns. One in ten has a clock in its system prompt, so there are findings to compare."""
    conversation, turns = divmod(number, 3)
    clock = "" if conversation % 10 else f"It is 09:{number // 60:02}:{number % 60:02}. "
    messages = history(turns + 1, f"topic {conversation}")
    return turn(messages, 10 * number, tools=[], system=[text(clock + _POLICY) | MARK])


def assert_intact(command, expected):
    """`export` gives each call of `expected` once, and the stored analysis is what `analyze` says of them."""
    exported = command("export").stdout.encode()
    assert exported.count(b"\n") == expected.count(b"\n")
    assert exported.splitlines() == expected.splitlines()
    stored = command("shell", "--no-imports", "-c", f"import {__name__} as traffic; traffic.print_stored_report()")
    assert not stored.stderr
    assert json.loads(stored.stdout) == _analyzed(expected)


def print_stored_report():
    store, names = Store(Project.default()), {}
    verdicts = store.verdicts()
    calls = [
        call_json(whole_call(store, verdict), verdict, names.setdefault(verdict.conversation, f"c{len(names) + 1}"))
        for verdict in verdicts
    ]
    whole = {"totals": totals(verdicts), "calls": calls, "findings": list(map(finding_json, stored_findings(store)))}
    print(json.dumps(_comparable(whole, list(store.project.conversations.values_list("calls", flat=True)))))


@cache
def _analyzed(data):
    items = read_logs([LogFile("calls.jsonl", lambda: io.BytesIO(data))])
    whole = report(Analysis(item for item in items if isinstance(item, Call)))
    assert whole["findings"]
    names = [call["conversation"] for call in whole["calls"]]
    return _comparable(whole, [names.count(name) for name in set(names)])


def _comparable(whole, conversation_sizes):
    """Without file names, and with money rounded as the database keeps it."""
    calls = [call | {"source": None} for call in whole["calls"]]
    findings = [finding | {"affected": None, "caller": None} for finding in whole["findings"]]
    kept = [whole["totals"], calls, findings, sorted(conversation_sizes)]
    return json.loads(json.dumps(kept), parse_float=lambda number: round(float(number), 6))
