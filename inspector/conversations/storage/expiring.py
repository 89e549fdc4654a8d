"""What stays of calls that retention deletes, and what goes with them from the verdicts of others."""

from collections.abc import Collection

from django.db.models import Max, Q, QuerySet
from msgspec import structs

from inspector.conversations.models import IN_TIME_INDEX, NO_TIME, ExpiredHour, HourSums, StoredCall, StoredVerdict
from inspector.conversations.storage import rows, sums
from inspector.conversations.storage.store import IDS_A_QUERY, Store, batches
from inspector.conversations.storage.verdicts import reword_verdict
from inspector.engine.reports.monthly import hour_of
from inspector.engine.verdict import Change, How
from inspector.projects.models import Project

EXPIRED = "[expired]"


def keep_hourly_sums(project: Project, call_ids: Collection[int]) -> None:
    """Count these calls a second time, so that their sums stand when their verdicts are taken off."""
    found = rows.select(StoredVerdict, ("call_id", "hour", "application"), "call_id", call_ids)
    timed = {call: (hour, application) for call, hour, application in found if hour > hour_of(NO_TIME)}
    last = StoredCall.objects.aggregate(last=Max("pk"))["last"]
    new = (ExpiredHour(project=project, hour=hour, application=key, last_call=last) for hour, key in {*timed.values()})
    ExpiredHour.objects.bulk_create(new, ignore_conflicts=True)
    hours = ExpiredHour.objects.filter(project=project, hour__in={hour for hour, _ in timed.values()})
    last_calls = {(hour, key): call for hour, key, call in hours.values_list("hour", "application", "last_call")}
    sums.count_hours([call for call, place in timed.items() if call <= last_calls[place]], sums.ADD)


def hours_with_calls(project: Project) -> QuerySet[HourSums]:
    """Without those of which only the sums are left."""
    timed = Store(project).verdict_rows().filter(IN_TIME_INDEX, started__gt=NO_TIME)
    first = timed.order_by("started").values("hour")[:1]
    return HourSums.objects.filter(Q(hour__gte=first) | Q(hour=hour_of(NO_TIME)), project=project)


def forget_quotes(store: Store) -> None:
    """A verdict quotes what its reference had where the two differ. That goes once the reference is gone."""
    for some in batches(list(store.project.calls.filter(settled=True).values_list("pk", flat=True)), IDS_A_QUERY):
        quoting = [one for one in store.verdicts(pk__in=some) if one.changes != tuple(map(_unquoted, one.changes))]
        left = rows.select(StoredCall, ("id",), "id", {one.reference for one in quoting if one.reference})
        for verdict in quoting:
            if (verdict.reference,) not in left:
                reword_verdict(structs.replace(verdict, changes=tuple(map(_unquoted, verdict.changes))))


def _unquoted(change: Change) -> Change:
    subject = change.subject and EXPIRED if change.how is How.REMOVED else change.subject
    return structs.replace(change, before=change.before and EXPIRED, subject=subject)
