"""Apply one fix, or all that pay."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from inspector.engine.analysis import Analysis
from inspector.engine.call import Call
from inspector.engine.findings import findings
from inspector.engine.fixes.bill import Bill, bill, simulated
from inspector.engine.fixes.breakpoints import apply_layout, place_breakpoints
from inspector.engine.fixes.draft import Draft
from inspector.engine.fixes.effort import set_effort_by_message
from inspector.engine.fixes.fix import Fix, Fixed, Kind
from inspector.engine.fixes.offers import fix_for, offer
from inspector.engine.fixes.order import fix_order
from inspector.engine.fixes.system import keep_system
from inspector.engine.fixes.tools import declare_tools
from inspector.engine.fixes.trim import trim_in_steps
from inspector.engine.fixes.ttl import lengthen_ttl
from inspector.engine.fixes.wording import describe

_REWRITES: dict[Kind, Callable[[Draft], None]] = {
    "system": keep_system,
    "tools": declare_tools,
    "order": fix_order,
    "effort": set_effort_by_message,
    "breakpoints": place_breakpoints,
    "trim": trim_in_steps,
}
# Content in cache order, then layout, then time: each can only pay once those before it are mended.
_AUTOMATIC = (Fix("order"), Fix("tools"), Fix("system"), Fix("effort"), Fix("breakpoints"))
_HOURS = (Fix("ttl", through="system"), Fix("ttl"))


def apply_fix(fix: Fix, analysis: Analysis) -> Fixed:
    draft = Draft(analysis)
    if fix.kind == "layout":
        apply_layout(draft, fix.marks)
    elif fix.kind == "ttl":
        lengthen_ttl(draft, fix.through)
    else:
        _REWRITES[fix.kind](draft)
    return draft.finish(only_markers=fix.kind in ("breakpoints", "ttl", "layout"))


class _Stage(NamedTuple):
    """The log after some fixes."""

    simulation: Analysis
    bill: Bill
    steps: tuple[tuple[Fix, Fixed], ...] = ()

    def then(self, fix: Fix, fixed: Fixed) -> "_Stage":
        simulation = self.simulation.simulate(fixed.calls)
        return _Stage(simulation, bill(simulation.verdicts), (*self.steps, (fix, fixed)))


def fix_all(analysis: Analysis) -> tuple[list[Fix], Fixed]:
    """The fixes that lower the simulated cost, in the order applied. Trimming is never among them."""
    start = simulated(analysis)
    stage = _Stage(start, bill(start.verdicts))
    notes: list[str] = []
    while cheaper := _cheaper(stage, notes := []):
        stage = cheaper
    calls = [
        logged if (new.request, new.headers) == (logged.request, logged.headers) else _as_logged(new, logged)
        for logged, new in zip(analysis.calls, stage.simulation.calls, strict=True)
    ]
    notes = [*(note for _, fixed in stage.steps for note in fixed.notes), *notes, *_without_a_fix(stage.simulation)]
    changed = sum(new is not logged for new, logged in zip(calls, analysis.calls, strict=True))
    return [fix for fix, _ in stage.steps], Fixed(calls, changed, list(dict.fromkeys(notes)))


def _as_logged(new: Call, logged: Call) -> Call:
    return replace(new, response=logged.response)


def _cheaper(start: _Stage, notes: list[str]) -> _Stage | None:
    """The first fix that pays alone, or else the first run of fixes that pays together.

    A fixed system prompt saves nothing without a breakpoint, nor a breakpoint while a clock precedes it.
    """
    unpaid = []
    for fix in _candidates(start.simulation):
        fixed = apply_fix(fix, start.simulation)
        if not fixed.changed:
            notes += fixed.notes
        elif (stage := start.then(fix, fixed)).bill < start.bill:
            return stage
        else:
            unpaid.append(stage)
            notes.append(f"“{describe(fix)}” would not lower the cost of these calls.")
    for stage in unpaid:
        for fix in (*_AUTOMATIC, *_HOURS):
            if fix in _candidates(stage.simulation) and (fixed := apply_fix(fix, stage.simulation)).changed:
                stage = stage.then(fix, fixed)
                if stage.bill < start.bill:
                    return stage
    return None


def _candidates(simulation: Analysis) -> list[Fix]:
    """The fixes for the causes of misses, and for the differences that would break those calls next."""
    wanted: set[Fix | None] = set()
    for verdict in simulation.verdicts:
        if verdict.cause:
            wanted.add(offer(verdict).fix)
            wanted.update(fix_for(change.cause, change.path) for change in verdict.changes)
    hours = _HOURS if wanted.intersection(_HOURS) else ()
    return [*(fix for fix in _AUTOMATIC if fix in wanted), *hours]


def _without_a_fix(simulation: Analysis) -> Iterator[str]:
    for finding in findings(simulation.verdicts):
        found = offer(finding.first)
        if found.fix is None:
            yield f"{finding.explanation.summary} {found.reason}"
        elif found.fix.kind == "trim":
            yield "Trimming in large steps changes what the model sees, so it is applied only when asked for."
