"""Delete a project. It vanishes at once, and a worker removes its rows when its jobs have stopped."""

import logging

from django.contrib import messages
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from inspector.conversations.models import StoredBlock
from inspector.conversations.search.forgetting import drop_index
from inspector.conversations.storage.store import IDS_A_QUERY, batches
from inspector.jobs.lifecycle import cancel
from inspector.jobs.locks import project_lock
from inspector.jobs.models import Job
from inspector.projects.access import Permission, needs, user_of, visible_projects
from inspector.projects.forms import DeleteProjectForm
from inspector.projects.models import Project
from inspector.projects.views.fields import posted

logger = logging.getLogger(__name__)


@needs(Permission.MANAGE)
@require_http_methods(["GET", "HEAD", "POST"])
def delete_project(request: HttpRequest, project: Project) -> HttpResponse:
    # Only a member of a project may create one, so the last one would leave its owner with nothing.
    is_last = not visible_projects(request).exclude(pk=project.pk).exists()
    form = DeleteProjectForm(project, posted(request))
    if is_last or not form.is_valid():
        context = {"form": form, "is_last": is_last, "calls": project.calls.count()}
        return render(request, "projects/delete.html", context)
    logger.info("The project %s was deleted by %s.", project.slug, user_of(request) or "the local user")
    _close(project)
    messages.success(request, f"Deleted the project {project.name}.")
    return redirect("projects")


@transaction.atomic
def _close(project: Project) -> None:
    for way_in in (project.memberships, project.tokens, project.links, project.clouds):
        way_in.all().delete()
    # The slug is free again at once: no made slug starts with a hyphen.
    Project.objects.filter(pk=project.pk).update(deleted_at=timezone.now(), slug=f"-{project.pk}", sealed_api_key=b"")
    for job in project.jobs.filter(ended_at=None):
        cancel(job)


def closed_projects() -> QuerySet[Project]:
    running = Job.objects.filter(project=OuterRef("pk"), state=Job.State.RUNNING)
    return Project.with_deleted.filter(~Exists(running), deleted_at__isnull=False)


def remove_rows(job: Job) -> None:
    """In batches, so that other projects can write meanwhile. The job's own row goes last, with the project."""
    project = job.project
    with project_lock(project):
        for rows in (project.calls.all(), StoredBlock.objects.filter(project=project)):
            ids = list(rows.values_list("pk", flat=True))
            for number, batch in enumerate(batches(ids, IDS_A_QUERY)):
                job.report(number * IDS_A_QUERY, len(ids))
                rows.filter(pk__in=batch).only("pk").delete()
        drop_index(project)
        project.delete()
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # The write-ahead log still holds the old pages.
