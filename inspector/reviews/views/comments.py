"""Comments. htmx sends them, and gets back the thread as it now stands."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from inspector.conversations.pages.block_views import BlockViewer
from inspector.projects.access import Permission, needs, user_of
from inspector.projects.models import Project
from inspector.reviews import threads
from inspector.reviews.errors import ConflictError
from inspector.reviews.forms import CommentForm
from inspector.reviews.models import Comment, Revision, Thread
from inspector.reviews.rows import Row, rows_of
from inspector.reviews.views.lookup import revision_in

_MOST_CHARACTERS_SHOWN = 200_000
_REFUSAL = "A comment needs from 1 to 10,000 characters."


@needs(Permission.READ)
@require_safe
def row(request: HttpRequest, project: Project, review: int, revision: int, anchor: str) -> HttpResponse:
    """A block in full."""
    if (pair := _row_in(revision_in(project, review, revision), anchor).pair) is None:
        raise Http404
    viewer = BlockViewer(pair.item.block, _MOST_CHARACTERS_SHOWN, is_tool=pair.item.section == "tools")
    return render(request, "conversations/_block.html", {"view": viewer.view})


@needs(Permission.READ)
@require_safe
def on_expired_calls(request: HttpRequest, project: Project) -> HttpResponse:
    found = threads.discussions(project=project, expired_call__isnull=False)
    latest_first = sorted(found, key=lambda one: -(one.thread.expired_call or 0))
    return render(request, "reviews/expired_comments.html", {"discussions": latest_first})


@needs(Permission.COMMENT)
@require_POST
def on_row(request: HttpRequest, project: Project, review: int, revision: int, anchor: str) -> HttpResponse:
    found = revision_in(project, review, revision)
    its = _row_in(found, anchor)
    return _start(request, project=project, revision=found, anchor=anchor, path=its.path, digest=its.digest)


@needs(Permission.COMMENT)
@require_POST
def on_call(request: HttpRequest, project: Project, call: int) -> HttpResponse:
    return _start(request, project=project, call=get_object_or_404(project.calls.only("project"), pk=call))


@needs(Permission.COMMENT)
@require_POST
def reply(request: HttpRequest, project: Project, thread: int) -> HttpResponse:
    """Add a comment, resolve or reopen, or both at once."""
    found, form = get_object_or_404(project.threads, pk=thread), CommentForm(request.POST)
    resolved = request.POST.get("resolved")
    if form.is_valid():
        found.comments.create(author=user_of(request), text=form.cleaned_data["text"])
    elif request.POST.get("text", "").strip():
        return HttpResponseBadRequest(_REFUSAL)
    if resolved:
        threads.resolve(found, user_of(request), resolved=resolved == "yes")
    return _thread(request, found)


@needs(Permission.COMMENT)
@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, project: Project, comment: int) -> HttpResponse:
    found = get_object_or_404(Comment, pk=comment, thread__project=project)
    back = found.thread.get_absolute_url()
    if found.author != user_of(request):
        messages.error(request, "Only its author can change a comment.")
        return redirect(back)
    if "delete" in request.POST:
        threads.remove(found)
        return redirect(back)
    form, problem = CommentForm(request.POST or None, initial={"text": found.text}, label_suffix=""), None
    if form.is_valid():
        try:
            threads.rewrite(found, form.cleaned_data["version"] or 0, form.cleaned_data["text"])
            return redirect(back)
        except ConflictError as error:
            problem = error
    context = {"form": form, "comment": found, "back": back, "problem": problem}
    return render(request, "reviews/edit_comment.html", context, status=409 if problem else 400 if form.errors else 200)


def _row_in(revision: Revision, anchor: str) -> Row:
    for its in rows_of(revision.content):
        if its.anchor == anchor:
            return its
    raise Http404


def _start(request: HttpRequest, **place: Any) -> HttpResponse:
    if not (form := CommentForm(request.POST)).is_valid():
        return HttpResponseBadRequest(_REFUSAL)
    return _thread(request, threads.start_thread(user_of(request), form.cleaned_data["text"], **place), new=True)


def _thread(request: HttpRequest, thread: Thread, *, new: bool = False) -> HttpResponse:
    if "HX-Request" not in request.headers:
        return redirect(thread)
    context = {"discussion": threads.discussions(pk=thread.pk)[0], "since": request.POST.get("since")}
    return render(request, "reviews/_thread.html", context | {"new_thread_url": request.path if new else ""})
