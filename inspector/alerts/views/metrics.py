from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from inspector.alerts.metrics import ProjectMetrics
from inspector.projects.access import needs_token
from inspector.projects.models import Project, Scope


@needs_token(Scope.METRICS)
@require_safe
@never_cache
def metrics(request: HttpRequest, project: Project) -> HttpResponse:
    return HttpResponse(generate_latest(ProjectMetrics(project)), content_type=CONTENT_TYPE_PLAIN_0_0_4)
