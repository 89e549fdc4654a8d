from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from inspector.projects import links
from inspector.projects.access import Permission, may_reset_password, needs, user_of
from inspector.projects.activity import ActivityKind, record_activity
from inspector.projects.forms import InvitationForm, RoleForm
from inspector.projects.members import LastOwnerError, members_of, remove_member, set_role
from inspector.projects.models import Link, Project, Role
from inspector.projects.team import address_of


@needs(Permission.READ)
def members(request: HttpRequest, project: Project) -> HttpResponse:
    return _page(request, project)


@needs(Permission.MANAGE)
@require_POST
@never_cache
def invite(request: HttpRequest, project: Project) -> HttpResponse:
    form, owner = InvitationForm(request.POST), user_of(request)
    if not (owner and form.is_valid()):
        return _page(request, project, form=form)
    path = links.invitation_path(project, form.cleaned_data["role"], form.cleaned_data["note"], owner)
    return _page(request, project, invitation_link=address_of(request, path))


@needs(Permission.MANAGE)
@require_POST
def withdraw_invitation(request: HttpRequest, project: Project, invitation: int) -> HttpResponse:
    link = get_object_or_404(project.links, pk=invitation)
    link.delete()
    summary = f"Withdrew the invitation for {link.note or 'someone'}"
    record_activity(project, user_of(request), ActivityKind.MEMBERS, summary)
    messages.success(request, "The invitation is withdrawn.")
    return redirect("members", project=project.slug)


@needs(Permission.MANAGE)
@require_POST
def change_role(request: HttpRequest, project: Project, member: int) -> HttpResponse:
    membership, form = get_object_or_404(project.memberships, pk=member), RoleForm(request.POST)
    if not form.is_valid():
        raise BadRequest("Unknown role.")
    if (role := form.cleaned_data["role"]) != membership.role:
        try:
            set_role(project, membership.user, role, actor=user_of(request))
            messages.success(request, f"The role of {membership.user} is now {role}.")
        except LastOwnerError as error:
            messages.error(request, str(error))
    return redirect("members", project=project.slug)


@needs(Permission.MANAGE)
@require_POST
def remove(request: HttpRequest, project: Project, member: int) -> HttpResponse:
    user = get_object_or_404(project.memberships, pk=member).user
    try:
        remove_member(project, user, actor=user_of(request))
    except LastOwnerError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"{user} is no longer a member of {project}.")
        if user == request.user:
            return redirect("home")
    return redirect("members", project=project.slug)


@needs(Permission.MANAGE)
@require_POST
@never_cache
def reset_link(request: HttpRequest, project: Project, member: int) -> HttpResponse:
    user, owner = get_object_or_404(project.memberships, pk=member).user, user_of(request)
    if not (owner and may_reset_password(owner, user)):
        raise PermissionDenied(
            f"{user} is an owner, or also belongs to a project that you don't own. "
            "Whoever runs the server can make the link, with the resetlink command."
        )
    return _page(request, project, reset_link=address_of(request, links.reset_path(user, owner)), reset_for=user)


def _page(request: HttpRequest, project: Project, **extra: Any) -> HttpResponse:
    context = {
        "members": members_of(project),
        "invitations": links.open_links(Link.Purpose.INVITATION).filter(project=project),
        "roles": Role.choices,
        "form": InvitationForm(),
    }
    return render(request, "projects/members.html", context | extra)
