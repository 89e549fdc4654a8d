"""A finding's task, on a page of its own for those who cannot copy it or want to read it first."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inspector.conversations.pages.filters import filters_of
from inspector.conversations.pages.tasks import stored_task
from inspector.conversations.storage.store import Store
from inspector.conversations.views.lookup import with_current_analysis
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project


@needs(Permission.READ)
@require_safe
@with_current_analysis
def task(request: HttpRequest, project: Project, finding: str) -> HttpResponse:
    if (markdown := stored_task(Store(project), finding, filters_of(request).selection)) is None:
        raise Http404
    return render(request, "conversations/task.html", {"task": markdown, "finding_id": finding})
