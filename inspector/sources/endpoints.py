"""Where programs send their calls."""

import logging
import secrets
from collections.abc import Callable
from functools import wraps
from urllib.parse import unquote

from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.views.decorators.http import require_POST

from inspector.conversations.models import Upload
from inspector.engine.jsondata import loads
from inspector.projects.access import View, needs_token
from inspector.projects.models import Project, Scope
from inspector.sources import lines
from inspector.sources.bodies import body_of
from inspector.sources.limits import Refused
from inspector.sources.otlp import exports, wire
from inspector.sources.receiving import TOO_MANY, receive

logger = logging.getLogger(__name__)

Refusal = Callable[[HttpRequest, int, str], HttpResponse]

_RETRY_SECONDS = 2
_ERRORS = {401: "authentication_error", 413: "request_too_large", 429: "rate_limit_error", 503: "overloaded_error"}


def _refusing_with(refusal: Refusal) -> Callable[[View], View]:
    """Word each refusal as the protocol does. A failed database gives 503, since OTLP's exporters drop on 500."""

    def decorate(view: View) -> View:
        @wraps(view)
        def answering(request: HttpRequest) -> HttpResponseBase:
            try:
                response = view(request)
            except Refused as refused:
                response = refusal(request, refused.status, f"Prefix Inspector: {refused}")
            except (DatabaseError, OSError) as error:
                logger.warning("A batch of calls was refused for now, after an error (%s).", type(error).__name__)
                response = refusal(request, 503, "Prefix Inspector: the server cannot store anything just now.")
            if response.status_code == 401 and isinstance(response, JsonResponse):
                response = refusal(request, 401, loads(response.content)["error"]["message"])
                response["WWW-Authenticate"] = "Bearer"
            if response.status_code in (429, 503):
                response["Retry-After"] = _RETRY_SECONDS
            return response

        return answering

    return decorate


def _api_error(request: HttpRequest, status: int, message: str) -> HttpResponse:
    error = {"type": _ERRORS.get(status, "invalid_request_error"), "message": message}
    return JsonResponse({"type": "error", "error": error}, status=status)


@_refusing_with(_api_error)
@needs_token(Scope.RECORD)
@require_POST
def calls(request: HttpRequest, project: Project) -> HttpResponse:
    if (request.content_type or "").startswith("multipart/"):
        raise Refused(415, "send the lines themselves, as application/x-ndjson, and not as a form.")
    source, dropped = unquote(request.headers.get("X-Prefix-Source", "")), request.headers.get("X-Prefix-Dropped", "")
    with body_of(request) as body:
        shares = lines.divide(body, source)
        # Two reports without calls or an id are alike, yet neither repeats the other.
        batch_id = request.headers.get("X-Prefix-Batch") or ("" if shares[0].items else secrets.token_hex(8))
        count = int(dropped) if dropped.isdecimal() and len(dropped) < 13 else 0
        total = sum(share.items for share in shares)
        refused = receive(project, Upload.Origin.CAPTURE, shares if total or count else [], batch_id, count)
    if refused and refused == total:
        raise Refused(422, TOO_MANY)
    answer = {"accepted": total - refused, "refused": refused}
    return JsonResponse(answer | {"message": f"Prefix Inspector: {TOO_MANY}"} if refused else answer, status=202)


@_refusing_with(wire.failure)
@needs_token(Scope.RECORD)
@require_POST
def traces(request: HttpRequest, project: Project) -> HttpResponse:
    return _export(request, project, wire.TRACES)


@_refusing_with(wire.failure)
@needs_token(Scope.RECORD)
@require_POST
def logs(request: HttpRequest, project: Project) -> HttpResponse:
    return _export(request, project, wire.LOGS)


def _export(request: HttpRequest, project: Project, signal: wire.Signal) -> HttpResponse:
    with body_of(request) as body:
        items = wire.items_in(body, request.content_type, signal)
        shares, reasons = exports.divide(items, are_spans=signal is wire.TRACES)
        refused = receive(project, Upload.Origin.OTLP, shares)
    reason = TOO_MANY if refused else "".join(reasons[:1])
    return wire.success(request, signal, refused + len(reasons), f"Prefix Inspector: {reason}")
