"""The kinds of traffic in a project, and the page of one version of a layout."""

from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inspector.conversations.pages.filters import selection_of
from inspector.conversations.views.lookup import with_current_analysis
from inspector.engine.layouts.prompt import Item
from inspector.engine.layouts.simulation import HISTORY
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project
from inspector.reviews import pricing, surveying
from inspector.reviews.models import LayoutVersion
from inspector.reviews.version_calls import selected_calls, version_of
from inspector.reviews.views.lookup import is_polling, waiting_for

_LARGE_FIELDS = ("stored_layout", "stored_savings")
_LONGEST_OPEN_RUN = 8


@dataclass
class Kind:
    versions: list[LayoutVersion]

    @property
    def in_use(self) -> LayoutVersion:
        return max(self.versions, key=lambda one: (one.ended.timestamp() if one.ended else 0, one.number))

    @property
    def calls(self) -> int:
        return sum(version.calls for version in self.versions)


@needs(Permission.READ)
@require_safe
@with_current_analysis
def layouts(request: HttpRequest, project: Project) -> HttpResponse:
    survey = surveying.refresh(project, start=not is_polling(request))
    versions = list(project.layout_versions.defer(*_LARGE_FIELDS).order_by("kind", "number"))
    has_layouts = bool(versions)
    if versions and (selection := selection_of(request)).narrows:
        calls = selected_calls(project, selection)
        versions = [version for version in versions if version.pk in calls]
        for version in versions:
            version.calls = calls[version.pk]
    kinds = [Kind(list(its)) for _, its in groupby(versions, lambda version: version.kind)]
    context = {"kinds": sorted(kinds, key=lambda kind: -kind.calls), "survey": survey, "has_layouts": has_layouts}
    return render(request, "reviews/layouts.html", context | waiting_for(survey.job))


@needs(Permission.READ)
@require_safe
@with_current_analysis
def layout(request: HttpRequest, project: Project, call: int) -> HttpResponse:
    if not project.calls.filter(pk=call).exists():
        raise Http404
    survey = surveying.refresh(project, start=not is_polling(request))
    if (version := version_of(project, call)) is None:
        return render(request, "reviews/no_layout.html", waiting_for(survey.job))
    updating = survey.job and survey.job.is_active
    if not (updating or (is_polling(request) and version.job)):
        pricing.ask_for_savings(version)
    saved = version.savings.saved if version.savings else {}
    context = {
        "version": version,
        "layout": version.layout,
        "savings": version.savings,
        "runs": _runs(version.layout.items, saved),
        "largest": max((item.tokens for item in version.layout.items), default=0) or 1,
        "history_saves": saved.get(HISTORY),
        "versions": project.layout_versions.filter(kind=version.kind).defer(*_LARGE_FIELDS).order_by("-number"),
    }
    return render(request, "reviews/layout.html", context | waiting_for(survey.job if updating else version.job))


def _runs(items: tuple[Item, ...], saved: dict[str, Decimal]) -> list[dict[str, Any]]:
    """Long runs of tools that neither change nor carry a breakpoint are folded."""
    runs = []
    for quiet, grouped in groupby(items, lambda item: item.section == "tools" and not (item.ttl or item.changed)):
        rows = [(item, saved.get(item.path)) for item in grouped]
        tokens = sum(item.tokens for item, _ in rows)
        runs.append(
            {"rows": rows, "folded": quiet and len(rows) > _LONGEST_OPEN_RUN, "tokens": tokens, "last": rows[-1][0]}
        )
    return runs
