from django.core.paginator import Paginator
from django.db.models import Case, Prefetch, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from inspector.alerts.matching import matched
from inspector.alerts.models import Alert, Delivery
from inspector.conversations.pages.filters import selection_of
from inspector.conversations.storage.regressions import stored_regressions
from inspector.conversations.storage.store import Store
from inspector.engine.reports.selection import EVERYTHING, Selection
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project
from inspector.sources.activity import statuses

ALERTS_A_PAGE = 20


@needs(Permission.READ)
def alerts(request: HttpRequest, project: Project) -> HttpResponse:
    open_first = Case(When(state=Alert.State.OPEN, then=0), default=1)
    deliveries = Prefetch("deliveries", Delivery.objects.select_related("destination", "job").defer("message"))
    selection = selection_of(request)
    found = _selected(project, selection).order_by(open_first, "-started", "-pk").prefetch_related(deliveries)
    context = {
        "page": Paginator(found, ALERTS_A_PAGE).get_page(request.GET.get("page")),
        "is_filtered": selection != EVERYTHING,
        "destinations": list(project.destinations.all()),
        "silent": [source for source in statuses(project) if source.is_silent],
    }
    return render(request, "alerts/list.html", context)


def _selected(project: Project, selection: Selection) -> QuerySet[Alert]:
    """Those of the regressions that the overview shows under the same filters."""
    if selection == EVERYTHING:
        return project.alerts.all()
    found = matched(stored_regressions(Store(project), selection), list(project.alerts.all()))
    return project.alerts.filter(pk__in=[alert.pk for alert in found.values()])
