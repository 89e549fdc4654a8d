from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inspector.conversations.charts.plots import COLOURS
from inspector.conversations.views.lookup import with_current_analysis, work_in_progress
from inspector.engine.usage_reports.buckets import DIMENSIONS
from inspector.engine.usage_reports.summary import Summary, by
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project
from inspector.usage.charts import usage_chart
from inspector.usage.storage import summary_of

_GROUPS_SHOWN = 100
_DROPS_SHOWN = 10


class UsageFilter(forms.Form):
    """The days narrow the whole page. A key, a workspace or a model narrows the charts and their table."""

    first = forms.DateField(required=False, label="From", widget=forms.DateInput({"type": "date"}))
    last = forms.DateField(required=False, label="To", widget=forms.DateInput({"type": "date"}))
    by = forms.ChoiceField(required=False, choices=[(name, name) for name in DIMENSIONS], widget=forms.HiddenInput)
    key = forms.CharField(required=False, widget=forms.HiddenInput)
    workspace = forms.CharField(required=False, widget=forms.HiddenInput)
    model = forms.CharField(required=False, widget=forms.HiddenInput)


@needs(Permission.READ)
@require_safe
@with_current_analysis
def usage(request: HttpRequest, project: Project) -> HttpResponse:
    form = UsageFilter(request.GET)
    form.is_valid()  # A field that is wrong is shown so, and narrows nothing.
    chosen = form.cleaned_data
    summary = summary_of(project, chosen.get("first"), chosen.get("last"))
    context = {"form": form, "summary": summary, "busy": work_in_progress(project)}
    return render(request, "usage/usage.html", context | (_sections(summary, chosen) if summary else {}))


def _sections(summary: Summary, chosen: dict[str, Any]) -> dict[str, Any]:
    only = {name: chosen[name] for name in DIMENSIONS if chosen.get(name)}
    spends = [one for one in summary.spends if all(getattr(one.row, name) == only[name] for name in only)]
    drops = [one for one in summary.drops if all(getattr(one.row, name) == only[name] for name in only)]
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
