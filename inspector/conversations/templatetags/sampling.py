from dataclasses import replace
from typing import Any

from django import template
from django.db.models import Sum
from django.utils.html import format_html

from inspector.conversations.models import LabelSums, SetLabel
from inspector.conversations.pages.filters import filters_of
from inspector.conversations.storage.selected import summed_rows
from inspector.engine.calls.implied_labels import SAMPLED_LABEL
from inspector.engine.reports.missing_calls import about_sample
from inspector.engine.reports.selection import Selection
from inspector.projects.models import Project

register = template.Library()

_MOST_SHARES = 10


@register.simple_tag(takes_context=True)
def sample_notice(context: Any) -> str:
    """Empty unless some of the selected calls come from a sample."""
    project, selection = context["project"], filters_of(context["request"]).selection
    in_sets, per_call = (
        table.objects.filter(project=project, name=SAMPLED_LABEL).values_list("value", flat=True)
        for table in (SetLabel, LabelSums)
    )
    shares = selection.values_by_label.get(SAMPLED_LABEL) or in_sets.union(per_call)[:_MOST_SHARES]
    others = tuple(label for label in selection.labels if label[0] != SAMPLED_LABEL)
    sampled = {
        share: calls
        for share in shares
        if share and (calls := _calls(project, replace(selection, labels=(*others, (SAMPLED_LABEL, share)))))
    }
    return format_html('<p class="notice">{}</p>', about_sample(sampled, _calls(project, selection))) if sampled else ""


def _calls(project: Project, selection: Selection) -> int:
    return summed_rows(project, selection).aggregate(Sum("calls"))["calls__sum"] or 0
