"""The Add logs page."""

import io
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from inspector.conversations.agents.reading import offer_for, offered_agents, queue_reading
from inspector.conversations.agents.starter import admit, is_starter
from inspector.conversations.demo import queue_demo, queue_demo_deletion
from inspector.conversations.ingest.importing import TOO_LARGE, Incoming, UploadRefused, queue_upload
from inspector.conversations.models import Deletion, Upload
from inspector.engine.calls.call import Call
from inspector.engine.jsondata import key_of
from inspector.engine.usage_reports.buckets import Bucket
from inspector.formats.labels import listed_labels
from inspector.formats.masking import mask_label
from inspector.formats.reading import LogFile, Skipped, read_logs
from inspector.jobs.models import Job, worker_alive
from inspector.projects.access import Permission, needs, signed_in
from inspector.projects.models import Project

_UPLOADS_A_PAGE = 15


class UploadForm(forms.Form):
    paths = forms.JSONField(required=False)  # Of the files, within the folder that was chosen.


@needs(Permission.EDIT)
@require_http_methods(["GET", "HEAD", "POST"])
def add_logs(request: HttpRequest, project: Project) -> HttpResponse:
    if request.method != "POST":
        return _page(request, project)
    pasted, typed = request.POST.get("text", "").strip(), request.POST.get("labels", "")
    labels, label_problem = listed_labels(typed)
    if label_problem and "paths" in request.POST:
        return HttpResponse(label_problem, content_type="text/plain; charset=utf-8", status=400)
    if (paste_problem := pasted and _why_unreadable(pasted)) or label_problem:
        problems = {"paste_problem": paste_problem, "label_problem": label_problem}
        return _page(request, project, 400, pasted=mask_label(pasted), labels=mask_label(typed), **problems)
    try:
        queue_upload(project, _incoming(request), labels=labels)
    except UploadRefused as refusal:
        messages.error(request, str(refusal))
    # The page's own script sends files, and would swallow the message by following a redirect.
    return HttpResponse(status=204) if "paths" in request.POST else redirect("add-logs", project.slug)


@needs(Permission.EDIT)
@require_safe
def imports(request: HttpRequest, project: Project) -> HttpResponse:
    """Answers 204 while nothing has changed, so that polling disturbs neither focus nor a screen reader."""
    context = _imports(request, project)
    if request.GET.get("seen") == context["seen"]:
        return HttpResponse(status=204)
    return render(request, "conversations/_imports.html", context)


@needs(Permission.EDIT)
@require_POST
def load_demo(request: HttpRequest, project: Project) -> HttpResponse:
    queue_demo(project)
    return redirect("add-logs", project.slug)


@signed_in
@require_safe
def starter_link(request: HttpRequest, secret: str) -> HttpResponse:
    """It leads on at once, so that the secret does not stay in the address bar."""
    response = redirect("home")
    if not admit(request, secret, response):
        messages.error(request, "That link is not this server's. Each start of the server prints a new one.")
    return response


@needs(Permission.EDIT)
@require_POST
def read_agent(request: HttpRequest, project: Project) -> HttpResponse:
    """The request names an agent, and never a path."""
    if not (agent := offered_agents().get(request.POST.get("agent", ""))):
        messages.error(request, "That agent's folder is not offered here, so nothing was read.")
        return redirect("add-logs", project.slug)
    if not is_starter(request):
        messages.error(request, "Open the link that the server printed at its latest start. So far, nothing was read.")
        return redirect("add-logs", project.slug)
    if "without_demo" in request.POST:
        queue_demo_deletion(project)
    queue_reading(project, agent)
    if request.POST.get("back") == "overview":
        return redirect("overview", project.slug)
    return redirect(reverse("add-logs", args=[project.slug]) + "#imports")


def _page(request: HttpRequest, project: Project, status: int = 200, **refusal: str) -> HttpResponse:
    limit = {"most_bytes": settings.MAX_UPLOAD_BYTES, "too_large": TOO_LARGE}
    return render(request, "conversations/add_logs.html", limit | refusal | _imports(request, project), status=status)


def _why_unreadable(pasted: str) -> str:
    """A file can be sent again, but a paste may be the only copy. So it is refused while it can still be mended."""
    reason = ""
    for event in read_logs([LogFile("pasted text", lambda: io.BytesIO(pasted.encode()))]):
        if isinstance(event, Call) or (isinstance(event, Bucket) and event.rows):
            return ""
        if isinstance(event, Skipped) and not reason:
            reason = f"Line {event.line}: {event.reason}" if event.line else event.reason
    return f"No call could be read from this. {reason}"


def _incoming(request: HttpRequest) -> list[Incoming]:
    files, form = request.FILES.getlist("files"), UploadForm(request.POST)
    paths = form.cleaned_data["paths"] if form.is_valid() else None
    names = paths if isinstance(paths, list) and len(paths) == len(files) else [file.name for file in files]
    incoming = [Incoming(str(name), file.size or 0, file) for name, file in zip(names, files, strict=True)]
    if pasted := request.POST.get("text", "").strip().encode():
        incoming.append(Incoming("pasted text", len(pasted), io.BytesIO(pasted)))
    return incoming


def _imports(request: HttpRequest, project: Project) -> dict[str, Any]:
    active = (Job.State.QUEUED, Job.State.RUNNING)
    deleting = Exists(Deletion.objects.filter(upload=OuterRef("pk"), job__state__in=active))
    uploads: QuerySet[Upload] = project.uploads.select_related("job").defer("pending_files").annotate(deleting=deleting)
    page = Paginator(uploads.filter(source=None).order_by("-pk"), _UPLOADS_A_PAGE).get_page(request.GET.get("page"))
    busy = project.jobs.filter(state__in=active, kind__in=("import", "delete")).exists()
    counts = [(one.pk, one.calls_read, one.added, one.deleted, one.skipped_count, one.report_rows) for one in page]
    return {
        "page": page,
        "seen": str(key_of([busy, counts])),
        "busy": busy,
        "worker_alive": not busy or worker_alive("imports"),
        "agents": offer_for(project, may_read=is_starter(request)),
    }
