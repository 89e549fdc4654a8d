"""The form that sets a project's retention. It lives here because the confirmation names what all apps would lose."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from inspector.engine.figures import counted
from inspector.projects.access import Permission, needs, user_of
from inspector.projects.activity import ActivityKind, record_activity
from inspector.projects.forms import RetentionForm
from inspector.projects.models import Project
from inspector.projects.views.settings import general_page
from inspector.web.retention import Expired


@needs(Permission.MANAGE)
@require_POST
def set_retention(request: HttpRequest, project: Project) -> HttpResponse:
    form = RetentionForm(request.POST)
    if not form.is_valid():
        return general_page(request, project, retention_form=form)
    days = form.cleaned_data["days"]
    if days and "confirmed" not in request.POST and (expired := Expired(project, days)).exists():
        return render(request, "projects/confirm_retention.html", {"days": days, "expired": expired})
    span = f"for {counted(days, 'day')}" if days else "until they are deleted"
    if days != project.retention_days:
        project.retention_days = days
        project.save(update_fields=["retention_days"])
        record_activity(project, user_of(request), ActivityKind.SETTINGS, f"Chose to keep calls {span}")
    messages.success(request, f"Calls are kept {span}.")
    return redirect("project-settings", project=project.slug)
