"""The checks by which `analyze` fails a CI job."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation
from itertools import islice
from pathlib import Path

from inspector.analyze.inconclusive import why_inconclusive
from inspector.analyze.spelling import file_and_line
from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Source
from inspector.engine.calls.hashed import without_hashed
from inspector.engine.figures import counted, dollars
from inspector.engine.jsondata import Json
from inspector.engine.layouts.baseline import Baseline, BaselineError, read_baseline
from inspector.engine.layouts.drift import Check, Drift, check
from inspector.engine.reports.json_report import totals
from inspector.engine.reports.selected import Selected
from inspector.formats.masking import as_first_masked
from inspector.formats.reading import Skipped, unread_warning

_MOST_BASELINE_BYTES = 2_000_000
_MOST_DRIFTS = 20


@dataclass
class Gate:
    name: str
    passed: bool
    summary: str
    details: list[str] = field(default_factory=list)
    fields: Json = field(default_factory=dict)  # For the JSON report.

    def to_json(self) -> Json:
        return {"gate": self.name, "passed": self.passed, "summary": self.summary} | self.fields

    def lines(self) -> Iterator[str]:
        yield f"{'Passed' if self.passed else 'FAILED'}: {self.summary}"
        yield from (f"   {detail}" for detail in self.details)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    gates = parser.add_argument_group("gates", "The exit status is 1 if any of these fails.")
    gates.add_argument(
        "--baseline",
        action="append",
        default=[],
        type=_baseline_file,
        metavar="FILE",
        help="fail if the stable prefix or the breakpoints drift from this approved layout; may be repeated",
    )
    gates.add_argument(
        "--max-left-aside",
        type=_percent,
        default=Decimal(50),
        metavar="PERCENT",
        help="fail a baseline if calls that match none hold more than this share of the input tokens; default 50",
    )
    gates.add_argument(
        "--max-avoidable",
        type=_percent,
        metavar="PERCENT",
        help="fail if more than this share of the cost was avoidable, or if the log could not have shown that",
    )


def run_gates(selected: Selected, options: argparse.Namespace) -> list[Gate]:
    gates = _baseline_gates(selected.alone(), options) if options.baseline else []
    if options.max_avoidable is not None:
        gates.append(avoidable_gate(selected, options.max_avoidable))
    if selected.verdicts:
        return gates
    return [replace(gate, passed=False, summary="No call is selected, so nothing could be checked.") for gate in gates]


def _baseline_gates(analysis: Analysis, options: argparse.Namespace) -> list[Gate]:
    checks = [(name, check(analysis, baseline, as_first_masked)) for name, baseline in options.baseline]
    aside = _percent_left_aside(analysis, [result for _, result in checks])
    return [_within_share(baseline_gate(name, result), aside, options.max_left_aside) for name, result in checks]


def failed_if_unread(gate: Gate, unread: Sequence[Skipped]) -> Gate:
    """No check holds for calls that nobody saw."""
    if not unread:
        return gate
    details = [f"In what was read: {gate.summary}", *gate.details]
    return replace(gate, passed=False, summary=unread_warning(len(unread)), details=details)


def beside_report(gate: Gate, *, has_calls: bool) -> Gate:
    """Sums show neither a layout nor what was avoidable."""
    if has_calls:
        return replace(gate, details=[*gate.details, "Not checked: the usage report, which holds no calls."])
    summary = "A usage report holds no calls, so nothing could be checked."
    return replace(gate, passed=False, summary=summary, details=["Give the gate a log of calls."])


def _percent_left_aside(analysis: Analysis, checks: list[Check]) -> Decimal:
    """The input tokens of calls that no baseline matched, among those of all calls that could be checked."""
    checked = frozenset[int]().union(*(result.checked for result in checks))
    aside = frozenset[int]().union(*(result.left_aside for result in checks)) - checked
    openers: dict[int, int] = {}  # A call that continues a thread has the tools and system prompt of its first.
    tokens = {True: 0, False: 0}
    for verdict in analysis.verdicts:
        opener = openers[verdict.call] = verdict.call if verdict.continues is None else openers[verdict.continues]
        if opener in checked or opener in aside:
            tokens[opener in aside] += verdict.billed.prompt or (verdict.predicted.prompt if verdict.predicted else 0)
    return Decimal(100 * tokens[True]) / (sum(tokens.values()) or 1)


def _within_share(gate: Gate, percent: Decimal, limit: Decimal) -> Gate:
    """Calls that lost their tools or system prompt look like other traffic, so much of that is a drift too."""
    fields = gate.fields | {"left_aside_percent": float(percent), "left_aside_limit_percent": float(limit)}
    if percent <= limit or not gate.fields["calls_checked"]:
        return replace(gate, fields=fields)
    excess = (
        f"The calls left aside hold {percent:.1f}% of the input tokens, over the --max-left-aside limit of {limit}%."
    )
    advice = (
        "They may have lost their tools or system prompt. If they are other traffic, "
        "add its baseline or allow a larger share."
    )
    if gate.passed:
        return replace(gate, passed=False, summary=excess, details=[advice, gate.summary, *gate.details], fields=fields)
    return replace(gate, details=[*gate.details, excess, advice], fields=fields)


def baseline_gate(file: str, result: Check) -> Gate:
    drifts = [_drift_json(drift, sources) for drift, sources in result.drifts.items()]
    details = [
        f"{drift}: {counted(len(sources), 'call')}, first at {file_and_line(sources[0])}."
        for drift, sources in islice(result.drifts.items(), _MOST_DRIFTS)
    ]
    if len(drifts) > _MOST_DRIFTS:
        details.append(f"And {len(drifts) - _MOST_DRIFTS:,} more, listed by --json.")
    if result.other and result.matched:
        details.append(f"Left aside: {counted(result.other, 'call')} of other kinds of traffic.")
    fields = {"file": file, "calls_checked": result.matched, "other_calls": result.other, "drifts": drifts}
    fields["notes"] = result.notes
    return Gate("baseline", result.passed, _summary(result, file), details + result.notes, fields)


def _drift_json(drift: Drift, sources: list[Source]) -> Json:
    return {
        "path": drift.path,
        "name": without_hashed(drift.name) or None,
        "code": drift.code,
        "message": str(drift),
        "calls": len(sources),
        "source": sources[0]._asdict(),
    }


def _summary(result: Check, file: str) -> str:
    if not result.matched:
        return f"No call in the log has tools or a system prompt like those of {file}, so nothing could be checked."
    calls = counted(result.matched, "call")
    return f"The layout drifted from {file}, in a check of {calls}." if result.drifts else f"{file} holds for {calls}."


def avoidable_gate(selected: Selected, limit: Decimal) -> Gate:
    verdicts = selected.verdicts
    sums = totals(verdicts)
    cost = sum((verdict.cost or Decimal(0) for verdict in verdicts), Decimal(0))
    avoidable = sum((verdict.net_avoidable or Decimal(0) for verdict in verdicts), Decimal(0))
    unpriced = sums["unpriced_calls"]
    fields: Json = {"limit_percent": float(limit), "avoidable_percent": None}
    if not cost:
        reason = "No call has prices" if unpriced else "No call was billed"
        advice = ["Add the model's prices with INSPECTOR_MODELS_FILE."] if unpriced else []
        return Gate("max_avoidable", False, f"{reason}, so the avoidable share could not be checked.", advice, fields)
    percent = 100 * avoidable / cost
    about = "≈ " if sums["estimated"] else ""
    money = f"{about}{dollars(avoidable)} of {about}{dollars(cost)}"
    passed = percent <= limit
    if passed and (doubt := why_inconclusive(selected, max(Decimal(0), limit * cost / 100 - avoidable))):
        summary = f"{doubt.reason}, so the avoidable share could not be checked."
        return Gate("max_avoidable", False, summary, [doubt.advice], fields)
    side = "within" if passed else "over"
    summary = f"{about}{percent:.1f}% of the cost was avoidable ({money}), {side} the limit of {limit}%."
    details = [f"Not checked: {counted(unpriced, 'call')} without prices."] if unpriced else []
    return Gate("max_avoidable", passed, summary, details, fields | {"avoidable_percent": float(percent)})


def _baseline_file(name: str) -> tuple[str, Baseline]:
    try:
        with Path(name).open("rb") as file:
            data = file.read(_MOST_BASELINE_BYTES + 1)
        if len(data) > _MOST_BASELINE_BYTES:
            raise BaselineError("it is too large to be a baseline.")
        return name, read_baseline(data)
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot read {name}: {error.strerror}.") from None
    except BaselineError as error:
        raise argparse.ArgumentTypeError(f"cannot use {name}: {error}") from None


def _percent(text: str) -> Decimal:
    try:
        if 0 <= (percent := Decimal(text.strip().removesuffix("%"))) <= 100:
            return percent
    except InvalidOperation:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a percentage from 0 to 100, such as 5 or 2.5.")
