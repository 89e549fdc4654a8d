"""The JSON report. Scripts are written against it, so fields are only ever added."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal

from inspector.engine.analysis import Analysis
from inspector.engine.applications.names import id_of
from inspector.engine.calls.call import Call, Loss
from inspector.engine.calls.events import kind_of
from inspector.engine.calls.hashed import without_hashed
from inspector.engine.calls.in_force import controls
from inspector.engine.calls.passes import fallback_model
from inspector.engine.calls.usage import Usage
from inspector.engine.figures import counted
from inspector.engine.jsondata import Json
from inspector.engine.regressions.regression import Regression
from inspector.engine.replay_state import whole_call
from inspector.engine.reports.findings import Finding
from inspector.engine.reports.maintainers import maintainers_report
from inspector.engine.reports.missing_calls import about_missing_calls
from inspector.engine.reports.selected import Group, Selected
from inspector.engine.reports.selection import EVERYTHING, Selection
from inspector.engine.verdict import Verdict

FORMAT = 1


def report(
    analysis: Analysis,
    skipped: Iterable[Json] = (),
    unread: Iterable[Json] = (),
    selection: Selection = EVERYTHING,
    by: str = "",
) -> Json:
    selected = Selected(analysis, selection, by)
    names: dict[int, str] = {}
    for verdict in analysis.verdicts:  # All of them, so that a conversation has one name under every selection.
        names.setdefault(verdict.conversation, f"c{len(names) + 1}")
    return {
        "format": FORMAT,
        "unread": list(unread),
        **({"selection": _selection_json(selection, len(analysis.verdicts))} if selection.narrows else {}),
        "totals": totals(selected.verdicts),
        **({"by": by, "groups": list(map(_group_json, selected.groups))} if by else {}),
        "notes": caveats(selected.calls),
        "skipped": list(skipped),
        "regressions": list(map(regression_json, selected.regressions)),
        "calls": [call_json(whole_call(analysis, v), v, names[v.conversation]) for v in selected.verdicts],
        "findings": [finding_json(finding) | _whose(finding, selected) for finding in selected.findings],
    }


def _selection_json(selection: Selection, calls_in_log: int) -> Json:
    return {
        "since": _time(selection.since),
        "until": _time(selection.until),
        "application": selection.application or None,
        "model": selection.model or None,
        "where": selection.values_by_label,
        "calls_in_log": calls_in_log,
    }


def _group_json(group: Group) -> Json:
    named = {"value": group.value or None, "name": group.name}
    return named | totals(group.verdicts) | {"hit_rate": read_share(group.verdicts)}


def _whose(finding: Finding, selected: Selected) -> Json:
    affected = [one.to_json() for one in selected.affected_by(finding)]
    return {"affected": affected, "caller": selected.caller_of(finding) or None}


def totals(verdicts: list[Verdict]) -> Json:
    reported = [verdict.observed for verdict in verdicts if verdict.observed]
    billed = [verdict for verdict in verdicts if verdict.billed.prompt]
    return {
        "calls": len(verdicts),
        "calls_with_usage": len(reported),
        "failed_calls": sum(bool(verdict.error) for verdict in verdicts),
        "uncached": sum(usage.uncached for usage in reported),
        "read": sum(usage.read for usage in reported),
        "written": sum(usage.written for usage in reported),
        "cost_usd": float(sum(verdict.cost or 0 for verdict in verdicts)),
        "avoidable_usd": float(max(0, sum(verdict.net_avoidable or 0 for verdict in verdicts))),
        "estimated": any(verdict.observed is None for verdict in billed),
        "unpriced_calls": sum(verdict.cost is None for verdict in billed),
    }


def failures(verdicts: Iterable[Verdict]) -> str:
    """A sentence on the calls that ended with an error, if any did."""
    errors = Counter(verdict.error for verdict in verdicts if verdict.error)
    kinds = ", ".join(f"{count:,} with {error}" for error, count in errors.most_common(5))
    return f"{counted(errors.total(), 'call')} failed: {kinds}{' and others' * (len(errors) > 5)}." if errors else ""


def caveats(calls: list[Call]) -> list[str]:
    return [*about_missing_calls(calls), *_about_writes(calls)]


def _about_writes(calls: Iterable[Call]) -> list[str]:
    """A sentence for each way in which the count of written tokens is not the API's own."""
    lost = Counter(loss for call in calls if call.usage for loss in call.lost)
    sentences = {
        Loss.EXACT_WRITES: "The cache writes of {} are an estimate, worked out from the cost.",
        Loss.WRITES: "The log lacks the cache writes of {}. They count as uncached input, so costs are too low.",
    }
    return [words.format(counted(lost[loss], "call")) for loss, words in sentences.items() if lost[loss]]


