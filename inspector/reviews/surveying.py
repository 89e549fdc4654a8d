"""Keep a project's layouts in step with its calls. Workers do it unasked, and a page that is opened hurries them."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec
from django.core.exceptions import ObjectDoesNotExist
from django.db import transaction
from django.db.models import Exists, OuterRef, Sum

from inspector.conversations.models import GroupSums, SourceRecord, StoredVerdict, Upload
from inspector.conversations.storage.store import IDS_A_QUERY, Store, batches
from inspector.engine.calls.call import Call
from inspector.engine.calls.hashed import has_digests
from inspector.engine.calls.readable import HASHED_TITLE, one_line
from inspector.engine.jsondata import printable
from inspector.engine.layouts.passages import passages_of, shape_of
from inspector.engine.layouts.period import Details, blocks_by_id
from inspector.engine.layouts.prompt import PromptLayout, has_layout, layout_of, text_of
from inspector.engine.layouts.survey import Versions, kinds_in
from inspector.engine.verdict import Verdict
from inspector.jobs.lifecycle import enqueue
from inspector.jobs.models import Job
from inspector.projects.models import Project
from inspector.reviews.content import encode
from inspector.reviews.models import LayoutVersion, Survey
from inspector.reviews.periods import MOST_KINDS, digest_of, kinds_by_period, stamp_of, update_periods
from inspector.reviews.rows import summary_of

KIND = "survey"
MOST_VERSIONS = 50  # Of one kind.
_TRIES = 5
_SECONDS_BETWEEN_TRIES = 0.3


class _CallsChanged(Exception):
    """A call that a layout quotes was deleted or changed since it was read."""


def refresh(project: Project, *, start: bool = True) -> Survey:
    """The project's survey, with a job on its way if the calls have changed since."""
    found = Survey.objects.select_related("job").get_or_create(project=project)[0]
    if start and not (found.job and found.job.is_active) and found.stamp != stamp_of(project):
        with transaction.atomic():
            found.job = project.jobs.filter(kind=KIND, ended_at=None).first() or enqueue(project, KIND)
            found.save(update_fields=["job"])
    return found


def projects_behind() -> list[Project]:
    """Not during an upload's import, which would have to share its worker with work that it soon outdates."""
    stamps = dict(Survey.objects.values_list("pk", "stamp"))
    importing = Job.objects.filter(project=OuterRef("pk"), kind="import", state=Job.State.RUNNING)
    projects = Project.objects.filter(~Exists(importing))
    with_calls = set(projects.filter(Exists(GroupSums.objects.filter(project=OuterRef("pk")))))
    return [one for one in projects if (one.pk in stamps or one in with_calls) and stamps.get(one.pk) != stamp_of(one)]


def run_survey(job: Job) -> None:
    """If the calls keep changing under it, it leaves the stamp as it was, so that another job follows."""
    survey = Survey.objects.get_or_create(project=job.project)[0]
    for _ in range(_TRIES):
        stamp = stamp_of(job.project)
        update_periods(survey, lambda done, total: job.report(done, total, "Finding layouts"))
        try:
            _Layouts(survey, job).save(stamp)
            break
        except _CallsChanged:
            time.sleep(_SECONDS_BETWEEN_TRIES)
    job.project.jobs.filter(kind=KIND, ended_at__isnull=False).delete()


def forget_unlogged_text(instance: Upload, **signal_arguments: object) -> None:
    """A call can outlive the only upload that held its request."""
    versions = LayoutVersion.objects.filter(project=instance.project_id)
    versions.filter(~Exists(SourceRecord.objects.filter(call=OuterRef("pk"), has_request=True))).delete()


