"""The pages about a whole project."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inspector.conversations.pages.filters import filters_of
from inspector.conversations.pages.searching import ConversationFilter
from inspector.conversations.search.snippets import snippets
from inspector.conversations.storage.labels import labels_of_calls
from inspector.conversations.views.lookup import with_current_analysis, work_in_progress
from inspector.engine.catalog import catalog
from inspector.engine.misses.cause import all_causes
from inspector.engine.reports.breakdown import Breakdown
from inspector.engine.reports.finding_keys import cause_and_place
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project

_CONVERSATIONS_A_PAGE = 40
_COLUMNS = {"started": "Started (UTC)", "calls": "Calls", "read": "Read", "cost": "Cost", "avoidable": "Avoidable"}


@needs(Permission.READ)
@require_safe
@with_current_analysis
def conversations(request: HttpRequest, project: Project) -> HttpResponse:
    form = ConversationFilter(request.GET)
    page = Paginator(form.listing(project), _CONVERSATIONS_A_PAGE).get_page(request.GET.get("page"))
    cause, place = cause_and_place(form.cleaned_data.get("finding", ""))
    labels = labels_of_calls([one.first_call_id for one in page])
    search = form.search(project)
    found = snippets(search, [one.pk for one in page]) if search else {}
    context = {
        "form": form,
        "among": form,
        "filters": filters_of(request).parameters,
        "rows": [(one, _telling(labels.get(one.first_call_id, {})), found.get(one.pk)) for one in page],
        "terms": search.terms if search else [],
        "page": page,
        "has_calls": bool(page) or project.conversations.exists(),
        "columns": [
            (name, title, name if form.order == f"-{name}" else f"-{name}") for name, title in _COLUMNS.items()
        ],
        "unindexed": form.unindexed_calls(project),
        "finding_label": f"{all_causes()[cause].label} {place}" if cause in all_causes() else "",
        "busy": work_in_progress(project),
    }
    return render(request, "conversations/list.html", context)


@needs(Permission.READ)
@require_safe
@with_current_analysis
def breakdown(request: HttpRequest, project: Project) -> HttpResponse:
    """Of the selected calls, in the conversations that the list's filters choose."""
    form = ConversationFilter(request.GET)
    context = {
        "breakdown": Breakdown(form.sums_by_model(project)),
        "among": form,
        "unindexed": form.unindexed_calls(project),
        "as_of": catalog().facts.as_of,
    }
    return render(request, "conversations/breakdown.html", context)


def _telling(labels: dict[str, str]) -> list[str]:
    return [labels[name] for name in ("app", "release", "customer") if name in labels]
