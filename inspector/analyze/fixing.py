"""The part of `analyze` that applies fixes, compares layouts and writes the fixed log."""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import get_args

import msgspec

from inspector.engine.analysis import Analysis
from inspector.engine.call import Call
from inspector.engine.figures import counted, dollars
from inspector.engine.findings import findings
from inspector.engine.fixes import Fix, Fixed, Saving, apply_fix, code_change, describe, fix_all, saving, simulated
from inspector.engine.fixes.fix import Kind
from inspector.engine.jsondata import Json
from inspector.engine.layout_search import LayoutOption, best_layout
from inspector.engine.report import finding_json
from inspector.formats.fixed_log import fixed_lines

NAMES = ("all", *get_args(Kind))
_MOST_LEFT = 5


@dataclass
class Outcome:
    """What the fixes named on a command line did."""

    simulation: Analysis  # Of the fixed calls.
    saving: Saving
    changed: int = 0
    fixes: list[Fix] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def fix_names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if unknown := [name for name in names if name not in NAMES]:
        raise argparse.ArgumentTypeError(f"there is no fix {unknown[0]!r}. Choose from {', '.join(NAMES)}.")
    return names


def apply_named(names: Iterable[str], analysis: Analysis) -> Outcome:
    """In the order given. `all` stands for those that pay, and any other is applied even if it does not."""
    simulation, applied, notes = simulated(analysis), list[Fix](), list[str]()
    for name in names:
        fixes, fixed = _apply(name, simulation)
        notes += fixed.notes
        if fixed.changed:
            applied += fixes
            simulation = simulation.simulate(fixed.calls)
    pairs = zip(analysis.calls, simulation.calls, strict=True)
    changed = sum((old.request, old.headers) != (new.request, new.headers) for old, new in pairs)
    return Outcome(simulation, saving(analysis, simulation), changed, applied, list(dict.fromkeys(notes)))


def _apply(name: str, simulation: Analysis) -> tuple[list[Fix], Fixed]:
    if name == "all":
        return fix_all(simulation)
    fix = best_layout(simulation) if name == "layout" else msgspec.convert({"kind": name}, Fix)
    if fix is None:
        return [], Fixed(simulation.calls, 0, ["No layout that was tried beats the present one."])
    return [fix], apply_fix(fix, simulation)


def write_fixed(calls: Iterable[Call], path: Path) -> int:
    """Returns how many calls it wrote."""
    written = 0
    with path.open("wb") as file:
        for line in fixed_lines(calls):
            file.write(line)
            written += 1
    return written


def outcome_json(outcome: Outcome) -> Json:
    money = outcome.saving
    return {
        "fixes": [
            msgspec.to_builtins(fix) | {"title": describe(fix), "code_change": code_change(fix)}
            for fix in outcome.fixes
        ],
        "calls_changed": outcome.changed,
        "calls_left_out": money.left_out,
        "input_cost_before_usd": _money(money.before),
        "input_cost_after_usd": _money(money.after),
        "saving_usd": _money(money.saved),
        "cold_write_usd": _money(money.cold_write),
        "monthly_saving_usd": _money(money.monthly),
        "notes": outcome.notes,
        "findings": [finding_json(finding) for finding in findings(outcome.simulation.verdicts)],
    }


def layouts_json(options: list[LayoutOption]) -> list[Json]:
    return [
        {
            "layout": option.key,
            "name": option.name,
            "rule": option.rule,
            "input_cost_usd": _money(option.input_cost),
            "marks": msgspec.to_builtins(option.fix.marks) if option.fix else None,
        }
        for option in options
    ]


def _money(amount: Decimal | None) -> float | None:
    return None if amount is None else float(amount)


def outcome_lines(outcome: Outcome) -> Iterator[str]:
    if outcome.fixes:
        yield f"Fixed {counted(outcome.changed, 'call')}:"
        for rank, fix in enumerate(outcome.fixes, 1):
            yield from (f"{rank}. {describe(fix)}.", f"   {code_change(fix)}")
        yield ""
        yield from _saving_lines(outcome.saving)
    else:
        yield "No fix changed any call."
        if outcome.saving.before is not None:
            yield f"The input cost, simulated from a cold cache, stays {dollars(outcome.saving.before)}."
    if outcome.notes:
        yield from ("", "Notes:", *(f"   {note}" for note in outcome.notes))
    if outcome.fixes and (left := findings(outcome.simulation.verdicts)):
        yield from ("", "Still missing the cache after these fixes:")
        for finding in left[:_MOST_LEFT]:
            yield f"   {finding.explanation.summary} {counted(finding.calls, 'call')}, {dollars(finding.avoidable)}."
        if len(left) > _MOST_LEFT:
            yield f"   and {len(left) - _MOST_LEFT:,} more, listed by --json"


def _saving_lines(money: Saving) -> Iterator[str]:
    if money.saved is None:
        yield "These calls have no prices, so the saving cannot be put in dollars."
        return
    result = f"{'saves' if money.saved >= 0 else 'adds'} {dollars(abs(money.saved))} ({abs(money.share):.0%})"
    yield f"Input cost, simulated from a cold cache: {dollars(money.before)} before, {dollars(money.after)} after."
    yield f"That {result}" + (f", or about {dollars(abs(money.monthly))} a month." if money.monthly else ".")
    if money.cold_write:
        yield f"On release, writing the new prefix costs {dollars(money.cold_write)} once. The cost after includes it."
    if money.left_out:
        yield f"These figures leave out {counted(money.left_out, 'call')} without a body or without prices."


def layout_lines(options: list[LayoutOption], *, fixed: bool) -> Iterator[str]:
    yield f"Input cost by layout{', after the fixes' * fixed}, simulated from a cold cache:"
    for option in options:
        yield from (f"{option.name}: {dollars(option.input_cost)}", f"   {option.rule}")
