"""The list of experiments, and the ways to start and end one."""

from collections.abc import Callable

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from inspector.conversations.models import StoredVerdict
from inspector.conversations.pages.filters import selection_of
from inspector.conversations.pages.searching import ConversationFilter
from inspector.engine.edits import EditError
from inspector.experiments import drafts, traffic
from inspector.experiments.deleting import delete_experiment
from inspector.experiments.expiry import left_of
from inspector.experiments.forms import ScopeForm
from inspector.experiments.live.spending import spent_this_month
from inspector.experiments.models import Experiment
from inspector.experiments.views import editor
from inspector.experiments.views import traffic as traffic_views
from inspector.experiments.views.lookup import author_of, cleaned, draft_in, go_to
from inspector.experiments.views.runs import recent_runs
from inspector.projects.access import Permission, needs, user_of
from inspector.projects.models import Project

_A_PAGE = 50


@needs(Permission.READ)
@require_safe
def experiments(request: HttpRequest, project: Project) -> HttpResponse:
    live_runs = Count("runs", filter=Q(runs__confirmed_at__isnull=False))
    listed = project.experiments.defer("outcome", "layouts", "layout_base").annotate(live_runs=live_runs)
    page = Paginator(listed.order_by("-pk"), _A_PAGE).get_page(request.GET.get("page"))
    return render(request, "experiments/list.html", {"page": page, "spent": spent_this_month(project)})


@needs(Permission.READ)
@require_safe
@never_cache  # The Back button would show an old version, on which no change can be saved.
def show(request: HttpRequest, project: Project, experiment: int) -> HttpResponse:
    found = get_object_or_404(project.experiments, pk=experiment)
    if found.has_expired:
        context = {
            "experiment": found,
            "left": left_of(found),
            "runs": recent_runs(found),
        }
        return render(request, "experiments/expired.html", context)
    if found.kind == Experiment.Kind.DRAFT:
        return editor.page(request, draft_in(project, experiment))
    return traffic_views.page(request, found)


@needs(Permission.EDIT)
@require_POST
def draft_call(request: HttpRequest, project: Project, call: int) -> HttpResponse:
    try:
        return _open(request, project, lambda: drafts.open_draft(project, call, author_of(request)))
    except StoredVerdict.DoesNotExist:
        raise Http404 from None


@needs(Permission.EDIT)
@require_POST
def try_fix(request: HttpRequest, project: Project) -> HttpResponse:
    form, author, selection = ScopeForm(request.POST), author_of(request), selection_of(request)
    return _open(
        request, project, lambda: traffic.try_fix(project, **cleaned(form), author=author, selection=selection)
    )


@needs(Permission.EDIT)
@require_POST
def best_layout(request: HttpRequest, project: Project) -> HttpResponse:
    form, author = ScopeForm(request.POST), author_of(request)
    among = ConversationFilter(request.GET)
    return _open(
        request, project, lambda: traffic.find_best_layout(project, cleaned(form)["conversation"], author, among)
    )


@needs(Permission.EDIT)
@require_POST
def delete(request: HttpRequest, project: Project, experiment: int) -> HttpResponse:
    found = get_object_or_404(project.experiments, pk=experiment)
    try:
        delete_experiment(found, user_of(request))
    except EditError as error:
        return go_to(request, found.get_absolute_url(), error)
    return go_to(request, reverse("experiments", args=[project.slug]))


def _open(request: HttpRequest, project: Project, start: Callable[[], Experiment]) -> HttpResponse:
    try:
        return go_to(request, start().get_absolute_url())
    except EditError as error:
        return go_to(request, reverse("experiments", args=[project.slug]), error)
