"""Why a log with little avoidable cost may still prove nothing."""

import time
from decimal import Decimal
from typing import NamedTuple

from inspector.engine.cache.lookup import LIFETIME
from inspector.engine.catalog import catalog
from inspector.engine.causes.below_minimum import BelowMinimum
from inspector.engine.layouts.present import readings
from inspector.engine.misses.cause import is_fault
from inspector.engine.reports.selected import Selected
from inspector.engine.verdict import Verdict

_TICKS = 3  # A log must last for so many steps of a clock to show what it costs.
_LONGEST_STEP = 3600
_OFTEN = 0.2  # If this share of the calls missed because of a time, the log does show its cost.
_MORE_CALLS = "Log three turns of one conversation, or several calls with the same prompt, within five minutes."


class Doubt(NamedTuple):
    reason: str  # It quotes no prompt, since a report may be public.
    advice: str


def why_inconclusive(selected: Selected, spare: Decimal) -> Doubt | None:
    """`spare` is how many more dollars could be avoidable within the limit."""
    priced = [verdict for verdict in selected.verdicts if verdict.cost]
    if len(priced) == 1:
        return Doubt(f"There is only one {'billed ' * (len(selected.verdicts) > 1)}call", _MORE_CALLS)
    if any(map(_tried_the_cache, priced)):
        return _unmoved_clock(selected, priced) or _undecided_edit(priced, spare)
    if all(map(_is_too_short, priced)) or any(verdict.cause == BelowMinimum.name for verdict in priced):
        return Doubt(
            "The prompts are too short for the API to cache",
            "Log calls with prompts of their real size. The `prompt_cache` fixture for pytest also judges short ones.",
        )
    return Doubt("No call could have reused another's prompt", _MORE_CALLS)


def _tried_the_cache(verdict: Verdict) -> bool:
    if verdict.predicted and verdict.reference is None and not verdict.predicted.read:
        return is_fault(verdict)  # What it read is from before the log, so there was nothing to compare it with.
    return bool(verdict.billed.read) or is_fault(verdict)


def _is_too_short(verdict: Verdict) -> bool:
    return verdict.billed.prompt < (catalog().find(verdict.model).min_cacheable_tokens or 0)


def _span(verdicts: list[Verdict]) -> float:
    times = [verdict.started for verdict in verdicts if verdict.started]
    return max(times) - min(times) if times else 0


def _undecided_edit(verdicts: list[Verdict], spare: Decimal) -> Doubt | None:
    """A miss that is not blamed since it may be a release, in a log as short as a test's."""
    settled = {one.call for verdict in verdicts for one in verdict.revises if one.withdraws}
    held = [one.held_back for one in verdicts if one.held_back and not one.cause and one.call not in settled]
    if _span(verdicts) > LIFETIME["5m"] or sum(one.avoidable or 0 for one in held) <= spare:
        return None
    return Doubt(
        f"{held[0].place} differs between conversations, and too few were logged to tell whether it always does",
        "Put what differs after the breakpoint of the shared text. If these are two prompts on purpose, "
        "log two conversations with each.",
    )


def _unmoved_clock(selected: Selected, verdicts: list[Verdict]) -> Doubt | None:
    """A time that was read from the cache only because the calls came faster than it changes."""
    span = _span(verdicts)
    changed = sum(1 for verdict in verdicts if (change := verdict.blamed_change) and change.subject == "time")
    if span >= _TICKS * _LONGEST_STEP or changed >= _OFTEN * len(verdicts):
        return None
    seen: set[int] = set()
    for verdict in verdicts:
        if not (verdict.predicted and verdict.slots_read):
            continue
        for slot in selected.analysis.prefix(verdict.call).head.slots[: verdict.slots_read]:
            if slot.block.key in seen:
                continue
            seen.add(slot.block.key)
            for reading in readings(slot, verdict.started or time.time()):
                if reading.kind == "time" and span < _TICKS * reading.step:
                    how = "came too close together" if any(one.started for one in verdicts) else "have no timestamps"
                    return Doubt(
                        f"{slot.path} holds the time of day, and the calls {how} to show it changing",
                        "In real traffic each change breaks the cache. Move the time into a message after the latest "
                        "user turn, or log calls that are further apart.",
                    )
    return None
