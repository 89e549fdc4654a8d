"""The totals of a project's selected calls, and the regressions that head its overview."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from django.db.models import Q, Sum

from inspector.conversations.charts.time_axis import moment
from inspector.conversations.models import GroupSums, from_nano
from inspector.conversations.pages.findings import ListedFinding
from inspector.conversations.storage.expiring import expired_until
from inspector.conversations.storage.findings import time_span
from inspector.conversations.storage.selected import summed_rows
from inspector.conversations.storage.store import Store
from inspector.engine.regressions.regression import Regression
from inspector.engine.reports.finding_keys import finding_id
from inspector.engine.reports.selection import EVERYTHING, Selection
from inspector.projects.models import Project

_ROUNDING = Decimal("0.05")  # A regression's sentence has whole dollars from $10 on.
_SHOWN = (
    *("calls", "errors", "priced", "unpriced", "estimated", "uncached", "read", "written"),
    *("cost_nano", "avoidable_nano", "hour_offset_nano"),
)


def totals(project: Project, selection: Selection = EVERYTHING) -> dict[str, Any]:
    """From hourly sums, which also hold calls that have expired."""
    found = summed_rows(project, selection).aggregate(*[Sum(name) for name in _SHOWN])
    sums = {name: int(found[f"{name}__sum"] or 0) for name in _SHOWN}
    span = time_span(Store(project), selection)
    return sums | {
        "prompt": sums["uncached"] + sums["read"] + sums["written"],
        "cost": from_nano(sums["cost_nano"]) if sums["priced"] else None,
        "avoidable": from_nano(max(0, sums["avoidable_nano"] - sums["hour_offset_nano"])) if sums["priced"] else None,
        "first": span and moment(span[0]),
        "last": span and moment(span[1]),
    }


def kept(project: Project) -> dict[str, int]:
    """How many calls and conversations can be browsed, and how many of the latter are the demo's."""
    found = GroupSums.objects.filter(project=project, finding="").aggregate(
        demos=Sum("conversations", filter=Q(synthetic=True), default=0),
        conversations=Sum("conversations", default=0),
        calls=Sum("calls", default=0),
    )
    return {name: int(value) for name, value in found.items()}


class Headline(NamedTuple):
    regression: Regression
    finding_id: str
    # What its finding costs or saves a month, if a reader would take that for a contradiction.
    other_monthly: Decimal | None
    is_fixed: bool
    has_expired: bool  # Its first calls have.


def headlines(
    project: Project, selection: Selection, regressions: Sequence[Regression], listed: Iterable[ListedFinding]
) -> list[Headline]:
    """Those that go on come first, the dearest leading, and then the latest to end."""
    findings, until = {one.key: one for one in listed}, expired_until(project) if regressions else None
    is_share = selection.labels or selection.model  # Dates change no monthly figure.

    def order(one: Regression) -> tuple[bool, float]:
        return (True, -one.ended.timestamp()) if one.ended else (False, -float(one.monthly or 0))

    found = []
    for one in sorted(regressions, key=order):
        finding = findings.get(one.finding)
        if not (finding and finding.acceptance):
            other = _other_monthly(one, finding) if finding and not is_share else None
            is_fixed, has_expired = bool(finding and finding.stop), bool(until and one.started < until)
            found.append(Headline(one, finding_id(one.finding), other, is_fixed, has_expired))
    return found


def _other_monthly(regression: Regression, finding: ListedFinding) -> Decimal | None:
    own, other = regression.monthly, finding.stop.monthly_saving if finding.stop else finding.monthly
    return other if own and other and abs(other - own) > _ROUNDING * own else None
