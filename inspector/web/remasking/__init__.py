"""Mask what is already stored. This is the one place that knows which tables hold users' text."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import msgspec
from django.apps import apps
from django.db import connection, models, transaction

from inspector.conversations.ingest.earlier_masking import outdated_timelines
from inspector.conversations.ingest.remasking import count_unmasked_calls, remask_calls
from inspector.conversations.models import Acceptance, SetLabel, Upload
from inspector.conversations.search.forgetting import forget_project
from inspector.engine.calls.masked import PLACEHOLDER, without_digests
from inspector.engine.layouts.respelling import respelled
from inspector.experiments.models import Attempt, Copy, Experiment, Run, Variant
from inspector.experiments.remasking import hashes_after_masking
from inspector.formats.masking import mask
from inspector.jobs import lifecycle
from inspector.jobs.models import Job
from inspector.projects.models import Activity, Project
from inspector.recorder import spool
from inspector.reviews.content import encode
from inspector.reviews.models import LayoutVersion, Revision, Survey, SurveyPeriod, VersionPart
from inspector.reviews.rows import rows_of
from inspector.web.remasking.values import Masker

# Each text or binary column of each of their tables.
_APPS = ("usage", "gateway", "recorder", "experiments", "reviews", "alerts", "jobs")
_MASKED_APART = (Experiment, Copy, Variant, Run, Attempt, Revision, LayoutVersion)
_WITHOUT_TEXT = (SurveyPeriod, VersionPart)
_JOBS_THAT_HOLD_LOGS = ("import", "gateway-check", "record")
_MOST_EXAMPLES, _CONTEXT_BYTES = 20, 40


class Remasking:
    """Counts what holds a secret, and with `apply` rewrites it. It can be run again after a crash."""

    def __init__(self, *, apply: bool) -> None:
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, None] = {}  # Masked text, up to a placeholder.
        self._apply = apply
        self._masker = Masker(self._mask)

    def run(self) -> None:
        self._spool()
        tables: list[Any] = [one for app in _APPS for one in apps.get_app_config(app).get_models()]
        for model in (Upload, Acceptance, SetLabel, Activity, *tables):
            if model not in (*_MASKED_APART, *_WITHOUT_TEXT):
                self.counts[str(model._meta.verbose_name)] += self._rows(model._base_manager.all(), self._masker)
        for pk in Revision.objects.values_list("pk", flat=True):
            self._revision(Revision.objects.get(pk=pk))
        if self._apply:  # Logs that wait are encrypted. They are masked as they are read, and then deleted.
            waiting = Job.objects.filter(state=Job.State.QUEUED, kind__in=_JOBS_THAT_HOLD_LOGS)
            for pk in list(waiting.order_by("pk").values_list("pk", flat=True)):
                lifecycle.run(pk)
        for project in Project.with_deleted.all():
            self._project(project)
        if self._apply:
            for derived in (LayoutVersion, Survey):
                derived.objects.all().delete()
            _overwrite_free_space()

    def _project(self, project: Project) -> None:
        timelines = dict(outdated_timelines(project))
        for pk in project.experiments.values_list("pk", flat=True):
            self._experiment(Experiment.objects.get(pk=pk), timelines)
        self.counts["call"] += count_unmasked_calls(project, self._mask)
        if self._apply:
            remask_calls(project, timelines)
            forget_project(project)

    def _experiment(self, experiment: Experiment, timelines: dict[str, str]) -> None:
        hashes = hashes_after_masking(experiment)
        masker = replace(
            self._masker, renamed=hashes | dict[Any, Any](timelines), emptied=("before", "after") if hashes else ()
        )
        own = [Experiment.objects.filter(pk=experiment.pk), experiment.variants.all()]
        with transaction.atomic():
            if hashes and self._apply:  # They quote the calls, and are worked out again when the page is opened.
                for rows in own:
                    rows.update(outcome=None)
            runs = (experiment.runs.all(), Attempt.objects.filter(run__experiment=experiment))
            found = [self._rows(rows, masker) for rows in (*own, Copy.objects.filter(experiment=experiment), *runs)]
        self.counts["experiment"] += any(found)

    def _revision(self, revision: Revision) -> None:
        old = revision.content
        new = msgspec.structs.replace(
            old, before=old.before and respelled(old.before, self._mask), after=respelled(old.after, self._mask)
        )
        stored = encode(old)
        if (masked := self._masker(encode(new))) == stored:
            return
        self.counts["revision"] += 1
        if self._apply:
            with transaction.atomic():
                Revision.objects.filter(pk=revision.pk).update(stored_content=masked)
                for was, now in zip(rows_of(old), rows_of(new), strict=False):  # Or comments would seem outdated.
                    revision.threads.filter(digest=was.digest).update(digest=now.digest)

    def _rows(self, rows: "models.QuerySet[Any]", masker: Masker) -> int:
        kinds = (models.CharField, models.TextField, models.JSONField, models.BinaryField)
        fields = [field for field in rows.model._meta.concrete_fields if isinstance(field, kinds) and not field.unique]
        found = 0
        for pk in list(rows.values_list("pk", flat=True)) if fields else ():
            row = rows.model._base_manager.filter(pk=pk)
            if changes := dict(_changes(fields, row.values_list(*(field.name for field in fields)).get(), masker)):
                found += 1
                if self._apply:
                    row.update(**changes)
        return found

    def _spool(self) -> None:
        for file in spool.files():
            if (masked := self._masker(data := file.read_bytes())) is not data:
                self.counts["waiting call"] += 1
                if self._apply:
                    file.with_suffix(".part").write_bytes(masked)
                    file.with_suffix(".part").replace(file)

    def _mask(self, data: bytes) -> bytes:
        masked = mask(data)
        for match in PLACEHOLDER.finditer(masked) if masked is not data else ():
            if len(self.examples) < _MOST_EXAMPLES:
                text = without_digests(masked[max(0, match.start() - _CONTEXT_BYTES) : match.end()])
                self.examples[text.rpartition(b"\\n")[2].decode(errors="ignore")] = None
        return masked


def _changes(fields: Iterable[Any], values: Iterable[Any], masker: Masker) -> Iterable[tuple[str, Any]]:
    for field, value in zip(fields, values, strict=True):
        value = bytes(value) if isinstance(value, memoryview) else value
        if value and (masked := masker(value)) != value:
            yield field.name, masked[: field.max_length] if isinstance(masked, str) else masked


def _overwrite_free_space() -> None:
    """Both databases keep what was replaced until their files are written anew."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        else:
            tables = map(connection.ops.quote_name, connection.introspection.django_table_names())
            cursor.execute(f"VACUUM (FULL, ANALYZE) {', '.join(tables)}")
