from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inspector.projects.access import Permission, needs
from inspector.projects.models import Project
from inspector.sources.listing import listing


@needs(Permission.EDIT)
@require_safe
def source_list(request: HttpRequest, project: Project) -> HttpResponse:
    """Answers 204 while nothing has changed, so that polling disturbs neither focus nor a screen reader."""
    context = listing(project)
    if request.GET.get("seen") == context["seen"]:
        return HttpResponse(status=204)
    return render(request, "sources/_list.html", context)
