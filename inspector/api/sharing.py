"""A miss as a small log to hand to someone else."""

from functools import partial
from itertools import chain

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from inspector.conversations.pages.tasks import remaining_call
from inspector.conversations.storage.remaining import fullest_call, references_of
from inspector.conversations.storage.store import Store
from inspector.conversations.views.lookup import verdict_or_404, with_current_analysis
from inspector.engine.misses.explanation import explain
from inspector.engine.reports.bug_report import bug_report
from inspector.engine.reports.finding_keys import finding_key
from inspector.engine.reports.reproduction import Reproduction, reproduce
from inspector.engine.tasks.location import changed_text
from inspector.engine.tasks.miss import ShownMiss
from inspector.engine.tasks.quoting import Fact
from inspector.engine.verdict import Verdict
from inspector.formats import native
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project


@needs(Permission.READ)
@require_safe
@with_current_analysis
def share(request: HttpRequest, project: Project, call: int) -> HttpResponse:
    store = Store(project)
    verdict = verdict_or_404(store, call)
    whole = _reproduce(store, verdict)
    hidden = whole.redacted()
    reference = next(references_of(store, verdict), None)
    changed = _changed_text(store, verdict)
    context = {
        "verdict": verdict,
        "explanation": verdict.cause and explain(verdict),
        "whole": whole,
        "hidden": hidden,
        "report": verdict.cause and bug_report(hidden.calls, verdict, reference, changed),
        "report_without_text": changed and bug_report(hidden.calls, verdict, reference),
        "finding": finding_key(verdict),
    }
    return render(request, "api/share.html", context)


@needs(Permission.READ)
@require_safe
@with_current_analysis
def reproduction(request: HttpRequest, project: Project, call: int) -> HttpResponse:
    """The text is hidden unless it is asked for, so that a mistyped address gives nothing away."""
    store = Store(project)
    whole, with_text = _reproduce(store, verdict_or_404(store, call)), request.GET.get("text") == "shown"
    log = b"".join(map(native.write, (whole if with_text else whole.redacted()).calls))
    name = f"call-{call}-{'with-text' if with_text else 'hidden'}.jsonl"
    headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return HttpResponse(log, content_type="application/jsonl", headers=headers)


def _reproduce(store: Store, verdict: Verdict) -> Reproduction:
    line = chain([verdict], references_of(store, verdict))
    return reproduce(verdict.cause, (fullest_call(store, one) for one in line))


def _changed_text(store: Store, verdict: Verdict) -> list[Fact]:
    if (change := verdict.blamed_change) is None:
        return []
    miss = ShownMiss.of(verdict, partial(remaining_call, store))
    return [fact for fact in changed_text(miss, change) if fact.value]
