"""Checks for a supervisor or a monitor."""

from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from inspector.jobs.broker import broker_reachable
from inspector.jobs.models import worker_alive
from inspector.projects.access import public
from inspector.projects.models import Project


@public
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """200 when pages can be served. Jobs can wait in the table, so a missing worker or Redis does not count."""
    return _verdict(database=_database_reachable())


@public
@never_cache
def readyz(request: HttpRequest) -> JsonResponse:
    """200 when jobs will run too."""
    database = _database_reachable()
    return _verdict(database=database, broker=broker_reachable(), worker=database and worker_alive())


def _database_reachable() -> bool:
    try:
        Project.objects.exists()
    except DatabaseError:
        return False
    return True


def _verdict(**checks: bool) -> JsonResponse:
    return JsonResponse(checks, status=200 if all(checks.values()) else 503)
