"""What the views share: fetching what a request names within its project, and answering a form."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django_htmx.http import HttpResponseClientRedirect

from inspector.engine.edits import EditError
from inspector.experiments.drafts import Draft
from inspector.experiments.models import Experiment, Run, Variant
from inspector.projects.access import user_of
from inspector.projects.activity import name_of
from inspector.projects.models import Project
from inspector.projects.views.fields import number_in

CONFLICT = "Someone else changed this since you loaded it, so your change was not saved."


def experiment_in(project: Project, pk: int, **filters: Any) -> Experiment:
    """One that can still be worked on."""
    return get_object_or_404(project.experiments, pk=pk, after_expiry=None, **filters)


def draft_in(project: Project, pk: int) -> Draft:
    experiment = experiment_in(project, pk, kind=Experiment.Kind.DRAFT)
    return Draft(experiment, experiment.variants.get())


def as_seen(draft: Draft, request: HttpRequest) -> Draft:
    """Raises `EditError` if the page that asks to use this draft shows another version of it."""
    if number_in(request.POST, "version", draft.variant.version) != draft.variant.version:
        raise EditError("This draft has changed since you loaded it, so nothing was started. Here is how it stands.")
    return draft


def variant_in(project: Project, pk: int) -> Variant:
    return get_object_or_404(Variant.objects.defer("rewritten"), pk=pk, experiment__project=project)


def run_in(project: Project, pk: int) -> Run:
    runs = Run.objects.defer("calls", "experiment__outcome").select_related("job", "experiment__project")
    return get_object_or_404(runs, pk=pk, experiment__project=project)


def author_of(request: HttpRequest) -> str:
    return name_of(user_of(request))


def cleaned(form: forms.Form) -> dict[str, Any]:
    """Raises `EditError` with the form's first problem."""
    for name, problems in form.errors.items():
        raise EditError(f"{form[name].label}: {problems[0]}")
    return form.cleaned_data


def go_to(request: HttpRequest, url: str, problem: object = "") -> HttpResponse:
    if problem:
        messages.error(request, str(problem).replace("`", ""))
    return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else redirect(url)
