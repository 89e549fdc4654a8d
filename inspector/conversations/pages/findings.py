"""Findings as pages and the API list them: open, stopped or accepted."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import StrEnum, auto

from inspector.conversations.charts.time_axis import HOUR, moment
from inspector.conversations.models import HAS_FINDING, Acceptance, HourSums
from inspector.conversations.storage.affected import Who, affected_by, callers_of
from inspector.conversations.storage.applications import stored_applications
from inspector.conversations.storage.findings import (
    SummedFinding,
    SummedFindings,
    monthly_by_sums,
    stored_history,
    summed_findings,
    with_evidence,
)
from inspector.conversations.storage.store import Store
from inspector.engine import fixing
from inspector.engine.applications.names import Application
from inspector.engine.fixing.offers import Offer
from inspector.engine.misses.cause import all_causes
from inspector.engine.regressions.history import faults_of
from inspector.engine.regressions.wording import in_words
from inspector.engine.reports.finding_keys import cause_and_place, expiry_key, finding_id
from inspector.engine.reports.findings import Finding
from inspector.engine.reports.selection import Selection
from inspector.engine.reports.stopped import Stop
from inspector.engine.reports.sums import NANO
from inspector.projects.models import Project


class State(StrEnum):
    OPEN = auto()
    STOPPED = auto()
    ACCEPTED = auto()


@dataclass
class ListedFinding:
    key: str
    application: Application
    calls: int
    paid_again: int
    avoidable: Decimal | None
    estimated: bool
    first_seen: datetime | None
    last_seen: datetime | None
    finding: Finding | None = None  # None once its calls have expired.
    recent_monthly: Decimal | None = None
    stop: Stop | None = None
    acceptance: Acceptance | None = None
    # Filled in by `with_who`, for those that are shown.
    who: Who = field(default_factory=Who)
    callers: Sequence[str] = ()

    @property
    def id(self) -> str:
        return finding_id(self.key)

    @property
    def label(self) -> str:
        """Such as `system changed at system[0]`. It holds no text of any prompt."""
        cause, place = cause_and_place(self.key)
        label = all_causes()[cause].label if cause in all_causes() else cause.replace("_", " ")
        return f"{label} at {place}" if place else label

    @property
    def in_words(self) -> str:
        """Such as `a clock in its system prompt`. It holds no text of any prompt either."""
        faults = faults_of(self.key)
        return in_words(faults[-1]) if faults else ""

    @property
    def name_in_alerts(self) -> str:
        """That of its application, where pages call it by its prompt's first words."""
        application = self.application
        return "" if application.label or application.prompt == application.public_name else application.public_name

    @property
    def state(self) -> State:
        if self.acceptance and not (self.stop and self.stop.is_fixed):
            return State.ACCEPTED
        return State.STOPPED if self.stop else State.OPEN

    @property
    def monthly(self) -> Decimal | None:
        return None if self.stop else self.recent_monthly

    @property
    def offer(self) -> Offer | None:
        return fixing.offer(self.finding.dearest) if self.finding else None


def listed_findings(store: Store, selection: Selection) -> list[ListedFinding]:
    """The dearest first. Whether one has stopped is told as of today, whatever stretch of time is selected."""
    project = store.project
    summed = summed_findings(project, selection)
    if not summed.by_key:
        return []
    listed = {one.key: _of_finding(one) for one in with_evidence(store, selection, summed)}
    if expired := {key: one for key, one in summed.by_key.items() if key not in listed}:
        names = stored_applications(store, {one.application for one in expired.values()})
        names |= {one.application.key: one.application for one in listed.values()}
        monthly = monthly_by_sums(project, selection, expired)
        for key, one in expired.items():
            if one.application in names:  # A deletion may commit meanwhile.
                listed[key] = _of_sums(key, one, names[one.application], summed)
                listed[key].recent_monthly = monthly.get(key)
    history = stored_history(project, selection)
    acceptances = {one.finding: one for one in project.acceptances.all()}
    for key, finding in listed.items():
        finding.stop, finding.acceptance = history.stop(key) if history else None, acceptances.get(key)
    return sorted(listed.values(), key=lambda one: (-(one.avoidable or 0), -one.paid_again, one.key))


def by_state(listed: Sequence[ListedFinding]) -> dict[State, list[ListedFinding]]:
    """Of those that have stopped, the greatest saving comes first."""
    found = {state: [one for one in listed if one.state is state] for state in State}
    found[State.STOPPED].sort(key=lambda one: -one.stop.saved if one.stop else 0)
    return found


def with_who(project: Project, selection: Selection, shown: Sequence[ListedFinding]) -> Sequence[ListedFinding]:
    who = affected_by(project, selection, {one.key: one.calls for one in shown})
    callers = callers_of([one.finding for one in shown if one.finding])
    for one in shown:
        one.who, one.callers = who[one.key], callers.get(one.key, ())
    return shown


def finding_key_of(project: Project, asked: str) -> str | None:
    keys = HourSums.objects.filter(HAS_FINDING, project=project).values_list("finding", flat=True).distinct()
    return next((key for key in keys if finding_id(key) == asked), None)


def _of_finding(one: Finding) -> ListedFinding:
    assert one.application
    figures = one.calls, one.paid_again, one.avoidable, one.estimated, one.first_seen, one.last_seen
    return ListedFinding(one.key, one.application, *figures, finding=one, recent_monthly=one.monthly)


def _of_sums(key: str, one: SummedFinding, application: Application, summed: SummedFindings) -> ListedFinding:
    sums = one.sums
    offset = summed.hour_offsets.get(one.application, 0) if key == expiry_key(one.application) else 0
    avoidable = max(Decimal(0), Decimal(sums.avoidable_nano) / NANO - offset) if sums.priced else None
    first, last = (None if hour is None else moment(hour * HOUR) for hour in (one.first_hour, one.last_hour))
    return ListedFinding(key, application, sums.calls, sums.paid_again, avoidable, bool(sums.estimated), first, last)
