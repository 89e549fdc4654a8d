"""A finding is one fault: one cause and one kind of change, at one place, in one application."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from math import inf

from inspector.engine.analysis import Analysis
from inspector.engine.applications.names import SENT_ONCE, Application, application_of, told_apart
from inspector.engine.calls.call import Call
from inspector.engine.misses.explanation import Explanation, explain, telling_triggers
from inspector.engine.misses.triggers import EventCounts, Trigger, how_often, triggers_of
from inspector.engine.replay_state import whole_call
from inspector.engine.reports.finding_keys import expiry_key, finding_key
from inspector.engine.reports.monthly import LastWeek, hour_of
from inspector.engine.verdict import How, Verdict


def flips_back(verdict: Verdict) -> bool:
    return verdict.change is not None and verdict.change.how is How.RETURNED


@dataclass(frozen=True)
class Finding:
    key: str
    first: Verdict
    last: Verdict
    dearest: Verdict  # It serves as the evidence. Of equals, the first.
    calls: int
    conversations: int
    paid_again: int
    avoidable: Decimal | None  # None if no call of it has prices.
    estimated: bool  # Some of its calls have no usage.
    within_conversations: bool  # Otherwise it strikes only at the start of a conversation.
    flips_back: bool
    triggers: tuple[Trigger, ...] = ()
    monthly: Decimal | None = None  # See `monthly.py`.
    application: Application | None = None  # Filled in by `named`, which needs the calls.
    earlier_start: float | None = None  # If its first misses are deleted: the hour in which they began.

    @property
    def explanation(self) -> Explanation:
        told = explain(self.dearest, varies_by=self.varies_by, flips_back=self.flips_back, trigger=self.trigger)
        telling = telling_triggers(self.dearest, self.triggers)
        return told._replace(evidence=" ".join([told.evidence, *map(how_often, telling)]))

    @property
    def trigger(self) -> str:
        """The event that most of its misses follow, if there is one."""
        return next((one.event for one in self.triggers if 2 * one.misses > self.calls), "")

    @property
    def volatile(self) -> str | None:
        """The kind of value that varies, if that is all that does."""
        change = self.dearest.change
        return change.subject if change and change.how is How.VOLATILE and change.cause == self.first.cause else None

    @property
    def varies_by(self) -> str | None:
        return self.volatile and ("call" if self.within_conversations else "conversation")

    @property
    def started(self) -> float | None:
        return self.first.started if self.earlier_start is None else self.earlier_start

    @property
    def first_seen(self) -> datetime | None:
        return _moment(self.started)

    @property
    def last_seen(self) -> datetime | None:
        return _moment(self.last.started)


def findings(verdicts: Sequence[Verdict], log: Sequence[Verdict] = ()) -> list[Finding]:
    """For verdicts in replay order. If they are a part of a `log`, all of its traffic tells whether a fault is over."""
    misses: defaultdict[str, list[Verdict]] = defaultdict(list)
    events: defaultdict[str | int, Counter[tuple[str, ...]]] = defaultdict(Counter)
    offsets: defaultdict[int, Decimal] = defaultdict(Decimal)
    for verdict in verdicts:
        if verdict.hour_offset:
            offsets[verdict.application] += verdict.hour_offset
        if key := finding_key(verdict):
            misses[key].append(verdict)
        if verdict.events:
            events[key or verdict.application][verdict.events] += 1
    week = _last_week(verdicts, log or verdicts) if misses else None
    return with_triggers(ranked(map(_finding, misses.values()), offsets, week), events)


def with_triggers(found: Iterable[Finding], events: Mapping[str | int, EventCounts]) -> list[Finding]:
    """`events` are by finding's key, and by application for the calls without a cause."""
    return [
        replace(one, triggers=triggers_of(events.get(one.key, {}), events.get(one.first.application, {})))
        for one in found
    ]


def named_findings(analysis: Analysis) -> list[Finding]:
    return named(findings(analysis.verdicts), partial(whole_call, analysis), quotes=analysis.logged.quotes_prompts)


def ranked(
    found: Iterable[Finding],
    hour_offsets: Mapping[int, Decimal],
    week: LastWeek | None,
    began: Mapping[str, float] | None = None,
) -> list[Finding]:
    """The dearest first, once an application's expiries have paid for what a 1h TTL would add to its other writes.

    `began` has the true start of those that are cut off by a choice of dates.
    """

    def priced(finding: Finding) -> Finding:
        application, avoidable = finding.first.application, finding.avoidable
        if avoidable is None:
            return finding
        if finding.key == expiry_key(application):
            avoidable = max(Decimal(0), avoidable - hour_offsets.get(application, 0))
        started = min(finding.started or 0, (began or {}).get(finding.key, inf))
        monthly = week.monthly(finding.key, started) if week else None
        return replace(finding, avoidable=avoidable, monthly=monthly and max(Decimal(0), monthly))

    return sorted(map(priced, found), key=lambda finding: (-(finding.avoidable or 0), -finding.paid_again, finding.key))


def named(found: Sequence[Finding], call_of: Callable[[Verdict], Call], *, quotes: bool = True) -> list[Finding]:
    """Each application is named after its first miss, so that its findings agree. `quotes` allows its words."""
    firsts = {one.first.application: one.first for one in sorted(found, key=lambda one: one.first.order, reverse=True)}
    each = [application_of(first, call_of(first)) for first in firsts.values()]
    one_offs = {one.first.application for one in found if one.first.application != one.last.application}
    each = [Application(one.key, one.label, SENT_ONCE) if one.key in one_offs else one for one in each]
    applications = told_apart([one if quotes else one.without_words() for one in each])
    return [replace(one, application=applications[one.first.application]) for one in found]


def enter(
    week: LastWeek, application: int, key: str, hour: int, calls: int, avoidable: Decimal, offset: Decimal
) -> None:
    """Some calls of one hour that have one finding, or none."""
    week.add_traffic(application, hour, calls)
    enter_cost(week, application, key, hour, calls, avoidable, offset)


def enter_cost(
    week: LastWeek, application: int, key: str, hour: int, calls: int, avoidable: Decimal, offset: Decimal
) -> None:
    if key:
        week.add_cost(application, key, hour, calls, avoidable)
    if offset:
        week.add_cost(application, expiry_key(application), hour, 0, -offset)


def _last_week(verdicts: Sequence[Verdict], log: Sequence[Verdict]) -> LastWeek | None:
    if not (timed := [(verdict.started, verdict) for verdict in log if verdict.started is not None]):
        return None
    week = LastWeek(timed[0][0], timed[-1][0])
    counted = {verdict.call for verdict in verdicts}
    for started, one in timed:
        key, offset = (finding_key(one), one.hour_offset) if one.call in counted else ("", Decimal(0))
        enter(week, one.application, key, hour_of(started), 1, one.avoidable or Decimal(0), offset)
    return week


def _finding(misses: list[Verdict]) -> Finding:
    priced = [miss.avoidable for miss in misses if miss.avoidable is not None]
    return Finding(
        key=finding_key(misses[0]),
        first=misses[0],
        last=misses[-1],
        dearest=max(misses, key=lambda miss: miss.avoidable or 0),
        calls=len(misses),
        conversations=len({miss.conversation for miss in misses}),
        paid_again=sum(miss.paid_again for miss in misses),
        avoidable=sum(priced, Decimal(0)) if priced else None,
        estimated=any(miss.observed is None for miss in misses),
        within_conversations=any(miss.follows for miss in misses),
        flips_back=any(map(flips_back, misses)),
    )


def _moment(started: float | None) -> datetime | None:
    return None if started is None else datetime.fromtimestamp(started, UTC)