class _Layouts:
    """The versions that all periods add up to."""

    def __init__(self, survey: Survey, job: Job) -> None:
        self._survey, self._project, self._store = survey, job.project, Store(job.project)
        self._parts = survey.parts.exclude(period=None)
        self._version_of: dict[int, int] = {}  # By a part's first call.
        self._rows: list[LayoutVersion] = []
        for kind in kinds_in(kinds_by_period(survey))[:MOST_KINDS]:
            job.report(job.done, job.total, "Finding layouts")
            self._rows += self._rows_of(Versions(kind, self._look_up))

    @transaction.atomic
    def save(self, stamp: str) -> None:
        self._hold_first_calls()
        stored = self._project.layout_versions
        savings = {row[0]: row[1:] for row in stored.values_list("calls_stamp", "stored_savings", "job")}
        for row in self._rows:
            row.stored_savings, row.job_id = savings.get(row.calls_stamp, (None, None))
        stored.all().delete()
        LayoutVersion.objects.bulk_create(self._rows, batch_size=50)
        self._survey.parts.filter(period=None).delete()
        moved: dict[int | None, list[int]] = {}
        for pk, first_call, version in self._parts.values_list("pk", "first_call", "version"):
            if version != self._version_of.get(first_call):
                moved.setdefault(self._version_of.get(first_call), []).append(pk)
        for version, parts in moved.items():
            for batch in batches(parts, IDS_A_QUERY):
                self._parts.filter(pk__in=batch).update(version=version)
        left_out = self._survey.periods.aggregate(all=Sum("calls"))["all"] - sum(row.calls for row in self._rows)
        Survey.objects.filter(pk=self._survey.pk).update(stamp=stamp, left_out=left_out)

    def _hold_first_calls(self) -> None:
        """A deletion removes the verdict first. So either it shows here, or it waits and then takes the version too."""
        has_request = Exists(SourceRecord.objects.filter(call=OuterRef("pk"), has_request=True))
        verdicts = StoredVerdict.objects.filter(has_request).select_for_update(skip_locked=True)
        for batch in batches((row.pk for row in self._rows), IDS_A_QUERY):
            if len(verdicts.filter(pk__in=batch).values_list("pk")) < len(batch):
                raise _CallsChanged

    def _look_up(self, call_id: int) -> tuple[Call, Verdict, Details]:
        parts = self._parts.filter(first_call=call_id)
        try:
            call, verdict = self._store.call(call_id), self._store.verdict(call_id)
            details = msgspec.msgpack.decode(parts.values_list("stored_details", flat=True)[0] or b"", type=Details)
            keys = {place: item.block.key for place, item in blocks_by_id(layout_of(call)).items()}
            if has_layout(call) and keys == {place: block.key for place, block in details.blocks.items()}:
                return call, verdict, details
        except ObjectDoesNotExist:
            pass
        self._survey.periods.filter(pk__in=parts.values("period")).update(hours_stamp="", calls_stamp="")
        raise _CallsChanged

    def _rows_of(self, versions: Versions) -> Iterator[LayoutVersion]:
        """The latest version is always kept, and then the busiest."""
        calls = [sum(part.calls for part in parts) for parts in versions.parts]
        busiest = sorted(range(len(calls) - 1), key=lambda number: -calls[number])[: MOST_VERSIONS - 1]
        for number in sorted([*busiest, len(calls) - 1]):
            parts = versions.parts[number]
            layout, first = versions.layout(parts), parts[0].first_call
            before = versions.layout(versions.parts[number - 1]) if number else None
            times = [at for part in parts for at in (part.started, part.ended) if at is not None]
            self._version_of.update((part.first_call, first) for part in parts)
            yield LayoutVersion(
                first_call_id=first,
                project=self._project,
                kind=versions.parts[0][0].first_call,
                number=number + 1,
                title=_title(layout),
                model=one_line(layout.model, 100),
                change=printable(summary_of(before, layout)) if before else "",
                tools=sum(item.section == "tools" for item in layout.items),
                tokens=layout.tokens,
                breakpoints=sum(bool(item.ttl) for item in layout.items) + bool(layout.history),
                volatile=sum(bool(item.variation) for item in layout.items),
                calls=calls[number],
                conversations=versions.conversations(parts),
                started=datetime.fromtimestamp(min(times), UTC) if times else None,
                ended=datetime.fromtimestamp(max(times), UTC) if times else None,
                calls_stamp=digest_of(first, calls[number], sum(part.checksum for part in parts)),
                stored_layout=encode(layout),
            )


def _title(layout: PromptLayout) -> str:
    """How its longest system block begins, without what varies."""
    if any(has_digests(item.name or text_of(item.block)) for item in layout.items):
        return HASHED_TITLE
    system = [item for item in layout.cached if item.section == "system"]
    if not system:
        return one_line(", ".join(item.name for item in layout.items), 120) or "No tools and no system prompt"
    longest = max(system, key=lambda item: len(item.data))
    varying = longest.variation.shapes if longest.variation else ()
    fixed = [passage for passage in passages_of(longest.block)[:20] if shape_of(passage) not in varying]
    return one_line(" ".join(fixed), 120) or longest.label or "An empty system prompt"
