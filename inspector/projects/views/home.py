from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from inspector.projects.access import signed_in, visible_projects


@signed_in
def home(request: HttpRequest) -> HttpResponse:
    return redirect(visible_projects(request).first() or "projects")
