"""The list of reviews, and the page of one."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from inspector.conversations.pages.diff import text_diff
from inspector.projects.access import Permission, needs, user_of, visible_projects
from inspector.projects.models import Project
from inspector.reviews import pricing, reviewing
from inspector.reviews.approval import with_states
from inspector.reviews.errors import ReviewError
from inspector.reviews.forms import DecisionForm
from inspector.reviews.inbox import inbox, note_visit
from inspector.reviews.models import Revision
from inspector.reviews.rows import rows_between
from inspector.reviews.sheet import Sheet
from inspector.reviews.views.lookup import revision_in, waiting_for

_REVIEWS_A_PAGE = 30


@needs(Permission.READ)
@require_safe
def listing(request: HttpRequest, project: Project) -> HttpResponse:
    unresolved = Count("revisions__threads", filter=Q(revisions__threads__resolved=False))
    waiting, every = (
        reviews.select_related("author", "project")
        .defer("description")
        .annotate(unresolved=unresolved)
        .order_by("-updated_at")
        for reviews in (inbox([project], user_of(request)), project.reviews.all())
    )
    page = Paginator(every, _REVIEWS_A_PAGE).get_page(request.GET.get("page"))
    elsewhere = inbox(visible_projects(request).exclude(pk=project.pk), user_of(request)).select_related("project")
    context = {
        "page": page,
        "elsewhere": elsewhere.order_by("-updated_at")[:_REVIEWS_A_PAGE],
        "on_expired_calls": project.threads.exclude(expired_call=None).exists(),
    }
    tables = {"waiting": with_states(project, waiting[:_REVIEWS_A_PAGE]), "listed": with_states(project, page)}
    return render(request, "reviews/list.html", tables | context)


@needs(Permission.READ)
@require_safe
def show(request: HttpRequest, project: Project, review: int, revision: int | None = None) -> HttpResponse:
    found = revision_in(project, review, revision)
    if found.number == found.review.latest:
        note_visit(found.review, user_of(request))
    return _page(request, found, DecisionForm())


@needs(Permission.READ)
@require_safe
def since(request: HttpRequest, project: Project, review: int, revision: int, earlier: int) -> HttpResponse:
    old, new = (revision_in(project, review, number) for number in (earlier, revision))
    before, after = old.content, new.content
    rows = rows_between(before.after, after.after) if before.has_layout and after.has_layout else None
    context = {
        "review": new.review,
        "earlier": old,
        "revision": new,
        "numbers": range(1, new.number),
        "rows": rows and [row for row in rows if row.changes],
        "steps": before.steps != after.steps and text_diff("\n".join(before.steps), "\n".join(after.steps)),
    }
    return render(request, "reviews/since.html", context)


def _page(request: HttpRequest, revision: Revision, form: DecisionForm, problem: str = "") -> HttpResponse:
    sheet = Sheet(revision)
    context = _cost(revision) | {
        "review": revision.review,
        "sheet": sheet,
        "since": sheet.last_judged_by(user_of(request)),
        "blocker": reviewing.decision_blocker(revision, user_of(request)),
        "form": form,
        "problem": problem,
    }
    return render(request, "reviews/review.html", context, status=400 if problem else 200)


@needs(Permission.READ)
@require_safe
def cost(request: HttpRequest, project: Project, review: int, revision: int) -> HttpResponse:
    return render(request, "reviews/_cost.html", _cost(revision_in(project, review, revision)))


def _cost(revision: Revision) -> dict[str, object]:
    figures = revision.estimate.figures
    job = None if figures else revision.estimate.job
    return {"revision": revision, "content": revision.content, "figures": figures} | waiting_for(job)


@needs(Permission.EDIT)
@require_POST
def estimate_again(request: HttpRequest, project: Project, review: int, revision: int) -> HttpResponse:
    found = revision_in(project, review, revision)
    pricing.estimate_again(found.estimate)
    return redirect(found)


@needs(Permission.COMMENT)
@require_POST
def decide(request: HttpRequest, project: Project, review: int, revision: int) -> HttpResponse:
    found, form = revision_in(project, review, revision), DecisionForm(request.POST)
    if not form.is_valid():
        return _page(request, found, form, "Choose a decision, and keep the note under 10,000 characters.")
    try:
        approves = form.cleaned_data["decision"] == "approve"
        reviewing.decide(found, user_of(request), approves=approves, note=form.cleaned_data["note"])
    except ReviewError as error:
        return _page(request, revision_in(project, review, None), form, f"Your decision was not recorded. {error}")
    return redirect(found.review)


@needs(Permission.READ)
@require_safe
def baseline(request: HttpRequest, project: Project, review: int, revision: int) -> HttpResponse:
    found = revision_in(project, review, revision)
    try:
        data = reviewing.baseline_for(found).to_bytes()
    except ReviewError as error:
        messages.error(request, str(error))
        return redirect(found)
    headers = {"Content-Disposition": 'attachment; filename="prompt-baseline.json"'}
    return HttpResponse(data, content_type="application/json", headers=headers)
