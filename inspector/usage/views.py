from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inspector.conversations.charts.plots import COLOURS
from inspector.conversations.pages.filters import SELECTING, carry_only, selection_of
from inspector.conversations.views.lookup import with_current_analysis, work_in_progress
from inspector.engine.catalog import catalog
from inspector.engine.usage_reports.buckets import DIMENSIONS, Row
from inspector.engine.usage_reports.summary import Summary, by
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project
from inspector.usage.charts import usage_chart
from inspector.usage.storage import summary_of

_GROUPS_SHOWN = 100
_DROPS_SHOWN = 10


class UsageFilter(forms.Form):
    """The filter bar's days narrow the whole page. A key, a workspace or a model narrows the charts and their table."""

    by = forms.ChoiceField(required=False, choices=[(name, name) for name in DIMENSIONS])
    key = forms.CharField(required=False)
    workspace = forms.CharField(required=False)
    model = forms.CharField(required=False)


@needs(Permission.READ)
@require_safe
@with_current_analysis
def usage(request: HttpRequest, project: Project) -> HttpResponse:
    vars(request)["GET"] = _with_dates_renamed(request.GET)
    form, selection = UsageFilter(request.GET), selection_of(request)
    form.is_valid()  # A field that is wrong narrows nothing.
    chosen, since, until = form.cleaned_data, selection.since, selection.until
    if chosen.get("by") not in (None, "", "model"):  # Calls have no such grouping to carry to other pages.
        carry_only(request, SELECTING)
    summary = summary_of(project, since and since.date(), until and (until - timedelta(microseconds=1)).date())
    context: dict[str, Any] = {"selection": selection, "summary": summary, "busy": work_in_progress(project)}
    context["has_other_days"] = bool(not summary and (since or until) and project.report_buckets.exists())
    return render(request, "usage/usage.html", context | (_sections(summary, chosen) if summary else {}))


def _with_dates_renamed(query: QueryDict) -> QueryDict:
    """`first` and `last` are the API's names for them."""
    renamed = query.copy()
    for old, new in (("first", "since"), ("last", "until")):
        if old in renamed:
            renamed.setlist(new, renamed.pop(old))
    return renamed


def _is_among(row: Row, only: dict[str, str]) -> bool:
    """Reports spell a model with its date, and calls without."""
    wanted = ((name, getattr(row, name), value) for name, value in only.items())
    return all(own == value or (name == "model" and catalog().find(own).id == value) for name, own, value in wanted)


def _sections(summary: Summary, chosen: dict[str, Any]) -> dict[str, Any]:
    only = {name: chosen[name] for name in DIMENSIONS if chosen.get(name)}
    spends = [one for one in summary.spends if _is_among(one.row, only)]
    drops = [one for one in summary.drops if _is_among(one.row, only)]
    dimension = chosen.get("by") or ("key" if any(one.row.has_key for one in summary.spends) else "model")
    groups = by(dimension, spends)
    return {
        "drops": summary.drops[:_DROPS_SHOWN],
        "more_drops": len(summary.drops[_DROPS_SHOWN:]),
        "dimensions": DIMENSIONS,
        "dimension": dimension,
        "only": only,
        "chart": usage_chart(spends, dimension, list(groups), drops) if spends else None,
        "groups": [(min(rank, COLOURS), *group) for rank, group in enumerate(groups.items())][:_GROUPS_SHOWN],
        "more_groups": max(0, len(groups) - _GROUPS_SHOWN),
    }
