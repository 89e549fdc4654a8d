"""What a project's retention removes, in every app that holds logged text."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from inspector.conversations.models import SourceRecord, StoredCall
from inspector.conversations.storage.ages import cutoff
from inspector.conversations.storage.deleting import empty_the_log, expire_calls
from inspector.conversations.storage.expiring import drop_demo_sums
from inspector.engine.figures import counted
from inspector.experiments.expiry import expire_experiment, expired_experiments
from inspector.gateway.models import GatewayCheck
from inspector.jobs.locks import project_lock
from inspector.jobs.models import Job
from inspector.projects.activity import ActivityKind, record_activity
from inspector.projects.models import Project
from inspector.reviews.expiry import expire_revision, expired_revisions, keep_comments

_FOR_EVER = 100_000  # Days.


class Expired:
    """What is past a number of days."""

    def __init__(self, project: Project, days: int) -> None:
        self.cutoff = cutoff(days)
        added_lately = SourceRecord.objects.filter(call=OuterRef("pk"), upload__created_at__gte=self.cutoff)
        self.calls = project.calls.filter(Q(started__lt=self.cutoff) | Q(~Exists(added_lately), started=None))
        self.checks = project.gateway_checks.filter(created_at__lt=self.cutoff, job__ended_at__isnull=False)
        self.usage = project.report_buckets.filter(started__lt=self.cutoff)
        self.experiments = expired_experiments(project, self.cutoff).only("project", "name")
        self.revisions = expired_revisions(project, self.cutoff)
        self.reviews = project.reviews.filter(pk__in=self.revisions.values("review")).only("project", "title")

    @classmethod
    def now(cls, project: Project) -> "Expired":
        """The setting may change while a job is at work."""
        project.refresh_from_db(fields=["retention_days"])
        return cls(project, project.retention_days or _FOR_EVER)

    def exists(self) -> bool:
        return any(rows.exists() for rows in (self.calls, self.checks, self.usage, self.experiments, self.revisions))

    def reported_days(self) -> int:
        return len({started.date() for started in self.usage.values_list("started", flat=True)})


def projects_with_expired_text() -> list[Project]:
    return [one for one in Project.objects.all() if one.retention_days and Expired(one, one.retention_days).exists()]


def remove_expired(job: Job) -> None:
    project = job.project
    if not (days := project.retention_days):
        return

    def calls() -> QuerySet[StoredCall]:
        return Expired.now(project).calls

    deleted = {"call": expire_calls(project, calls, keep_comments)}
    with project_lock(project):
        expired = Expired.now(project)
        deleted["gateway check"] = expired.checks.delete()[1].get(GatewayCheck._meta.label, 0)
        deleted["daily usage report"] = expired.reported_days()
        expired.usage.delete()
        # One that follows files stays, or what has just expired would be read again. So does that of a source.
        old = project.uploads.filter(created_at__lt=expired.cutoff, watch_key="", agent="", source=None)
        emptied = old.filter(calls=None, records=None, report_buckets=None)
        emptied.filter(Q(job=None) | Q(job__ended_at__isnull=False)).delete()
        drop_demo_sums(project)
    for noun, number in deleted.items():
        _note(project, number, f"Deleted {counted(number, noun)} older than {counted(days, 'day')}")
    for noun, number in {"experiment": _expire_experiments(job), "revision": _expire_revisions(project)}.items():
        _note(project, number, f"Removed logged text older than {counted(days, 'day')} from {counted(number, noun)}")
    empty_the_log()


def _expire_experiments(job: Job) -> int:
    done = 0
    for pk in list(Expired.now(job.project).experiments.values_list("pk", flat=True)):
        if experiment := Expired.now(job.project).experiments.defer(None).filter(pk=pk).first():
            done += expire_experiment(experiment, lambda stage: job.report(0, 0, stage))
    return done


def _expire_revisions(project: Project) -> int:
    found = list(Expired.now(project).revisions.values_list("pk", flat=True))
    for pk in found:
        expire_revision(pk)
    return len(found)


def _note(project: Project, number: int, summary: str) -> None:
    if number:
        record_activity(project, None, ActivityKind.DELETION, summary)
