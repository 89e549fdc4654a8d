"""A project's first page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inspector.conversations.agents.reading import offer_for
from inspector.conversations.agents.starter import is_starter
from inspector.conversations.pages.overview import cost_chart, totals
from inspector.conversations.storage.findings import stored_findings
from inspector.conversations.storage.store import Store
from inspector.conversations.views.lookup import with_current_analysis, work_in_progress
from inspector.engine import fixing
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project

_FINDINGS_SHOWN = 30


@needs(Permission.READ)
@require_safe
@with_current_analysis
def overview(request: HttpRequest, project: Project) -> HttpResponse:
    store, sums = Store(project), totals(project)
    findings = stored_findings(store)
    context = {
        "totals": sums,
        "about": "≈ " if sums["estimated"] else "",
        "findings": [(finding, fixing.offer(finding.dearest)) for finding in findings[:_FINDINGS_SHOWN]],
        "more_findings": len(findings[_FINDINGS_SHOWN:]),
        "chart": cost_chart(store, sums["first"], sums["last"], sums["calls"]) if sums["first"] else None,
        "busy": work_in_progress(project),
        "agents": offer_for(project, may_read=is_starter(request), only_read=sums["conversations"] > sums["demos"]),
    }
    return render(request, "conversations/overview.html", context)
