"""Version 1 of the JSON API. The docstrings are its reference."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import IO, Literal, cast

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from ninja.errors import HttpError
from pydantic import Field

from inspector.api import rows, schemas
from inspector.api.paging import Page, Paging
from inspector.api.selecting import SelectionQuery
from inspector.conversations.ingest.importing import TOO_LARGE, Incoming, UploadRefused, queue_upload
from inspector.conversations.pages.paging import Counted
from inspector.conversations.pages.searching import DEFAULT_SORT, ConversationFilter
from inspector.conversations.pages.tasks import stored_task
from inspector.conversations.storage.findings import keys_among
from inspector.conversations.storage.groups import grouped
from inspector.conversations.storage.regressions import stored_regressions
from inspector.conversations.storage.store import Store
from inspector.conversations.views.lookup import (
    conversation_or_404,
    current_id,
    note_rebuild,
)
from inspector.engine.jsondata import Json
from inspector.engine.reports.json_report import regression_json
from inspector.engine.reports.selection import SelectionError, parse_by
from inspector.engine.usage_reports.as_json import summary_json
from inspector.formats.labels import LabelError, typed_labels
from inspector.projects.models import Project
from inspector.usage.storage import summary_of

router = Router()

_NO_NUL = r"^[^\x00]*$"
_FILE = {"type": "string", "format": "binary"}
_LOG_FILES = {
    "application/octet-stream": {"schema": _FILE},
    "multipart/form-data": {"schema": {"type": "object", "properties": {"files": {"type": "array", "items": _FILE}}}},
}


class TokenRequest(HttpRequest):
    project: Project  # The token's.


class ChoiceQuery(SelectionQuery):
    q: str = Field("", description="Words that a conversation must all hold, in messages, system prompts or tools.")
    show: Literal["", "misses", "healthy", "refused", "several"] = Field("", description="Only these.")
    finding: str = Field("", description="A finding's key.")
    upload: int | None = Field(None, description="An upload's id.")


class ConversationQuery(ChoiceQuery):
    sort: str = Field(DEFAULT_SORT, description="started, calls, read, cost or avoidable. A leading - reverses it.")


class GroupQuery(ChoiceQuery):
    by: str = Field(description="`application`, `model`, `day` or a label's name.")


class ConversationPage(Page[schemas.Conversation]):
    unindexed_calls: int = Field(description="Calls that `q` could not search yet. Above 0, ask again later.")


class FindingQuery(SelectionQuery):
    state: Literal["", "open", "stopped", "accepted"] = Field("", description="Only these.")


class Task(Schema):
    markdown: str = Field(description="As `analyze --task` prints it.")


class CallQuery(SelectionQuery):
    conversation: int | None = Field(None, description="The id of a conversation, or of any of its calls.")
    finding: str = Field("", pattern=_NO_NUL, description="A finding's key.")


class LogQuery(Schema):
    name: str = "posted log"
    label: list[str] = Field([], description="KEY=VALUE, for every call. May be repeated, and be a form field.")


@router.post(
    "logs", response={202: schemas.Import}, url_name="add-logs", openapi_extra={"requestBody": {"content": _LOG_FILES}}
)
def add_logs(request: TokenRequest, query: Query[LogQuery]) -> Status[Json]:
    """Import log files of any supported format, plain, gzip or zip, up to 1 GB. A recording token is enough.

    Send one file as the body, with its name in the query, or any number as multipart form data.
    """
    try:
        in_form = request.POST.getlist("label") if request.content_type == "multipart/form-data" else []
        labels = typed_labels([*query.label, *in_form])
        upload = queue_upload(request.project, list(_files_in(request, query.name)), labels=labels)
    except LabelError as error:
        raise HttpError(400, str(error)) from None
    except UploadRefused as refusal:
        if str(refusal) == TOO_LARGE:
            raise HttpError(413, TOO_LARGE) from None
        raise HttpError(400, "Send a log as the body, or files as multipart form data.") from None
    return Status(202, rows.upload_row(upload))


@router.get("logs/{int:upload}", response=schemas.Import, url_name="import")
def get_import(request: TokenRequest, upload: int) -> Json:
    """How far an import has come. A recording token is enough, so the answer holds no text from the log."""
    return rows.upload_row(get_object_or_404(request.project.uploads, pk=upload))


@router.get("uploads", response=Page[schemas.Upload], url_name="uploads")
def list_uploads(request: TokenRequest, paging: Query[Paging]) -> Json:
    """Uploads with their import reports, the newest first."""
    return paging.of(request.project.uploads.select_related("job").order_by("-pk"), partial(map, rows.upload_row))


@router.get("uploads/{int:upload}", response=schemas.Upload, url_name="upload")
def get_upload(request: TokenRequest, upload: int) -> Json:
    """One upload: what was read, merged and skipped, and why."""
    return rows.upload_row(get_object_or_404(request.project.uploads, pk=upload))


@router.get("conversations", response=ConversationPage, url_name="conversations")
def list_conversations(request: TokenRequest, query: Query[ConversationQuery]) -> Json:
    """Conversations, with the filters of the Conversations page. One matches if any of its calls does."""
    form = _form(query)
    page = query.of(form.listing(_analysed(request).project), rows.conversation_rows)
    return page | {"unindexed_calls": form.unindexed_calls(request.project)}


@router.get("conversations/{int:call}", response=schemas.Conversation, url_name="conversation")
def get_conversation(request: TokenRequest, call: int) -> Json:
    """One conversation, by its id or by that of any of its calls."""
    return next(rows.conversation_rows([conversation_or_404(_analysed(request).project, call)]))


@router.get("calls", response=Page[schemas.Call], url_name="calls")
def list_calls(request: TokenRequest, query: Query[CallQuery]) -> Json:
    """Calls with their verdicts, by start time."""
    store = _analysed(request)
    filters: Json = {"finding__in": keys_among(store.project, query.finding)} if query.finding else {}
    if query.conversation is not None:
        filters["conversation"] = conversation_or_404(store.project, query.conversation).pk
    selection = query.selection
    found = Counted(rows.call_ids(store, selection, **filters), rows.call_count(store, selection, **filters))
    return query.of(found, partial(rows.call_rows, store))


@router.get("calls/{int:call}", response=schemas.WholeCall, url_name="call")
def get_call(request: TokenRequest, call: int) -> Json:
    """One call with its verdict, its request and its response."""
    store, call = _analysed(request), current_id(request.project, call)
    for row in rows.call_rows(store, rows.call_ids(store, pk=call)):
        logged = store.call(call)
        sent = {"request": logged.request and logged.request.to_json(), "said": [one.to_json() for one in logged.said]}
        return row | sent | {"response": logged.response}
    raise Http404


@router.get("findings", response=Page[schemas.Finding], url_name="findings")
def list_findings(request: TokenRequest, query: Query[FindingQuery]) -> Json:
    """Misses grouped by cause and place, the dearest first. Those whose calls have all expired are left out."""
    store, selection = _analysed(request), query.selection
    return query.of(rows.findings(store, selection, query.state), partial(rows.finding_rows, store, selection))


@router.get("findings/{slug:finding}/task", response=Task, url_name="task")
def get_task(request: TokenRequest, finding: str, query: Query[SelectionQuery]) -> Json:
    """A finding, by its `id`, as a task for a ticket or a coding agent. It may quote a few lines of the prompts."""
    if markdown := stored_task(_analysed(request), finding, query.selection):
        return {"markdown": markdown}
    raise Http404


@router.get("groups", response=Page[schemas.Group], url_name="groups")
def list_groups(request: TokenRequest, query: Query[GroupQuery]) -> Json:
    """The sums of the selected calls for each value of `by`: the dearest first, or the latest day."""
    project, form = _analysed(request).project, _form(query)
    try:
        by = parse_by(query.by)
    except SelectionError as error:
        raise HttpError(400, f"by: {error}") from None
    if not by:
        raise HttpError(400, f"by: {rows.GROUP_BY_WHAT}")
    found = grouped(project, form.selection, by, query.page * query.page_size, form.chosen(project))
    every = Counted(list(found.top.items()), len(found.top) + found.more)
    return query.of(every, partial(rows.group_rows, project, by))


@router.get("regressions", response=Page[schemas.Regression], url_name="regressions")
def list_regressions(request: TokenRequest, query: Query[SelectionQuery]) -> Json:
    """Faults that began or grew: those that go on, then the latest first. Filters pick some, and change no figure."""
    return query.of(stored_regressions(_analysed(request), query.selection), partial(map, regression_json))


@router.get("usage", response=schemas.UsageReport, url_name="usage")
def get_usage(request: TokenRequest, first: date | None = None, last: date | None = None) -> Json:
    """What the project's usage reports say, from the first day to the last. Overlapping reports count once."""
    if summary := summary_of(_analysed(request).project, first, last):
        return summary_json(summary)
    raise HttpError(404, "The token's project has no usage report for these days.")


def _form(query: ChoiceQuery) -> ConversationFilter:
    form = ConversationFilter(query.model_dump(), query.selection)
    for name, errors in form.errors.items():
        raise HttpError(400, f"{name}: {errors[0]}")
    return form


def _files_in(request: HttpRequest, name: str) -> Iterator[Incoming]:
    if request.content_type == "multipart/form-data":
        for _, files in request.FILES.lists():
            yield from (Incoming(str(file.name), file.size or 0, file) for file in files)
    elif size := int(request.META.get("CONTENT_LENGTH") or 0):
        yield Incoming(name or "posted log", size, cast(IO[bytes], request))


def _analysed(request: TokenRequest) -> Store:
    note_rebuild(request, request.project)
    return Store(request.project)
