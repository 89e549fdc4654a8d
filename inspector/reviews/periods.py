"""Cut a project's calls into periods, and read again only those whose calls have changed.

Nothing tells us of a change. The sums by the hour show where to look, and a period's verdicts whether to read it.
Each stamp is taken before what it stands for is read, so a change meanwhile is found the next time, without a lock.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from hashlib import blake2b

import msgspec
from django.db import transaction
from django.db.models import BooleanField, Count, Max, QuerySet, Sum
from django.db.models.expressions import RawSQL

from inspector.conversations.ingest.analysing import current_version
from inspector.conversations.models import IN_TIME_INDEX, NO_TIME, HourSums, SourceRecord, StoredVerdict
from inspector.conversations.storage.expiring import hours_with_calls
from inspector.conversations.storage.store import IDS_A_QUERY, Store, batches, verdicts_in
from inspector.engine.calls.call import Call
from inspector.engine.calls.request import Ttl
from inspector.engine.layouts.period import KindInPeriod, Period, survey_period
from inspector.engine.layouts.prompt import history_of
from inspector.engine.verdict import Verdict
from inspector.projects.models import Project
from inspector.reviews.models import Survey, SurveyPeriod, VersionPart

# A period with more is split, and leaves at least half as many: the fewer calls, the harder to tell what varies.
MOST_CALLS = 2000
MOST_KINDS = 50
_MOST_PARTS = 200  # Of one period, beside each kind's latest.
# Raise this when a change to the survey alters its results.
_VERSION = 4
_TELLING_SUMS = ("calls", "with_bodies", "follows", "misses", "uncached", "read", "written", "output")


def digest_of(*values: object) -> str:
    """Of plain values, as this release and these model facts see them."""
    return blake2b(msgspec.json.encode([_VERSION, current_version(), values]), digest_size=16).hexdigest()


def stamp_of(project: Project) -> str:
    """Changes whenever a survey could find something else. It takes two queries, over no table of calls."""
    sums = HourSums.objects.filter(project=project).aggregate(*[Sum(name) for name in _TELLING_SUMS])
    uploads = project.uploads.aggregate(Count("pk"), Max("pk"), Sum("added"), Sum("merged"), Sum("deleted"))
    return digest_of(sums, uploads)


def kinds_by_period(survey: Survey) -> Iterator[list[KindInPeriod]]:
    stored = survey.periods.exclude(stored_kinds=None).order_by("started", "call")
    for data in stored.values_list("stored_kinds", flat=True).iterator(20):
        yield msgspec.msgpack.decode(data or b"", type=list[KindInPeriod])


def update_periods(survey: Survey, progress: Callable[[int, int], None]) -> None:
    """It saves each period as it goes, and resumes after a crash."""
    _note_new_records(survey)
    hours, reader = _Hours(survey.project), _Reader(survey)
    waiting = list(survey.periods.defer("stored_kinds").order_by("-started", "-call"))
    waiting = waiting or [survey.periods.create(started=NO_TIME, call=0)]
    while waiting:
        period = waiting.pop()
        if period.hours_stamp == hours.stamp(period, waiting[-1] if waiting else None):
            continue
        progress(hours.calls_before(period), hours.calls)
        verdicts = verdicts_in(reader.rows(period, waiting[-1] if waiting else None), MOST_CALLS + 1)
        if len(verdicts) > MOST_CALLS:
            cut, verdicts = verdicts[MOST_CALLS // 2], verdicts[: MOST_CALLS // 2]
            waiting.append(survey.periods.create(started=_start(cut), call=cut.call))
        elif len(verdicts) < MOST_CALLS // 4 and waiting:
            with transaction.atomic():
                waiting.pop().delete()
                period.hours_stamp = ""
                period.save(update_fields=["hours_stamp"])
            waiting.append(period)
            continue
        following = waiting[-1] if waiting else None
        period.hours_stamp = hours.stamp(period, following)
        reader.update(period, following, verdicts)


def _note_new_records(survey: Survey) -> None:
    """A log that is deleted and added again, or merged into known calls, can leave the sums as they were."""
    last = SourceRecord.objects.aggregate(last=Max("pk"))["last"] or 0
    periods = list(survey.periods.order_by("started", "call").values_list("pk", "started"))
    if periods:
        new = SourceRecord.objects.filter(project=survey.project, pk__gt=survey.last_record)
        starts, touched = [_hour(started) for _, started in periods], set[int]()
        for hour in new.values_list("call__verdict__hour", flat=True).distinct():
            if hour is not None:
                touched.update(
                    pk for pk, _ in periods[max(bisect_left(starts, hour) - 1, 0) : bisect_right(starts, hour)]
                )
        for batch in batches(touched, IDS_A_QUERY):
            survey.periods.filter(pk__in=batch).update(hours_stamp="")
    Survey.objects.filter(pk=survey.pk).update(last_record=last)


class _Hours:
    def __init__(self, project: Project) -> None:
        rows = hours_with_calls(project).values_list("hour").order_by("hour")
        self._sums = list(rows.annotate(*[Sum(name) for name in _TELLING_SUMS]))
        self._hours = [row[0] for row in self._sums]
        self.calls = sum(row[1] for row in self._sums)

    def stamp(self, period: SurveyPeriod, following: SurveyPeriod | None) -> str:
        end = bisect_right(self._hours, _hour(following.started)) if following else None
        return digest_of(self._sums[self._index(period) : end], following.call if following else None)

    def calls_before(self, period: SurveyPeriod) -> int:
        return sum(row[1] for row in self._sums[: self._index(period)])

    def _index(self, period: SurveyPeriod) -> int:
        return bisect_left(self._hours, _hour(period.started))


class _Reader:
    def __init__(self, survey: Survey) -> None:
        self.survey, self._store = survey, Store(survey.project)

    def rows(self, period: SurveyPeriod, following: SurveyPeriod | None) -> QuerySet[StoredVerdict]:
        rows = self._store.verdict_rows().filter(IN_TIME_INDEX, _compared(">=", period))
        return rows.filter(_compared("<", following)) if following else rows

    def update(self, period: SurveyPeriod, following: SurveyPeriod | None, verdicts: list[Verdict]) -> None:
        records = SourceRecord.objects.filter(call__in=self.rows(period, following).values("pk"))
        stamp = digest_of(
            [(one.call, one.conversation, one.reference, one.follows, one.started, one.anchors) for one in verdicts],
            records.aggregate(Count("pk"), Max("pk")),
        )
        if stamp == period.calls_stamp:
            period.save(update_fields=["hours_stamp"])
            return
        by_call = {verdict.call: verdict for verdict in verdicts}
        calls: Iterator[tuple[Call, Verdict]] = ((call, by_call[pk]) for pk, call in self._store.calls(by_call))
        found = survey_period(calls, lambda conversations: self._later_ttls(conversations, following))
        kinds = _without_the_rarest(found)
        period.calls_stamp, period.stored_kinds = stamp, msgspec.msgpack.encode(kinds)
        period.calls = sum(kind.calls for kind in found.kinds)
        parts = [self._part(period, found, part.first_call, by_call) for kind in kinds for part in kind.parts]
        with transaction.atomic():
            period.parts.update(period=None)
            VersionPart.objects.bulk_create(parts)
            period.save()

    def _part(self, period: SurveyPeriod, found: Period, first: int, verdicts: dict[int, Verdict]) -> VersionPart:
        call_ids = found.call_ids[first]
        return VersionPart(
            survey=self.survey,
            period=period,
            first_call=first,
            lowest_call=min(call_ids),
            highest_call=max(call_ids),
            started=_start(verdicts[first]),
            ended=_start(verdicts[call_ids[-1]]),
            call_ids=call_ids,
            stored_details=msgspec.msgpack.encode(found.details[first]),
        )

    def _later_ttls(self, conversations: set[int], following: SurveyPeriod | None) -> dict[int, Ttl]:
        ttls = {}
        for batch in batches(conversations if following else (), IDS_A_QUERY):
            # By conversation alone, so that no database prefers the index of all later calls.
            turns = StoredVerdict.objects.filter(conversation__in=batch).values("conversation")
            turns = turns.annotate(last=Max("pk"), turns=Count("pk")).filter(turns__gt=1)
            lasts = dict(turns.values_list("last", "conversation"))
            for pk, call in self._store.calls(lasts):
                if call.request and (history := history_of(call.request)):
                    ttls[lasts[pk]] = history.ttl
        return ttls


def _without_the_rarest(found: Period) -> list[KindInPeriod]:
    kinds = found.kinds[:MOST_KINDS]
    busiest = sorted((part for kind in kinds for part in kind.parts), key=lambda part: -part.calls)[:_MOST_PARTS]
    kept = {*busiest, *(kind.parts[-1] for kind in kinds)}
    return [msgspec.structs.replace(kind, parts=[part for part in kind.parts if part in kept]) for kind in kinds]


def _compared(operator: str, period: SurveyPeriod) -> RawSQL:
    """As a pair, which the index serves even where a million calls have no time."""
    return RawSQL(f"(started, call_id) {operator} (%s, %s)", [period.started, period.call], BooleanField())


def _start(verdict: Verdict) -> float:
    return NO_TIME if verdict.started is None else verdict.started


def _hour(started: float) -> int:
    return int(started // 3600)
