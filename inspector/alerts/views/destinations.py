from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from inspector.alerts import deliveries, destinations
from inspector.alerts.forms import EmailForm, WebhookForm
from inspector.alerts.models import Delivery, Destination
from inspector.alerts.sending import mail
from inspector.projects.access import Permission, needs, user_of
from inspector.projects.models import Project
from inspector.projects.team import address_of
from inspector.projects.views.fields import is_confirmed


@needs(Permission.MANAGE)
@never_cache
def manage(request: HttpRequest, project: Project) -> HttpResponse:
    if request.method != "POST":
        return _page(request, project)
    form = (EmailForm if request.POST.get("kind") == Destination.Kind.EMAIL else WebhookForm)(project, request.POST)
    if not form.is_valid():
        return _page(request, project, **{f"{form.kind}_form": form})
    name, address = form.cleaned_data["name"], form.cleaned_data["address"]
    site = address_of(request, "/").removesuffix("/")
    _, secret = destinations.add(project, form.kind, name, address, site, user_of(request))
    if secret:
        return _page(request, project, secret=secret)
    messages.success(request, f"Alerts now go to {name}.")
    return redirect("destinations", project=project.slug)


@needs(Permission.MANAGE)
def states(request: HttpRequest, project: Project) -> HttpResponse:
    return render(request, "alerts/_destinations.html", _listed(project))


@needs(Permission.MANAGE)
@require_POST
def send_test(request: HttpRequest, project: Project, destination: int) -> HttpResponse:
    deliveries.queue_test(get_object_or_404(project.destinations, pk=destination))
    return redirect("destinations", project=project.slug)


@needs(Permission.MANAGE)
@require_POST
def resume(request: HttpRequest, project: Project, destination: int) -> HttpResponse:
    found = get_object_or_404(project.destinations, pk=destination)
    destinations.resume(found, user_of(request))
    messages.success(request, f"Alerts go to {found} again.")
    return redirect("destinations", project=project.slug)


@needs(Permission.MANAGE)
def remove(request: HttpRequest, project: Project, destination: int) -> HttpResponse:
    found = get_object_or_404(project.destinations, pk=destination)
    if not is_confirmed(request):
        return render(request, "alerts/confirm_removal.html", {"destination": found})
    destinations.remove(found, user_of(request))
    messages.success(request, f"Alerts no longer go to {found}.")
    return redirect("destinations", project=project.slug)


def _page(request: HttpRequest, project: Project, **extra: Any) -> HttpResponse:
    context = {
        "webhook_form": WebhookForm(project),
        "email_form": EmailForm(project),
        "mail_problem": "" if mail.is_set_up() else mail.NOT_SET_UP,
        "metrics_url": address_of(request, "/metrics"),
    }
    return render(request, "alerts/destinations.html", context | _listed(project) | extra)


def _listed(project: Project) -> dict[str, Any]:
    latest = {one.destination_id: one for one in deliveries.latest_of_each(project).select_related("job")}
    return {
        "rows": [(destination, latest.get(destination.pk)) for destination in project.destinations.all()],
        "busy": any(one.state == Delivery.State.WAITING and not one.problem for one in latest.values()),
    }
