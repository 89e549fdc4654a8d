"""A project's findings, from its sums."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from decimal import Decimal
from math import inf
from typing import Any, NamedTuple

from django.db.models import Count, Max, Min, OuterRef, Q, QuerySet, Subquery, Sum

from inspector.conversations.models import (
    HAS_EVENTS,
    HAS_FINDING,
    IN_TIME_INDEX,
    NO_TIME,
    GroupSums,
    HourSums,
    StoredVerdict,
    from_nano,
)
from inspector.conversations.storage.remaining import fullest_call
from inspector.conversations.storage.selected import conversation_rows, selected_verdicts, summed_rows
from inspector.conversations.storage.store import VERDICT_ORDER, Store
from inspector.conversations.storage.sums import sums_named
from inspector.conversations.storage.verdict_blobs import decode_verdict
from inspector.engine.calls.call import Call
from inspector.engine.reports.finding_keys import is_among
from inspector.engine.reports.findings import Finding, enter_cost, named, ranked, with_triggers
from inspector.engine.reports.monthly import HOUR, LastWeek, hour_of
from inspector.engine.reports.selection import EVERYTHING, Selection
from inspector.engine.reports.stopped import History
from inspector.engine.reports.sums import Sums
from inspector.engine.verdict import Verdict
from inspector.projects.models import Project

HAS_TIME = Q(hour__gt=hour_of(NO_TIME))
_OF_A_FINDING = ("calls", "priced", "estimated", "follows", "flips_back", "paid_again", "avoidable_nano")

Span = tuple[float, float]
_Hour = tuple[int, str, int, int, int, int]  # Application, finding, hour, calls, avoidable money and hour offset.


class SummedFinding(NamedTuple):
    """What is known of a finding even when its calls have expired."""

    application: int
    sums: Sums
    first_hour: int | None
    last_hour: int | None


class SummedFindings(NamedTuple):
    by_key: Mapping[str, SummedFinding]
    hour_offsets: Mapping[int, Decimal]  # By application.


def stored_findings(store: Store, selection: Selection = EVERYTHING) -> list[Finding]:
    """Equal to the engine's `named_findings` over the selected calls. Those without any call left are left out."""
    return with_evidence(store, selection, summed_findings(store.project, selection))


def summed_findings(project: Project, selection: Selection) -> SummedFindings:
    rows = summed_rows(project, selection)
    hours = {"first": Min("hour", filter=HAS_TIME), "last": Max("hour", filter=HAS_TIME)}
    misses = rows.filter(HAS_FINDING).values_list("finding")
    grouped = misses.annotate(Min("application"), **hours).annotate(*[Sum(name) for name in _OF_A_FINDING])
    by_key = {
        key: SummedFinding(application, sums_named(_OF_A_FINDING, sums), first, last)
        for key, application, first, last, *sums in grouped
    }
    offsets = rows.filter(hour_offset_nano__gt=0).values_list("application").annotate(Sum("hour_offset_nano"))
    return SummedFindings(by_key, {key: _dollars(nano) for key, nano in offsets})


def with_evidence(store: Store, selection: Selection, summed: SummedFindings) -> list[Finding]:
    project, verdicts = store.project, selected_verdicts(store.project, selection)
    groups = GroupSums.objects.filter(project=project, conversations__gt=0).exclude(finding="")
    if selection.narrows:
        parts = conversation_rows(project, selection).filter(HAS_FINDING)
        conversations = dict(parts.values_list("finding").annotate(Count("conversation", distinct=True)))
        groups = groups.filter(finding__in=summed_rows(project, selection).filter(HAS_FINDING).values("finding"))
    else:
        conversations = dict(groups.values_list("finding").annotate(Sum("conversations")))
    misses = misses_of(verdicts, OuterRef("finding")).values("data")
    each = GroupSums.objects.filter(pk__in=groups.values("finding").annotate(one=Min("pk")).values("one"))
    leaders = each.values_list(
        "finding",
        Subquery(misses[:1]),
        Subquery(misses.reverse()[:1]),
        Subquery(misses.order_by("finding", "-avoidable_nano", *VERDICT_ORDER)[:1]),
    )
    found = (
        _finding(key, summed.by_key[key], conversations[key], *map(decode_verdict, blobs))
        for key, *blobs in leaders
        # An import may commit between these queries.
        if key in conversations and key in summed.by_key and all(blobs)
    )
    began = {}
    if selection.since:
        ever = misses_of(selected_verdicts(project, _at_any_time(selection)), OuterRef("finding"))
        began = dict(each.values_list("finding", Subquery(ever.values("started")[:1])))
    priced = ranked(found, summed.hour_offsets, _last_week(project, selection), began)
    return _named(store, with_triggers(priced, _events(verdicts)))


def monthly_by_sums(project: Project, selection: Selection, keys: Collection[str]) -> dict[str, Decimal]:
    """For findings whose calls have all expired."""
    if (week := _last_week(project, selection)) is None:
        return {}
    misses = summed_rows(project, _at_any_time(selection)).filter(HAS_FINDING, HAS_TIME)
    firsts = misses.values_list("finding").annotate(Min("hour"))
    found = {key: week.monthly(key, hour * HOUR) for key, hour in firsts if key in keys}
    return {key: max(Decimal(0), amount) for key, amount in found.items() if amount is not None}


