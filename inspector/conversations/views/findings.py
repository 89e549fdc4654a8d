"""All findings, and each by itself."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from inspector.conversations.models.acceptances import LONGEST_REASON
from inspector.conversations.pages.filters import filters_of
from inspector.conversations.pages.findings import (
    ListedFinding,
    State,
    by_state,
    finding_key_of,
    listed_findings,
    with_who,
)
from inspector.conversations.storage import acceptances
from inspector.conversations.storage.affected import MOST_MISSES_READ
from inspector.conversations.storage.store import Store
from inspector.conversations.views.lookup import with_current_analysis
from inspector.engine.reports.monthly import PROJECTION_RULE
from inspector.engine.reports.selection import EVERYTHING, Selection
from inspector.engine.reports.stopped import SAVING_RULE
from inspector.formats.masking import mask_label
from inspector.projects.access import Permission, needs, user_of
from inspector.projects.models import Project

_FINDINGS_A_PAGE = 25


class AcceptanceForm(forms.Form):
    reason = forms.CharField(
        label="Why it can stay",
        max_length=LONGEST_REASON,
        widget=forms.TextInput({"placeholder": "The model needs the exact time"}),
        error_messages={"required": "Give a reason, so that others know why it stays."},
    )

    def clean_reason(self) -> str:
        return mask_label(self.cleaned_data["reason"])[:LONGEST_REASON]


@needs(Permission.READ)
@require_safe
@with_current_analysis
def findings(request: HttpRequest, project: Project) -> HttpResponse:
    selection = filters_of(request).selection
    listed = by_state(listed_findings(Store(project), selection))
    state = next((one for one in State if one == request.GET.get("state")), State.OPEN)
    page = Paginator(listed[state], _FINDINGS_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "counts": [(one.value, len(own)) for one, own in listed.items()],
        "state": state,
        "page": page,
        "shown": with_who(project, selection, list(page)),
        "saving_rule": SAVING_RULE,
    }
    return render(request, "conversations/findings.html", context)


@needs(Permission.READ)
@require_safe
@with_current_analysis
def finding(request: HttpRequest, project: Project, finding: str) -> HttpResponse:
    return _page(request, project, _key_or_404(project, finding), AcceptanceForm())


@needs(Permission.EDIT)
@require_POST
def accept(request: HttpRequest, project: Project, finding: str) -> HttpResponse:
    key, form = _key_or_404(project, finding), AcceptanceForm(request.POST)
    if not form.is_valid():
        return _page(request, project, key, form, status=400)
    if acceptances.accept(project, user_of(request), key, _title(project, key), form.cleaned_data["reason"]):
        messages.success(request, "Accepted. It has left “What to fix first”, and raises no alert.")
    else:
        messages.warning(request, "It had been accepted already, so your reason was not saved.")
    return _back(request, project, finding)


@needs(Permission.EDIT)
@require_POST
def reopen(request: HttpRequest, project: Project, finding: str) -> HttpResponse:
    key = _key_or_404(project, finding)
    acceptances.reopen(project, user_of(request), key, _title(project, key))
    return _back(request, project, finding)


def _page(request: HttpRequest, project: Project, key: str, form: AcceptanceForm, status: int = 200) -> HttpResponse:
    selection = filters_of(request).selection
    if is_unselected := (listed := _listed(project, key, selection)) is None:
        selection, listed = EVERYTHING, _whole(project, key)
    assert listed
    with_who(project, selection, [listed])
    context = {
        "listed": listed,
        "is_unselected": is_unselected,
        "form": form,
        "most_misses_read": MOST_MISSES_READ,
        "saving_rule": SAVING_RULE,
        "projection_rule": PROJECTION_RULE,
    }
    return render(request, "conversations/finding.html", context, status=status)


def _key_or_404(project: Project, finding: str) -> str:
    if key := finding_key_of(project, finding):
        return key
    raise Http404


def _listed(project: Project, key: str, selection: Selection) -> ListedFinding | None:
    return next((one for one in listed_findings(Store(project), selection) if one.key == key), None)


def _whole(project: Project, key: str) -> ListedFinding:
    if listed := _listed(project, key, EVERYTHING):
        return listed
    raise Http404  # A deletion has committed meanwhile.


def _title(project: Project, key: str) -> str:
    listed = _whole(project, key)
    return f"“{listed.label}” in {listed.application.public_name}"


def _back(request: HttpRequest, project: Project, finding: str) -> HttpResponse:
    return redirect(reverse("finding", args=[project.slug, finding]) + filters_of(request).query)
