from django.core.paginator import Paginator
from django.db.models import Case, Prefetch, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from inspector.alerts.models import Alert, Delivery
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project
from inspector.sources.activity import statuses

ALERTS_A_PAGE = 20


@needs(Permission.READ)
def alerts(request: HttpRequest, project: Project) -> HttpResponse:
    open_first = Case(When(state=Alert.State.OPEN, then=0), default=1)
    deliveries = Prefetch("deliveries", Delivery.objects.select_related("destination", "job").defer("message"))
    found = project.alerts.order_by(open_first, "-started", "-pk").prefetch_related(deliveries)
    context = {
        "page": Paginator(found, ALERTS_A_PAGE).get_page(request.GET.get("page")),
        "destinations": list(project.destinations.all()),
        "silent": [source for source in statuses(project) if source.is_silent],
    }
    return render(request, "alerts/list.html", context)
