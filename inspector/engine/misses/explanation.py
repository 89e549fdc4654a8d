"""A miss in plain words: what happened, the evidence, and what to do. Backticks set off code."""

from collections.abc import Iterable
from typing import NamedTuple

from inspector.engine.calls.events import Event
from inspector.engine.catalog import catalog
from inspector.engine.causes.history_lost import HistoryLost
from inspector.engine.causes.prefix_lost import PrefixLost
from inspector.engine.causes.unexplained import Unexplained
from inspector.engine.causes.unread_write import UnreadWrite
from inspector.engine.figures import duration
from inspector.engine.finished_agents.advice import advice_for
from inspector.engine.finished_agents.known import agent_of
from inspector.engine.misses.capturing import how_to_capture
from inspector.engine.misses.cause import Cause, Pattern, all_causes
from inspector.engine.misses.quoting import describe
from inspector.engine.misses.triggers import Trigger, named
from inspector.engine.verdict import Verdict


class Explanation(NamedTuple):
    summary: str
    evidence: str
    advice: str


def explain(
    verdict: Verdict,
    *,
    varies_by: str | None = None,
    flips_back: bool = False,
    trigger: str | None = None,
    takes_messages: bool = True,
) -> Explanation:
    """For a verdict that has a cause. The options tell what its whole finding shows, and what its platform takes."""
    assert verdict.cause
    cause = all_causes()[verdict.cause]
    summary, advice, other_advice = cause.word(verdict, Pattern(varies_by, flips_back))
    takes_none = catalog().find(verdict.model).platforms_with.get("system_messages") == ()
    if other_advice and (takes_none or not takes_messages):
        advice = other_advice
    evidence = cause.detail(verdict) or _usual_evidence(cause, verdict)
    trigger = next(iter(verdict.events), "") if trigger is None else trigger
    if agent := agent_of(verdict.client):
        advice = advice_for(agent, verdict, trigger)
    if _needs_bodies(verdict):
        summary = f"{summary.removesuffix('.')}, after {named(trigger)}." if trigger else summary
        evidence, advice = f"Inferred from usage. {evidence}", f"{advice} {how_to_capture(verdict, trigger)}"
    return Explanation(summary, evidence, advice)


def telling_triggers(verdict: Verdict, triggers: Iterable[Trigger]) -> list[Trigger]:
    """Those worth a sentence. Once a cause is known, it says nothing that the user had written."""
    cause = all_causes()[verdict.cause or ""]
    is_open = _needs_bodies(verdict) or verdict.cause == Unexplained.name
    return [] if cause.about_timing else [one for one in triggers if is_open or one.event != Event.USER_TURN]


def _needs_bodies(verdict: Verdict) -> bool:
    """Usage says where the cache broke, and not why."""
    return verdict.predicted is None and verdict.cause in (HistoryLost.name, PrefixLost.name, UnreadWrite.name)


def _usual_evidence(cause: Cause, verdict: Verdict) -> str:
    if change := verdict.blamed_change:
        return describe(change)
    if cause.about_timing and verdict.idle is not None:
        return f"The call began {duration(verdict.idle)} after the entry was last used."
    reusable = f"{verdict.billed.read + verdict.paid_again:,} could have been"
    return f"{verdict.billed.read:,} tokens were read where {reusable}" + (
        f", through `{verdict.place}`." if verdict.place else "."
    )
