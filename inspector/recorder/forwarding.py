"""Pass one call to the upstream, and its answer back, unchanged and as it arrives."""

import logging
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache, partial

import httpx2
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase, JsonResponse, StreamingHttpResponse
from waitress.channel import ClientDisconnected

from inspector.formats import limits
from inspector.projects.models import Project
from inspector.recorder import headers, scribe
from inspector.recorder.recording import Recording

logger = logging.getLogger(__name__)

# An open call holds one of the server's 160 threads. The rest are kept for pages.
MOST_OPEN_CALLS = 128
# The SDKs wait this long for an answer that is not streamed.
SILENCE_SECONDS = 600
_CONNECT_SECONDS = 10
# What an application calls. Administration is left out, and so is a gateway's own API.
_RESOURCES = (
    "messages|models|files|skills|complete|agents|sessions|environments|deployments|deployment_runs|dreams"
    "|memory_stores|tunnels|user_profiles|vaults"
)
# No segment is empty, starts with a dot or holds an escape, so no later reading of the path can lead elsewhere.
_API_PATH = re.compile(rf"v1/({_RESOURCES})(/[\w-][\w.:@-]*)*", re.ASCII)

_free_places = threading.BoundedSemaphore(MOST_OPEN_CALLS)


def forward(request: HttpRequest, project: Project, api_path: str) -> HttpResponseBase:
    if not _API_PATH.fullmatch(api_path):
        return _error(404, "not_found_error", "the recorder forwards only the API's own paths, such as /v1/messages.")
    if not _free_places.acquire(blocking=False):
        return _error(503, "overloaded_error", f"the recorder has {MOST_OPEN_CALLS} calls open, which is its limit.")
    with ExitStack() as ending:
        ending.callback(_free_places.release)
        return _exchange(request, project, api_path, ending)


def _exchange(request: HttpRequest, project: Project, api_path: str, ending: ExitStack) -> HttpResponseBase:
    """`ending` is what must happen when the call is over. An answer that begins takes it along."""
    size = int(request.META.get("CONTENT_LENGTH") or 0)
    is_recorded = request.method == "POST" and api_path == "v1/messages" and size <= limits.RECORD.most
    body = request.read() if is_recorded else b""
    content = iter(partial(request.read, 2**16), b"") if size and not body else body  # Streamed, unless it is kept.
    try:
        outgoing = _outgoing(request, api_path, content)
    except httpx2.InvalidURL:
        return _error(400, "invalid_request_error", "the query string is not valid in a URL.")
    recording = Recording(project.slug, str(outgoing.url), request.headers, body, keeps_answer=is_recorded)
    if is_recorded:
        ending.callback(scribe.take, recording)
    try:
        answer = _transport().handle_request(outgoing)
        ending.callback(answer.close)
        recording.answer_began(answer.status_code, answer.headers)
        if not 200 <= answer.status_code < 600:
            raise httpx2.RemoteProtocolError("The status is not one of HTTP's.")
        pieces = recording.copied(answer.iter_raw())
        first = next(pieces, b"")  # The server sends no headers before it, and until then a failure can be explained.
    except httpx2.TransportError as error:
        failure = _failure(error)
        recording.failed(failure.status_code, failure.content)
        return failure
    return _response(answer, _Relay(first, pieces, ending.pop_all()))


def _outgoing(request: HttpRequest, api_path: str, content: bytes | Iterable[bytes]) -> httpx2.Request:
    upstream = httpx2.URL(settings.UPSTREAM_URL)
    query = request.META.get("QUERY_STRING", "").encode("latin-1")
    url = upstream.copy_with(userinfo=b"", path=f"{upstream.path.rstrip('/')}/{api_path}", query=query or None)
    timeout = httpx2.Timeout(SILENCE_SECONDS, connect=_CONNECT_SECONDS)
    passed = httpx2.Headers(headers.for_upstream(request.headers), encoding="latin-1")
    return httpx2.Request(
        str(request.method), url, headers=passed, content=content, extensions={"timeout": timeout.as_dict()}
    )


@cache
def _transport() -> httpx2.HTTPTransport:
    """Unlike a client, it adds no headers, keeps no cookies, follows no redirects and reads no proxy variables."""
    return httpx2.HTTPTransport(limits=httpx2.Limits(max_connections=None, max_keepalive_connections=32))


def _response(answer: httpx2.Response, relay: "_Relay") -> StreamingHttpResponse:
    response = StreamingHttpResponse(relay, status=answer.status_code)
    del response["content-type"]
    answer.headers.encoding = "latin-1"  # Every byte then comes out as it went in.
    for name, value in headers.for_caller(answer.headers).items():
        response[name] = value
    return response


class _Relay:
    """An answer's body. The server closes it however the call ends, even if it never began to read."""

    def __init__(self, first: bytes, rest: Iterator[bytes], ending: ExitStack) -> None:
        self._first, self._rest, self.close = first, rest, ending.close

    def __iter__(self) -> Iterator[bytes]:
        yield self._first
        try:
            yield from self._rest
        except httpx2.TransportError as error:
            logger.warning("The upstream broke off a recorder's answer (%s).", type(error).__name__)
            # The caller must see a cut answer too. For this error the server hangs up, and logs no traceback.
            raise ClientDisconnected from None


def _failure(error: httpx2.TransportError) -> JsonResponse:
    """The error's own text is left out, since it may quote a header."""
    if isinstance(error, httpx2.LocalProtocolError):
        return _error(400, "invalid_request_error", "a header of the request is not valid in HTTP.")
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        return _error(502, "api_error", "the upstream cannot be reached. Check INSPECTOR_UPSTREAM_URL.")
    if isinstance(error, httpx2.TimeoutException):
        return _error(504, "timeout_error", f"the upstream was silent for {SILENCE_SECONDS} seconds.")
    return _error(502, "api_error", "the upstream hung up, or did not answer in HTTP.")


def _error(status: int, kind: str, message: str) -> JsonResponse:
    """In the API's own shape, so that the SDKs show the message."""
    error = {"type": kind, "message": f"Prefix Inspector: {message}"}
    return JsonResponse({"type": "error", "error": error}, status=status)
