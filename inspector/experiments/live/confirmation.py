"""The two moments at which a person lets a run spend money. Each works once."""

from decimal import Decimal

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from inspector.conversations.models import to_nano
from inspector.engine.edits import EditError
from inspector.engine.figures import counted, dollars
from inspector.experiments.live.destinations import Unusable, account_to_send
from inspector.experiments.live.sending import why_outdated
from inspector.experiments.live.spending import UNPRICED_UNDER_CAP, left_this_month
from inspector.experiments.models import Attempt, Run
from inspector.jobs.lifecycle import enqueue
from inspector.jobs.models import Job
from inspector.projects.activity import ActivityKind, name_of, record_activity


def blocker(run: Run) -> str:
    """Why this run cannot be sent, in words fit for the page."""
    project, first = run.experiment.project, run.plan.sends[0]
    try:
        account_to_send(run, project)
    except Unusable as error:
        return str(error)
    if reason := why_outdated(run):
        return reason
    if (left := left_this_month(project)) is None:
        return ""
    if run.plan.most_cost is None or first.most_cost is None:
        return UNPRICED_UNDER_CAP
    return f"Only {dollars(left)} of the project's monthly cap is left." if first.most_cost > left else ""


@transaction.atomic
def confirm(run: Run, user: User | None, cap: Decimal, *, override: bool) -> None:
    """The cap is in dollars, or in tokens where a model has no prices. A second confirmation does nothing."""
    if run.plan.objections and not override:
        raise EditError("Nothing was sent. Mend the calls, or tick “Send it anyway”.")
    priced, first = run.plan.most_cost is not None, run.plan.sends[0]
    if cap < ((first.most_cost or 0) if priced else first.most_tokens):
        most = dollars(first.most_cost) if priced else f"{first.most_tokens:,} tokens"
        raise EditError(f"Under that cap nothing could be sent, since the first call alone may take {most}.")
    caps = {"cap_nano": to_nano(cap)} if priced else {"cap_tokens": int(cap)}
    waiting = Run.objects.filter(pk=run.pk, live=True, elsewhere=False, confirmed_at=None)
    if waiting.update(confirmed_at=timezone.now(), confirmed_by=name_of(user), **caps):
        limit = dollars(cap) if priced else f"{int(cap):,} tokens"
        summary = f"Sent {counted(len(run.plan.sends), 'call')} to {run.destination}, capped at {limit}"
        _start(run, user, summary + (", overriding the checks" if run.plan.objections else ""))


@transaction.atomic
def go_on(run: Run, user: User | None, after_job: int, *, skip: bool) -> None:
    """Take up a run that stopped. `after_job` is the job whose end the person saw."""
    stopped = Run.objects.select_for_update().filter(pk=run.pk, live=True, job=after_job)
    if not stopped.exists() or not can_go_on(Job.objects.get(pk=after_job)):
        return
    if skip and (last := run.attempts.last()) and last.state == Attempt.State.UNSURE:
        run.attempts.filter(pk=last.pk).update(skipped=True)
    _start(run, user, f"Went on with live run {run.pk}")


def can_go_on(job: Job) -> bool:
    return not job.is_active and job.state != Job.State.DONE


def _start(run: Run, user: User | None, summary: str) -> None:
    project = run.experiment.project
    Run.objects.filter(pk=run.pk).update(job=enqueue(project, "send_live"))
    record_activity(project, user, ActivityKind.LIVE_SEND, summary, run.get_absolute_url())
