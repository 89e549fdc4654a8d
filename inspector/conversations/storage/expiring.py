"""What stays of calls that retention deletes, and what goes with them from the verdicts of others."""

from collections.abc import Collection
from datetime import UTC, datetime

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from msgspec import structs

from inspector.conversations.models import (
    IN_TIME_INDEX,
    NO_TIME,
    ExpiredHour,
    HourSums,
    StoredCall,
    StoredVerdict,
    Upload,
)
from inspector.conversations.storage import rows, sums
from inspector.conversations.storage.labels import drop_unused_sets
from inspector.conversations.storage.store import IDS_A_QUERY, Store, batches
from inspector.conversations.storage.verdicts import reword_verdict
from inspector.engine.reports.monthly import HOUR, hour_of
from inspector.engine.verdict import Change, How
from inspector.projects.models import Project

EXPIRED = "[expired]"


def keep_hourly_sums(project: Project, call_ids: Collection[int]) -> None:
    """Count these calls a second time, so that their sums stand when their verdicts are taken off."""
    found = rows.select(StoredVerdict, ("call_id", "hour", "application"), "call_id", call_ids)
    timed = {call: (hour, application) for call, hour, application in found if hour > hour_of(NO_TIME)}
    last = StoredCall.objects.aggregate(last=Max("pk"))["last"]
    demos = set(StoredCall.objects.filter(pk__in=timed, upload__origin=Upload.Origin.DEMO).values_list("pk", flat=True))
    real = {place for call, place in timed.items() if call not in demos}
    new = (
        ExpiredHour(project=project, hour=hour, application=key, last_call=last, is_demo=(hour, key) not in real)
        for hour, key in {*timed.values()}
    )
    ExpiredHour.objects.bulk_create(new, ignore_conflicts=True)
    hours = ExpiredHour.objects.filter(project=project, hour__in={hour for hour, _ in timed.values()})
    last_calls = {(hour, key): call for hour, key, call in hours.values_list("hour", "application", "last_call")}
    sums.count_hours([call for call, place in timed.items() if call <= last_calls[place]], sums.ADD)


@transaction.atomic
def drop_demo_sums(project: Project) -> None:
    """Once the demo is gone, nothing would tell its made-up figures from real ones."""
    hours = ExpiredHour.objects.filter(project=project, is_demo=True)
    if not hours.exists() or project.uploads.filter(origin=Upload.Origin.DEMO).exists():
        return
    is_demos = Exists(hours.filter(hour=OuterRef("hour"), application=OuterRef("application")))
    kept = HourSums.objects.filter(is_demos, project=project)
    sets = set(kept.values_list("labels", flat=True))
    kept.delete()
    hours.delete()
    drop_unused_sets(sets)


def expired_until(project: Project) -> datetime | None:
    """The end of the last hour from which retention has deleted calls."""
    hour = ExpiredHour.objects.filter(project=project).order_by("-hour").values_list("hour", flat=True).first()
    return None if hour is None else datetime.fromtimestamp((hour + 1) * HOUR, UTC)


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
