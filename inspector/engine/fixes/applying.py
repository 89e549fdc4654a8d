"""Apply one fix, or all that pay."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from inspector.engine.analysis import Analysis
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
_AUTOMATIC: tuple[Kind, ...] = ("order", "tools", "system", "effort", "breakpoints", "ttl")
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
    fixes: tuple[Fix, ...] = ()
    notes: tuple[str, ...] = ()

    def then(self, kind: Kind, declined: list[str]) -> "_Stage | None":
        """After the cheapest fix of a kind. None if it changes nothing, with the reasons added to `declined`."""
        stages = []
        for fix in _HOURS if kind == "ttl" else (Fix(kind),):
            fixed = apply_fix(fix, self.simulation)
            if fixed.changed:
                simulation = self.simulation.simulate(fixed.calls)
                notes = (*self.notes, *fixed.notes)
                stages.append(_Stage(simulation, bill(simulation.verdicts), (*self.fixes, fix), notes))
            else:
                declined += fixed.notes
        return min(stages, key=lambda stage: stage.bill, default=None)


def fix_all(analysis: Analysis) -> tuple[list[Fix], Fixed]:
    """The fixes that lower the simulated cost, in the order applied. Trimming is never among them."""
    start = simulated(analysis)
    stage = _Stage(start, bill(start.verdicts))
    declined: list[str] = []
    while cheaper := _cheaper(stage, declined):
        stage = cheaper
        declined.clear()
    calls = [
        logged
        if (new.request, new.headers) == (logged.request, logged.headers)
        else replace(new, response=logged.response)
        for logged, new in zip(analysis.calls, stage.simulation.calls, strict=True)
    ]
    notes = [*stage.notes, *declined, *_without_a_fix(stage.simulation)]
    changed = sum(new is not logged for new, logged in zip(calls, analysis.calls, strict=True))
    return list(stage.fixes), Fixed(calls, changed, list(dict.fromkeys(notes)))


def _cheaper(start: _Stage, declined: list[str]) -> _Stage | None:
    """The first fix that pays alone, or else the first run of fixes that pays together.

    A fixed system prompt saves nothing without a breakpoint, nor a breakpoint while a clock precedes it.
    """
    unpaid = []
    for kind in _wanted(start.simulation):
        if stage := start.then(kind, declined):
            if stage.bill < start.bill:
                return stage
            unpaid.append(stage)
            declined.append(f"“{describe(stage.fixes[-1])}” would not lower the cost of these calls.")
    for stage in unpaid:
        for kind in _AUTOMATIC:
            if kind != stage.fixes[-1].kind and kind in _wanted(stage.simulation):
                stage = stage.then(kind, []) or stage
                if stage.bill < start.bill:
                    return stage
    return None


def _wanted(simulation: Analysis) -> list[Kind]:
    """The fixes for the causes of misses, and for the differences that would break those calls next."""
    fixes: set[Fix | None] = set()
    for verdict in simulation.verdicts:
        if verdict.cause:
            fixes.add(offer(verdict).fix)
            fixes.update(fix_for(change.cause, change.path) for change in verdict.changes)
    return [kind for kind in _AUTOMATIC if any(fix and fix.kind == kind for fix in fixes)]


def _without_a_fix(simulation: Analysis) -> Iterator[str]:
    for finding in findings(simulation.verdicts):
        found = offer(finding.first)
        if found.fix is None:
            yield f"{finding.explanation.summary} {found.reason}"
        elif found.fix.kind == "trim":
            yield "Trimming in large steps changes what the model sees, so it is applied only when asked for."
