"""The contents of the filter bar's menus."""

from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inspector.conversations.pages import filter_menus
from inspector.conversations.pages.filter_bar import Address
from inspector.engine.jsondata import printable
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project

_MENUS = {"applications": filter_menus.applications, "models": filter_menus.models, "groups": filter_menus.groupings}


@needs(Permission.READ)
@require_safe
def menu(request: HttpRequest, project: Project, menu: str) -> HttpResponse:
    """`on` is the query string of the page that shows it."""
    address, typed = Address(QueryDict(request.GET.get("on"))), printable(request.GET.get("where", "").strip()[:300])
    if menu == "labels":
        links = filter_menus.labels(project, address, typed)
    elif menu in _MENUS:
        links = _MENUS[menu](project, address)
    else:
        raise Http404
    return render(request, "conversations/_filters.html#choices", {"links": links, "typed": typed})
