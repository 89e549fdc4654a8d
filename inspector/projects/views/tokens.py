from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from inspector.projects.access import Permission, needs, user_of
from inspector.projects.activity import ActivityKind, record_activity
from inspector.projects.forms import TokenForm
from inspector.projects.models import Project, Scope
from inspector.projects.tokens import issue, revoke
from inspector.projects.views.fields import posted


@needs(Permission.MANAGE)
@never_cache
def tokens(request: HttpRequest, project: Project) -> HttpResponse:
    form, secret = TokenForm(posted(request)), None
    if form.is_valid():
        token, secret = issue(project, Scope(form.cleaned_data["scope"]), form.cleaned_data["name"])
        record_activity(project, user_of(request), ActivityKind.TOKENS, f"Made the token {token}")
        form = TokenForm()
    context = {"form": form, "secret": secret, "tokens": project.tokens.filter(revoked_at=None)}
    return render(request, "projects/tokens.html", context)


@needs(Permission.MANAGE)
@require_POST
def revoke_token(request: HttpRequest, project: Project, token_id: int) -> HttpResponse:
    token = get_object_or_404(project.tokens, pk=token_id, revoked_at=None)
    revoke(token)
    record_activity(project, user_of(request), ActivityKind.TOKENS, f"Revoked the token {token}")
    messages.success(request, f"The token {token} no longer works.")
    return redirect("tokens", project=project.slug)