def misses_of(verdicts: QuerySet[StoredVerdict], key: str | OuterRef) -> QuerySet[StoredVerdict]:
    """In replay order. Asked for equality, SQLite would seek by the index's condition and sort every finding's."""
    return verdicts.filter(finding__range=(key, key)).filter(HAS_FINDING).order_by("finding", *VERDICT_ORDER)


def keys_among(project: Project, asked: str) -> list[str]:
    """The keys of the findings that a whole key, or its beginning, stands for."""
    keys = GroupSums.objects.filter(project=project).exclude(finding="").values_list("finding", flat=True).distinct()
    return [key for key in keys if is_among(key, asked)]


def time_span(store: Store, selection: Selection = EVERYTHING) -> Span | None:
    """The starts of the first and the last selected call that has one. Of an expired call, only the hour is known."""
    project = store.project
    hours = summed_rows(project, selection).filter(HAS_TIME).values_list("hour", flat=True)
    if selection.narrows:
        first, last = hours.aggregate(Min("hour"), Max("hour")).values()
    else:  # Asked apart, each is one step in an index.
        first, last = (hours.order_by(order).first() for order in ("hour", "-hour"))
    if first is None or last is None:
        return None

    def within(hour: int, order: str, otherwise: float) -> float:
        start = max(hour * HOUR, selection.since.timestamp() if selection.since else -inf)
        end = min((hour + 1) * HOUR, selection.until.timestamp() if selection.until else inf)
        verdicts = selected_verdicts(project, _at_any_time(selection)).filter(started__gte=start, started__lt=end)
        found = verdicts.filter(IN_TIME_INDEX).order_by(order).values_list("started", flat=True).first()
        return otherwise if found is None else found

    return within(first, "started", first * HOUR), within(last, "-started", (last + 1) * HOUR - 1)


def stored_history(project: Project, selection: Selection) -> History | None:
    """Up to the project's last call, whatever dates are selected."""
    if (span := time_span(Store(project))) is None:
        return None
    real = project.conversations.filter(synthetic=False, started__isnull=False).order_by("-started")
    last_real = real.values_list("ended", flat=True).first()
    history = History(*span, last_real.timestamp() if last_real else None)
    struck = HourSums.objects.filter(HAS_FINDING, project=project).values("application")
    everything, selected = _by_hour(project, selection, HAS_TIME & Q(application__in=struck))
    for application, key, hour, calls, _, _ in everything:
        history.add_calls(application, key, hour, calls)
    for application, key, hour, _, avoidable, offset in selected:
        history.add_cost(application, key, hour, int(avoidable), int(offset))
    return history


def _finding(
    key: str, summed: SummedFinding, conversations: int, first: Verdict, last: Verdict, dearest: Verdict
) -> Finding:
    sums, hour = summed.sums, summed.first_hour
    began_earlier = hour is not None and first.started is not None and hour < hour_of(first.started)
    return Finding(
        key=key,
        first=first,
        last=last,
        dearest=dearest,
        calls=sums.calls,
        conversations=conversations,
        paid_again=sums.paid_again,
        avoidable=from_nano(sums.avoidable_nano) if sums.priced else None,
        estimated=bool(sums.estimated),
        within_conversations=bool(sums.follows),
        flips_back=bool(sums.flips_back),
        earlier_start=hour * HOUR if hour is not None and began_earlier else None,
    )


def _last_week(project: Project, selection: Selection) -> LastWeek | None:
    if (span := time_span(Store(project))) is None:
        return None
    week = LastWeek(*span)
    everything, selected = _by_hour(project, selection, Q(hour__gte=week.first_hour))
    for application, _, hour, calls, _, _ in everything:
        week.add_traffic(application, hour, calls)
    for application, key, hour, calls, avoidable, offset in selected:
        enter_cost(week, application, key, hour, calls, _dollars(avoidable), _dollars(offset))
    return week


def _by_hour(project: Project, selection: Selection, among: Q) -> tuple[list[_Hour], list[_Hour]]:
    """Of all calls, which tell whether a fault goes on, and of those selected at any time, whose money counts."""

    def read(asked: Selection) -> list[_Hour]:
        grouped = summed_rows(project, asked).filter(among).values_list("application", "finding", "hour")
        return list(grouped.annotate(Sum("calls"), Sum("avoidable_nano"), Sum("hour_offset_nano")))

    everything, at_any_time = read(EVERYTHING), _at_any_time(selection)
    return everything, read(at_any_time) if at_any_time.narrows else everything


def _at_any_time(selection: Selection) -> Selection:
    return replace(selection, since=None, until=None)


def _events(verdicts: QuerySet[Any]) -> dict[str | int, dict[tuple[str, ...], int]]:
    found: defaultdict[str | int, Counter[tuple[str, ...]]] = defaultdict(Counter)
    rows = verdicts.filter(HAS_EVENTS).values_list("finding", "application", "events")
    for finding, application, events, calls in rows.annotate(count=Count("*")).order_by():
        found[finding or application][tuple(events.split())] += calls
    return dict(found)


def _named(store: Store, found: list[Finding]) -> list[Finding]:
    calls = dict(store.calls({finding.first.call for finding in found}))

    def call_of(verdict: Verdict) -> Call:
        # A deletion may commit meanwhile.
        call = calls.get(verdict.call, Call())
        return fullest_call(store, verdict) if call.request and verdict.continues is not None else call

    return named(found, call_of)


def _dollars(nano: int) -> Decimal:
    return from_nano(nano) or Decimal(0)
