"""A project's first page, and its summary for print."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inspector.conversations.agents.reading import offer_for
from inspector.conversations.agents.starter import is_starter
from inspector.conversations.pages.filters import filters_of
from inspector.conversations.pages.findings import State, by_state, listed_findings, with_who
from inspector.conversations.pages.over_time import over_time, spend_over_time
from inspector.conversations.pages.overview import headlines, kept, totals
from inspector.conversations.pages.summary import summary_of
from inspector.conversations.storage.regressions import stored_regressions
from inspector.conversations.storage.store import Store
from inspector.conversations.views.lookup import with_current_analysis, work_in_progress
from inspector.engine.reports.selection import Selection
from inspector.engine.reports.stopped import SAVING_RULE
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project

_OPEN_SHOWN, _STOPPED_SHOWN, _REGRESSIONS_SHOWN = 20, 3, 4


@needs(Permission.READ)
@require_safe
@with_current_analysis
def overview(request: HttpRequest, project: Project) -> HttpResponse:
    store, filters = Store(project), filters_of(request)
    selection, context = filters.selection, _figures(project, filters.selection)
    listed = listed_findings(store, selection)
    states = by_state(listed)
    first, stopped = states[State.OPEN][:_OPEN_SHOWN], states[State.STOPPED][:_STOPPED_SHOWN]
    with_who(project, selection, [*first, *stopped])
    regressions = stored_regressions(store, selection) if listed else []
    told = headlines(project, selection, regressions, listed)
    conversations, demos = context["kept"]["conversations"], context["kept"]["demos"]
    context |= {
        "is_empty": not (context["totals"]["calls"] or conversations or selection.narrows),
        "regressions": told[:_REGRESSIONS_SHOWN],
        "more_regressions": len(told[_REGRESSIONS_SHOWN:]),
        "chart": over_time(project, filters, context["totals"], regressions),
        "open": first,
        "stopped": stopped,
        "counts": {"all": len(listed)} | {state.value: len(own) for state, own in states.items()},
        "busy": work_in_progress(project),
        "agents": offer_for(project, may_read=is_starter(request), only_read=conversations > demos),
    }
    return render(request, "conversations/overview.html", context)


@needs(Permission.READ)
@require_safe
@with_current_analysis
def summary(request: HttpRequest, project: Project) -> HttpResponse:
    filters = filters_of(request)
    context = _figures(project, filters.selection)
    context |= {
        "summary": summary_of(Store(project), filters.selection, filters.by),
        "chart": spend_over_time(project, filters.selection, context["totals"]),
        "saving_rule": SAVING_RULE,
    }
    return render(request, "conversations/summary.html", context)


def _figures(project: Project, selection: Selection) -> dict[str, Any]:
    sums = totals(project, selection)
    return {"totals": sums, "about": "≈ " if sums["estimated"] else "", "kept": kept(project)}
