"""One request through the Anthropic SDK, with no retry, no redirect and none of its environment variables."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from threading import Event, Thread
from typing import Any

import httpx2

from inspector.engine.calls.platforms import CLAUDE_API
from inspector.engine.calls.readable import one_line
from inspector.engine.jsondata import Json, as_dict, as_text, dumps, loads
from inspector.experiments.live.clients import client_for, google_token, http_client
from inspector.experiments.live.destinations import Unusable, base_url, variable_for
from inspector.experiments.models import Attempt
from inspector.experiments.plan import BEDROCK, VERTEX, Place
from inspector.formats.masking import mask
from inspector.formats.streams import Reply, assemble, aws_events, sse_events
from inspector.projects import network
from inspector.projects.clouds import Account

State = Attempt.State

LARGEST_ANSWER = 64 * 1024**2
_SHORTEST_KEY = 8  # A shorter one is a placeholder, and may be an ordinary word of the answer.

_REFUSALS = {
    400: "The API refused the request.",
    404: "The API does not know this model or address.",
    413: "The request is larger than the API takes.",
}
_OBSTACLES = {
    401: "The API did not accept the key.",
    402: "The API account has a billing problem.",
    403: "The key may not make this request.",
    429: "The API's rate limit was reached.",
    529: "The API is overloaded.",
}
_AFTER_WORK = (408, 424, 499)  # A cloud answers so when the model has begun, and then timed out or failed.


@dataclass(frozen=True)
class Answer:
    state: State
    problem: str = ""
    message: Json | None = None
    busy: bool = False  # It is worth waiting and trying again.
    retry_after: int | None = None
    duration_ms: int | None = None
    first_byte_ms: int | None = None


def send(place: Place, account: Account, body: Json, headers: dict[str, str], meanwhile: Callable[[], None]) -> Answer:
    """`meanwhile` is called a few times a second, and may raise to give up on an upstream that hangs."""
    if not all(value.isascii() and value.isprintable() for value in (*account.secrets, *headers.values())):
        return Answer(State.TURNED_AWAY, "The key, the version or a beta holds characters that no header can carry.")
    future: Future[Answer] = Future()
    left, given_up = Event(), Event()

    def leave(request: httpx2.Request) -> None:
        if given_up.is_set():  # While a token was being fetched, say.
            raise Unusable("The run has stopped.")
        left.set()

    def exchange() -> None:
        try:
            future.set_result(_exchange(http, place, account, body, headers))
        except Exception as error:
            future.set_result(_broken(error, place, has_left=left.is_set()))

    try:
        http = http_client(base_url(place))
    except httpx2.ConnectError as error:
        return _broken(error, place, has_left=False)
    http.event_hooks["request"].append(leave)
    with http:
        Thread(target=exchange, name="live send", daemon=True).start()
        try:
            while not wait([future], timeout=0.25).done:
                meanwhile()
        finally:
            given_up.set()
    return future.result()


def _exchange(http: httpx2.Client, place: Place, account: Account, body: Json, headers: dict[str, str]) -> Answer:
    import anthropic

    account = replace(account, key=google_token(account)) if account.private_key else account
    client, start = client_for(place, account, http), time.monotonic()
    # These two clients move the model into the path, so they need the body as data.
    sent: dict[str, Any] = {"body": body} if place.platform in (BEDROCK, VERTEX) else {"content": dumps(body)}
    try:
        response = client.post(
            "/v1/messages", cast_to=httpx2.Response, options={"headers": headers}, stream=True, **sent
        )
    except anthropic.APIStatusError as error:
        said = as_text(_masked(_reason_in(error.body), account))
        answer = not_served(error.status_code, said, error.response.headers.get("retry-after", ""))
        has_worked = place.platform != CLAUDE_API and error.status_code in _AFTER_WORK
        return replace(answer, state=State.UNSURE) if has_worked else answer
    first_byte, data = time.monotonic(), bytearray()
    try:
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) > LARGEST_ANSWER or time.monotonic() - start > network.SILENCE_SECONDS:
                return Answer(State.UNSURE, "The answer did not end.")
    finally:
        response.close()
    answer = _read(_reply(bytes(data), response.headers.get("content-type", "")), place, account)
    end = time.monotonic()
    return replace(answer, duration_ms=round((end - start) * 1000), first_byte_ms=round((first_byte - start) * 1000))


def _reason_in(body: object) -> str:
    """Google may put its error in a list, and Bedrock has a bare message."""
    outer = as_dict(body[0] if isinstance(body, list) and body else body)
    return as_text(as_dict(outer.get("error")).get("message") or outer.get("message") or outer.get("Message"))


def not_served(status: int, said: str, retry_after: str = "") -> Answer:
    quoted = f" It said: {one_line(said, 1000)}" if said else ""
    if status in _REFUSALS:
        return Answer(State.REFUSED, _REFUSALS[status] + quoted)
    if status in _OBSTACLES or status < 500:
        problem = _OBSTACLES.get(status, f"The upstream answered with status {status}.") + quoted
        seconds = int(retry_after) if retry_after.isdecimal() and len(retry_after) < 9 else None
        return Answer(State.TURNED_AWAY, problem, busy=status in (429, 529), retry_after=seconds)
    return Answer(State.UNSURE, f"The API failed with status {status}.{quoted}")


def _reply(data: bytes, content_type: str) -> Reply:
    try:
        if "amazon.eventstream" in content_type:
            return assemble(aws_events(data))
        return assemble(sse_events(data.decode())) if "event-stream" in content_type else Reply(as_dict(loads(data)))
    except (ValueError, RecursionError):
        return Reply(None)


def _read(reply: Reply, place: Place, account: Account) -> Answer:
    message = as_dict(_masked(reply.message, account))
    if said := as_text(as_dict(message.get("error")).get("message")):
        return Answer(State.UNSURE, f"The API broke off its answer. It said: {one_line(said, 1000)}")
    if reply.cut_short:
        return Answer(State.UNSURE, "The answer was cut off.")
    if not isinstance(as_dict(message.get("usage")).get("input_tokens"), int):
        return Answer(State.UNSURE, f"The answer was not a message from the Claude API. Check {variable_for(place)}.")
    return Answer(State.ANSWERED, message=message)


def _masked(value: Any, account: Account) -> Any:
    """A gateway may echo a key, whatever it looks like, and AWS quotes the request whose signature it refuses."""
    data = dumps(value)
    for secret in account.secrets:
        if len(secret) >= _SHORTEST_KEY:
            data = data.replace(dumps(secret)[1:-1], b"[key]")
    return loads(mask(data))


def _broken(error: Exception, place: Place, *, has_left: bool) -> Answer:
    """Only the kind of error is told, since its text may quote a header."""
    cause = error.__cause__ if isinstance(error.__cause__, httpx2.HTTPError) else error
    if isinstance(cause, network.NOT_CONNECTED):
        why = network.why_not_connected(cause, base_url(place), variable_for(place))
        return Answer(State.TURNED_AWAY, f"The upstream could not be reached, so nothing was sent. {why}")
    if not has_left:
        why = str(error) if isinstance(error, Unusable) else f"The SDK could not prepare it ({type(error).__name__})."
        return Answer(State.TURNED_AWAY, f"The call was not sent. {why}")
    if isinstance(cause, httpx2.TimeoutException):
        return Answer(State.UNSURE, f"The upstream said nothing for {network.SILENCE_SECONDS // 60} minutes.")
    return Answer(State.UNSURE, f"The answer was cut off ({type(cause).__name__}).")
