from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from inspector.projects.access import may_create_project, signed_in, user_of, visible_projects
from inspector.projects.forms import NewProjectForm
from inspector.projects.members import create_project
from inspector.projects.views.fields import posted


@signed_in
def home(request: HttpRequest) -> HttpResponse:
    return redirect(visible_projects(request).first() or "projects")


@signed_in
def projects(request: HttpRequest) -> HttpResponse:
    may_create = may_create_project(request)
    form = NewProjectForm(posted(request))
    if form.is_bound and not may_create:
        raise PermissionDenied("Only a member of a project can create another.")
    if form.is_valid():
        return redirect(create_project(form.cleaned_data["name"], user_of(request)))
    return render(request, "projects/projects.html", {"form": form, "may_create": may_create})
