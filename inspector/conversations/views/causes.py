"""The manual's page of causes, drawn from the same declarations, so that a finding can link to it offline."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inspector.engine.misses.cause import all_causes
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project


@needs(Permission.READ)
@require_safe
def causes(request: HttpRequest, project: Project) -> HttpResponse:
    return render(request, "conversations/causes.html", {"causes": all_causes().values()})
