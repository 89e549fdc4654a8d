"""The forms that open, revise, edit and delete a review. One that is refused comes back with what was typed."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from inspector.experiments.models import Variant
from inspector.experiments.steps import without_logged_words
from inspector.experiments.variants import steps_of
from inspector.experiments.views.lookup import variant_in
from inspector.jobs.models import Job
from inspector.projects.access import Permission, may, needs, user_of
from inspector.projects.activity import ActivityKind, record_activity
from inspector.projects.models import Project
from inspector.projects.views.fields import number_in, posted, whole_number
from inspector.reviews import reviewing, surveying
from inspector.reviews.errors import ConflictError, ReviewError
from inspector.reviews.forms import AboutForm, EditForm, ProposalForm
from inspector.reviews.from_experiment import from_variant
from inspector.reviews.proposals import Proposal, compared_version
from inspector.reviews.views.lookup import is_polling, review_in, revision_in

form_page = require_http_methods(["GET", "HEAD", "POST"])
_MOST_OPEN_REVIEWS = 20
_SIDES = ("before", "after")


@needs(Permission.EDIT)
@form_page
def new(request: HttpRequest, project: Project) -> HttpResponse:
    before, after = (project.layout_versions.filter(pk=number_in(request.GET, name)).first() for name in _SIDES)
    start = before.layout if before and not after else None
    about = _about(request, project)
    source = ProposalForm(project, posted(request), start, before=before, after=after)
    context: dict[str, Any] = {"about": about, "source": source, "job": _survey_job(request, project)}
    if about.is_valid() and source.is_valid():
        try:
            return redirect(reviewing.open_review(project, user_of(request), source.proposal(), **about.cleaned_data))
        except ReviewError as error:
            context["problem"] = error
    return _form(request, "reviews/new.html", context)


@needs(Permission.EDIT)
@form_page
def from_experiment(request: HttpRequest, project: Project, variant: int) -> HttpResponse:
    """Opens a review, or adds a revision to the one that the button names."""
    found = variant_in(project, variant)
    steps = [step.label.replace("`", "") for step in steps_of(found)]
    review, _, seen = request.POST.get("revise", "").partition(":")
    about = _about(request, project, bound=not review, title=without_logged_words(steps[0])[:200] if steps else "")
    reviews = project.reviews.filter(closed=False).order_by("-updated_at")[:_MOST_OPEN_REVIEWS]
    context: dict[str, Any] = {"about": about, "variant": found, "steps": steps, "reviews": reviews}
    try:
        if review:
            target = review_in(project, whole_number(review))
            reviewing.revise(target, user_of(request), _as_seen(request, found), whole_number(seen))
            return redirect(target)
        if about.is_valid():
            proposal = _as_seen(request, found)
            return redirect(reviewing.open_review(project, user_of(request), proposal, **about.cleaned_data))
    except ReviewError as error:
        context["problem"] = error
    return _form(request, "reviews/new.html", context)


def _as_seen(request: HttpRequest, variant: Variant) -> Proposal:
    if number_in(request.POST, "seen") != variant.version:
        raise ConflictError("The variant was changed meanwhile. Check its steps, and send this again.")
    return from_variant(variant)


@needs(Permission.EDIT)
@form_page
def revise(request: HttpRequest, project: Project, review: int) -> HttpResponse:
    latest = revision_in(project, review, None)
    found = latest.review
    job, before = _survey_job(request, project), compared_version(latest)
    source = ProposalForm(
        project, posted(request), latest.content.after if latest.content.has_layout else None, before=before
    )
    context: dict[str, Any] = {"review": found, "source": source, "job": job}
    context["goes_beyond"] = latest.content.goes_beyond and latest.content.source_url
    if latest.content.before:
        source.fields["before"].empty_label = f"The same as revision {latest.number}"  # type: ignore[attr-defined]
        context["base_is_gone"] = before is None
    if source.is_valid():
        try:
            reviewing.revise(found, user_of(request), source.proposal(latest), number_in(request.POST, "seen"))
            return redirect(found)
        except ReviewError as error:
            context["problem"] = error
    return _form(request, "reviews/revise.html", context)


@needs(Permission.EDIT)
@form_page
def edit(request: HttpRequest, project: Project, review: int) -> HttpResponse:
    found = review_in(project, review)
    initial = forms.model_to_dict(found, ["title", "description", "reviewers", "closed", "version"])
    about = EditForm(project, found.author_id, posted(request), initial=initial)
    context: dict[str, Any] = {"review": found, "about": about}
    if about.is_valid():
        try:
            reviewing.edit(found, about.cleaned_data.pop("version"), **about.cleaned_data)
            return redirect(found)
        except ReviewError as error:
            context["problem"] = error
    return _form(request, "reviews/edit.html", context)


@needs(Permission.EDIT)
@form_page
def delete(request: HttpRequest, project: Project, review: int) -> HttpResponse:
    found, user = review_in(project, review), user_of(request)
    if not (may(request, Permission.MANAGE) or found.author == user):
        messages.error(request, "Only its author or an owner can delete a review. You can close it.")
        return redirect(found)
    if request.method != "POST":
        return render(request, "reviews/delete.html", {"review": found})
    found.delete()
    record_activity(project, user, ActivityKind.DELETION, f"Deleted review {review}")
    return redirect("reviews", project.slug)


def _about(request: HttpRequest, project: Project, *, bound: bool = True, **initial: str) -> AboutForm:
    return AboutForm(project, request.user.pk, posted(request) if bound else None, initial=initial)


def _survey_job(request: HttpRequest, project: Project) -> Job | None:
    """Sending the form starts none, or a paste would wait for ever while calls keep coming."""
    return surveying.refresh(project, start=request.method != "POST" and not is_polling(request)).job


def _form(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    """A form that was posted is shown again only because it was refused."""
    refused = 409 if isinstance(context.get("problem"), ConflictError) else 400
    return render(request, template, context, status=refused if request.method == "POST" else 200)