def read_share(verdicts: Iterable[Verdict]) -> float:
    """The share of input tokens that was read from the cache."""
    usages = [verdict.billed for verdict in verdicts]
    return sum(usage.read for usage in usages) / (sum(usage.prompt for usage in usages) or 1)


def call_json(call: Call, verdict: Verdict, conversation: str) -> Json:
    state = controls(call.request, call.model) if call.request and verdict.predicted else None
    return {
        "source": call.source._asdict(),
        "conversation": conversation,
        "application_id": id_of(verdict.application),
        "started": _time(call.started),
        "labels": call.all_labels,
        "caller": call.caller or None,
        "model": fallback_model(call.reply) or call.model_name or None,
        "observed": _usage(verdict.observed) if verdict.observed else None,
        "predicted": _usage(verdict.predicted) | {"read_through": verdict.read_through} if verdict.predicted else None,
        "diverges_at": verdict.diverges_at,
        "later_differences": [change.path for change in verdict.changes[1:]],
        "cause": verdict.cause,
        "notes": list(verdict.notes),
        "events": list(call.events),
        "assumptions": list(verdict.assumptions),
        "diagnostics": call.reply.get("diagnostics"),
        "paid_again": verdict.paid_again,
        "cost_usd": json_dollars(verdict.cost),
        "avoidable_usd": json_dollars(verdict.net_avoidable),
        "effort": state.effort if state else None,
        "tools_offered": list(map(without_hashed, state.tools_offered)) if state else [],
        "lost": sorted(call.lost),
        "status": call.status,
        "api_error": verdict.error or None,
        "errors": _problems(verdict, "error"),
        "warnings": _problems(verdict, "warning"),
    }


def finding_json(finding: Finding) -> Json:
    """For one that is `named`."""
    assert finding.application
    summary, evidence, advice = finding.explanation
    return {
        "cause": finding.first.cause,
        "path": finding.first.place,
        "application": finding.application.name,
        "application_id": finding.application.id,
        "prompt": finding.application.prompt,
        "first_seen": _time(finding.first_seen),
        "last_seen": _time(finding.last_seen),
        "monthly_usd": json_dollars(finding.monthly),
        "calls": finding.calls,
        "conversations": finding.conversations,
        "paid_again": finding.paid_again,
        "avoidable_usd": json_dollars(finding.avoidable),
        "estimated": finding.estimated,
        "volatile": finding.volatile,
        "varies_by": finding.varies_by,
        "basis": finding.dearest.basis,
        "trigger": kind_of(finding.trigger) or None,
        "events": [trigger._asdict() for trigger in finding.triggers],
        "client": finding.dearest.client or None,
        "maintainers_report": maintainers_report(finding) or None,
        "summary": summary,
        "evidence": evidence,
        "advice": advice,
    }


def regression_json(regression: Regression) -> Json:
    return {
        "cause": regression.cause,
        "path": regression.path,
        "application": regression.application_name,
        "application_id": id_of(regression.application),
        "started": _time(regression.started),
        "ended": _time(regression.ended),
        "labels": dict(regression.labels),
        "caller": regression.caller or None,
        "calls": regression.calls,
        "avoidable_usd": json_dollars(regression.avoidable),
        "monthly_usd": json_dollars(regression.monthly),
        "summary": regression.summary,
    }


def _problems(verdict: Verdict, severity: str) -> list[Json]:
    problems = (problem for problem in verdict.problems if problem.severity == severity)
    return [{"code": problem.code, "path": problem.path, "message": problem.message} for problem in problems]


def _usage(usage: Usage) -> Json:
    return {"uncached": usage.uncached, "read": usage.read, "written": usage.written}


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat().replace("+00:00", "Z") if moment else None


def json_dollars(amount: Decimal | None) -> float | None:
    return None if amount is None else float(amount)
