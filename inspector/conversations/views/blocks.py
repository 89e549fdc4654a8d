"""The parts of a call that load on demand."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from inspector.conversations.pages.block_views import INLINE_MEDIA, INNER_BLOCKS, BlockViewer, embedded_file
from inspector.conversations.pages.call_detail import CallDetail
from inspector.conversations.pages.outline import block_at
from inspector.conversations.search.words import terms_of
from inspector.conversations.storage.remaining import fullest_call
from inspector.conversations.storage.store import Store
from inspector.conversations.views.lookup import verdict_or_404, with_current_analysis
from inspector.engine.calls.block import Block
from inspector.engine.calls.hashed import without_hashed
from inspector.engine.jsondata import loads, pretty
from inspector.formats import native
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project

_ROWS_A_FOLD = 100
_CHARACTERS_AT_FIRST = 3000
_CHARACTERS_AT_MOST = 5_000_000
_INNER_BLOCKS_AT_MOST = 5000


@needs(Permission.READ)
@require_safe
@with_current_analysis
def fold(request: HttpRequest, project: Project, call: int, start: int, stop: int) -> HttpResponse:
    store = Store(project)
    detail = CallDetail(store, verdict_or_404(store, call))
    numbers = range(len(detail.prefix.slots) if detail.has_prompt else 0)[start:stop]
    rows = [detail.outline.row(number) for number in numbers[:_ROWS_A_FOLD]]
    return render(
        request, "conversations/_block_rows.html", {"call_id": call, "rows": rows, "rest": numbers[_ROWS_A_FOLD:]}
    )


@needs(Permission.READ)
@require_safe
@vary_on_headers("HX-Request")
@with_current_analysis
def block(request: HttpRequest, project: Project, call: int, path: str) -> HttpResponse:
    found = _block_or_404(project, call, path)
    in_place = "HX-Request" in request.headers
    whole = not in_place or "whole" in request.GET
    budget, inner = (_CHARACTERS_AT_MOST, _INNER_BLOCKS_AT_MOST) if whole else (_CHARACTERS_AT_FIRST, INNER_BLOCKS)
    viewer = BlockViewer(found, budget, most_inner=inner, is_tool=path.startswith("tools"))
    context = {"call_id": call, "path": path, "viewer": viewer, "whole": whole}
    if in_place:
        return render(request, "conversations/_block_body.html", context)
    json = without_hashed(pretty(loads(found.data)))
    page = {"json": json[:_CHARACTERS_AT_MOST], "terms": terms_of(request.GET.get("q", ""))}
    return render(request, "conversations/block.html", context | page)


@needs(Permission.READ)
@require_safe
@with_current_analysis
def block_file(request: HttpRequest, project: Project, call: int, path: str, number: int) -> HttpResponse:
    """Only plain images are shown. Anything else, such as SVG or HTML, could run as a page, so it downloads."""
    if not (file := embedded_file(_block_or_404(project, call, path), number)):
        raise Http404
    media_type, data = file
    if media_type in INLINE_MEDIA:
        return HttpResponse(data, content_type=media_type)
    name = f"call-{call}.{'pdf' if media_type == 'application/pdf' else 'bin'}"
    disposition = content_disposition_header(as_attachment=True, filename=name) or ""
    return HttpResponse(data, content_type="application/octet-stream", headers={"Content-Disposition": disposition})


@needs(Permission.READ)
@require_safe
@with_current_analysis
def raw(request: HttpRequest, project: Project, call: int) -> HttpResponse:
    store = Store(project)
    verdict_or_404(store, call)
    return HttpResponse(pretty(loads(native.write(store.call(call)))), content_type="application/json; charset=utf-8")


def _block_or_404(project: Project, call_id: int, path: str) -> Block:
    store = Store(project)
    if found := block_at(fullest_call(store, verdict_or_404(store, call_id)), path):
        return found
    raise Http404
