"""A project's credentials for Bedrock, Vertex and Foundry."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from inspector.projects.access import Permission, needs, user_of
from inspector.projects.activity import ActivityKind, record_activity
from inspector.projects.cloud_forms import CLOUDS, CloudForm
from inspector.projects.clouds import Account, account_for, set_account
from inspector.projects.models import Project
from inspector.projects.views.fields import is_confirmed


@needs(Permission.MANAGE)
@sensitive_post_parameters()
def clouds(request: HttpRequest, project: Project) -> HttpResponse:
    cloud = request.POST.get("cloud", "")
    if cloud not in CLOUDS:
        return _page(request, project, {})
    form = CLOUDS[cloud](request.POST, prefix=cloud)
    if not form.is_valid():
        return _page(request, project, {cloud: form})
    account = Account(**form.cleaned_data)
    set_account(project, cloud, account)
    summary = f"Set the credentials for {form.title} ({account.where})"
    record_activity(project, user_of(request), ActivityKind.SETTINGS, summary)
    messages.success(request, f"The credentials for {form.title} are saved.")
    return redirect("clouds", project=project.slug)


@needs(Permission.MANAGE)
def remove(request: HttpRequest, project: Project, cloud: str) -> HttpResponse:
    if cloud not in CLOUDS:
        raise Http404
    title = CLOUDS[cloud].title
    if not is_confirmed(request):
        return render(request, "projects/confirm_cloud_removal.html", {"title": title})
    if project.clouds.filter(cloud=cloud).delete()[0]:
        record_activity(project, user_of(request), ActivityKind.SETTINGS, f"Removed the credentials for {title}")
    messages.success(request, f"The credentials for {title} are removed.")
    return redirect("clouds", project=project.slug)


def _page(request: HttpRequest, project: Project, refused: dict[str, CloudForm]) -> HttpResponse:
    own, cards = set(project.clouds.values_list("cloud", flat=True)), []
    for cloud, form_class in CLOUDS.items():
        account = account_for(project, cloud)
        initial = {name: getattr(account, name, "") for name in ("region", "project_id", "resource")}
        form = refused.get(cloud) or form_class(prefix=cloud, initial=initial)
        cards.append({"cloud": cloud, "form": form, "is_own": cloud in own, "account": account})
    return render(request, "projects/clouds.html", {"cards": cards})
