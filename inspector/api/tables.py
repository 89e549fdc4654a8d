"""Tables as CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from inspector.api import rows, schemas
from inspector.conversations.pages.filters import filters_of, selection_of
from inspector.conversations.pages.searching import ConversationFilter
from inspector.conversations.search.indexing import catch_up
from inspector.conversations.storage.groups import grouped
from inspector.conversations.storage.store import Store
from inspector.conversations.views.lookup import View, conversation_or_404, with_current_analysis
from inspector.engine.figures import counted
from inspector.engine.jsondata import Json, printable
from inspector.engine.reports.affected import in_words
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project

_CALL_COLUMNS = (
    *("id", "conversation", "started", "model", "request_id", "status", "duration_ms", "first_byte_ms"),
    *(f"{kind}.{count}" for kind in ("observed", "predicted") for count in ("uncached", "read", "written")),
    *("predicted.read_through", "diverges_at", "cause", "notes", "paid_again", "cost_usd", "avoidable_usd"),
    *("source.file", "source.line", "api_error", "labels", "caller"),
)
_SECONDS_TO_INDEX = 20
_FORMULA_SIGNS = ("=", "+", "-", "@")
# A spreadsheet set to another separator starts a new cell after these, whatever the quotes say.
_OTHER_SEPARATORS = ";\t\r\n"


def _with_valid_filters(view: View) -> View:
    """A table has no place to say that a filter was left out, or that rows are missing."""

    @wraps(view)
    def checked(request: HttpRequest, project: Project, **arguments: Any) -> HttpResponseBase:
        for error in filters_of(request).errors:
            return _refusal(f"{error.field}: {error}")
        if request.GET.get("q", "").strip() and (left := catch_up(project, _SECONDS_TO_INDEX)):
            message = f"Search has {counted(left, 'call')} still to index. Try again in a minute."
            return HttpResponse(message, content_type="text/plain", status=503, headers={"Retry-After": "60"})
        return view(request, project, **arguments)

    return checked


def _refusal(message: str) -> HttpResponse:
    return HttpResponse(message, content_type="text/plain; charset=utf-8", status=400)


@needs(Permission.READ)
@require_safe
@with_current_analysis
@_with_valid_filters
def conversations(request: HttpRequest, project: Project) -> HttpResponseBase:
    found = ConversationFilter(request.GET).conversations(project).iterator()
    columns = list(schemas.Conversation.model_fields)
    return _download(f"{project.slug}-conversations.csv", columns, rows.conversation_rows(found))


@needs(Permission.READ)
@require_safe
@with_current_analysis
@_with_valid_filters
def calls(request: HttpRequest, project: Project, call: int) -> StreamingHttpResponse:
    store = Store(project)
    conversation = conversation_or_404(project, call).pk
    found = rows.call_rows(store, rows.call_ids(store, selection_of(request), conversation=conversation))
    return _download(f"{project.slug}-conversation-{conversation}.csv", _CALL_COLUMNS, found)


@needs(Permission.READ)
@require_safe
@with_current_analysis
@_with_valid_filters
def findings(request: HttpRequest, project: Project) -> StreamingHttpResponse:
    columns = [name for name in schemas.Finding.model_fields if name not in ("events", "maintainers_report")]
    store, selection = Store(project), selection_of(request)
    listed = rows.findings(store, selection)
    found = zip(rows.finding_rows(store, selection, listed), listed, strict=True)
    flat = [row | {"affected": in_words(one.who.labels)} for row, one in found]
    return _download(f"{project.slug}-findings.csv", columns, flat)


@needs(Permission.READ)
@require_safe
@with_current_analysis
@_with_valid_filters
def groups(request: HttpRequest, project: Project) -> HttpResponseBase:
    if not (by := filters_of(request).by):
        return _refusal(f"by: {rows.GROUP_BY_WHAT}")
    form = ConversationFilter(request.GET)
    found = rows.group_rows(project, by, grouped(project, form.selection, by, None, form.chosen(project)).top.items())
    return _download(f"{project.slug}-groups.csv", list(schemas.Group.model_fields), found)


def _download(name: str, columns: Sequence[str], found: Iterable[Json]) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return StreamingHttpResponse(_lines(columns, found), content_type="text/csv; charset=utf-8", headers=headers)


def _lines(columns: Sequence[str], found: Iterable[Json]) -> Iterator[str]:
    yield "\ufeff" + _line(columns)  # Without the mark, Excel does not read UTF-8.
    for row in found:
        yield _line(cell(_at(row, column)) for column in columns)


def _line(cells: Iterable[str]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue()


def _at(row: Json, column: str) -> Any:
    name, _, inner = column.partition(".")
    return row[name][inner] if inner and row[name] else row[name]


def cell(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float():
            return f"{Decimal(str(value)):f}"
        case datetime():
            return value.isoformat().replace("+00:00", "Z")
        case dict():
            return cell(json.dumps(value, ensure_ascii=False)) if value else ""
        case list():
            return cell(" ".join(value))
    pieces = re.split(f"(?<=[{_OTHER_SEPARATORS}])", printable(str(value)))
    return "".join(f"'{piece}" if _looks_like_a_formula(piece) else piece for piece in pieces)


def _looks_like_a_formula(text: str) -> bool:
    """Spreadsheets pass over leading blanks and quotes, and some take full-width signs for the plain ones."""
    return unicodedata.normalize("NFKC", text).lstrip(' "').startswith(_FORMULA_SIGNS)
