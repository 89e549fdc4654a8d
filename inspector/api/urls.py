from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, include, path
from ninja.errors import HttpError

from inspector.api import sharing, tables
from inspector.api.definition import api, refused
from inspector.api.endpoints import router
from inspector.projects.access import needs_token, signed_in
from inspector.projects.models import Project, Scope

_ABOUT_THE_API = ("openapi-json", "openapi-view", "api-root")
_FOR_RECORDING_TOKENS = ("add-logs", "import")


def _guarded(route: Any) -> URLPattern:
    """Ninja's own authentication is not used, so that access is decided where it is for every other route."""

    def in_project(request: HttpRequest, project: Project, **arguments: Any) -> HttpResponseBase:
        vars(request)["project"] = project
        response: HttpResponseBase = route.callback(request, **arguments)
        if vars(request).get("rebuild"):
            response["Analysis-Rebuilding"] = "true"
        if response.status_code == 405:
            allowed = response["Allow"]
            response = refused(request, HttpError(405, f"This address takes only {allowed}."))
            response["Allow"] = allowed
        return response

    scope = Scope.RECORD if route.name in _FOR_RECORDING_TOKENS else Scope.API
    view = signed_in(route.callback) if route.name in _ABOUT_THE_API else needs_token(scope)(in_project)
    return URLPattern(route.pattern, view, name=route.name)


@needs_token(Scope.RECORD)
def _unknown(request: HttpRequest, project: Project, address: str) -> HttpResponseBase:
    return refused(request, HttpError(404, "The API has no such address. Its reference is at /api/v1/docs."))


api.add_router("", router)

_downloads = [
    path("conversations.csv", tables.conversations, name="conversations-csv"),
    path("conversations/<int:call>/calls.csv", tables.calls, name="calls-csv"),
    path("groups.csv", tables.groups, name="groups-csv"),
    path("findings.csv", tables.findings, name="findings-csv"),
    path("calls/<int:call>/share/", sharing.share, name="share"),
    path("calls/<int:call>/reproduction.jsonl", sharing.reproduction, name="reproduction"),
]

urlpatterns = [
    path("api/v1/", include(([_guarded(route) for route in api.urls[0]], "api"))),
    path("api/v1/<path:address>", _unknown, name="unknown-api-address"),
    path("p/<slug:project>/", include(_downloads)),
]
