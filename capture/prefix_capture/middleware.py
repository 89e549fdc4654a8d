"""The middleware. All that it does on the application's thread is here, and none of it may raise."""

import asyncio
import json
import os
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal

import anthropic
import httpx2
from anthropic import APIRequest, APIResponse, AsyncAPIResponse, AsyncCallNext, CallNext

from prefix_capture.attempt import Attempt
from prefix_capture.caller import calling_line
from prefix_capture.context import current_conversation, current_labels
from prefix_capture.copying import AsyncCopyingBody, CopyingBody
from prefix_capture.destinations import destination_of
from prefix_capture.hashing import check_key
from prefix_capture.outbox import Outbox, outbox_for
from prefix_capture.problems import contained
from prefix_capture.sampling import lot_of


class Capture(anthropic.Middleware):
    """Records each attempt at a Messages call, for sync and async clients alike. Put it last in `middleware`.

    Args:
        to: A file, or the address of a Prefix Inspector server.
        labels: For every call, such as `{"app": "shop", "release": "1.4.0"}`.
        token: The project's recording token. By default the one in the address, or `PREFIX_CAPTURE_TOKEN`.
        source: This sender's name on the server. By default the `app` label, or the program's name.
        sample: The share of conversations to keep.
        hash_key: Replace all text by digests under this key. None is refused, since it may be a setting that is unset.
    """

    def __init__(
        self,
        to: str | os.PathLike[str],
        *,
        labels: Mapping[str, object] | None = None,
        token: str | None = None,
        source: str | None = None,
        sample: float = 1.0,
        hash_key: str | Literal[False] = False,
    ) -> None:
        if not 0 <= sample <= 1:
            raise ValueError("`sample` is the share of conversations to keep, from 0 to 1.")
        if hash_key is not False:
            check_key(hash_key)
        self._labels, self._sample, self._hash_key = dict(labels or {}), float(sample), hash_key or None
        self._destination = destination_of(to, token, str(source or self._labels.get("app") or _program())[:200])

    @property
    def dropped(self) -> int:
        """How many calls for this destination the process has had to drop."""
        return outbox_for(self._destination).dropped

    def flush(self, timeout: float = 5.0) -> bool:
        """Wait until the calls that have ended are delivered, and say whether they were."""
        return outbox_for(self._destination).flush(timeout)

    def handle(self, request: APIRequest, call_next: CallNext) -> APIResponse[Any]:
        if not (attempt := self._begin(request)):
            return call_next(request)
        try:
            response = call_next(request)
        except BaseException as error:
            self._failed(attempt, request, error)
            raise
        self._answered(attempt, response, CopyingBody)
        return response

    async def handle_async(self, request: APIRequest, call_next: AsyncCallNext) -> AsyncAPIResponse[Any]:
        if not (attempt := self._begin(request)):
            return await call_next(request)
        try:
            response = await call_next(request)
        except BaseException as error:
            self._failed(attempt, request, error)
            raise
        self._answered(attempt, response, AsyncCopyingBody)
        return response

    def _begin(self, request: APIRequest) -> Attempt | None:
        with contained("record a call"):
            # The cloud clients rewrite the path later.
            if request.method.lower() != "post" or request.url.partition("?")[0] != "/v1/messages":
                return None
            conversation, lot = current_conversation(), None
            if 0 < self._sample < 1:
                with contained("sample a call, so it is kept"):
                    lot = lot_of(request.json, conversation)
            if not self._sample or (lot is not None and lot >= self._sample):
                return None
            caller = ""
            with contained("find the calling line"):
                caller = calling_line()
            attempt = Attempt(
                labels=current_labels(self._labels),
                caller=caller,
                conversation=conversation,
                sample=self._sample,
                hash_key=self._hash_key,
            )
            outbox_for(self._destination).begin(attempt)
            return attempt
        return None

    def _answered(self, attempt: Attempt, response: Any, copying: type[CopyingBody | AsyncCopyingBody]) -> None:
        outbox = outbox_for(self._destination)
        with contained("record a call"):
            # Later middleware may have answered by itself, without a call.
            if isinstance(raw := getattr(response, "http_response", None), httpx2.Response):
                attempt.answered(raw)
                try:
                    attempt.received(raw.content)
                except httpx2.ResponseNotRead:
                    attempt.first_byte_ms = attempt.duration_ms
                    attempt.answer_encoding = raw.headers.get("content-encoding", "")
                    raw.stream = copying(raw.stream, attempt.received, partial(_end, outbox, attempt))
                else:
                    outbox.end(attempt)
                return
        outbox.forget(attempt)

    def _failed(self, attempt: Attempt, request: APIRequest, error: BaseException) -> None:
        outbox = outbox_for(self._destination)
        with contained("record a call"):
            attempt.note_time()
            if isinstance(error, anthropic.APIConnectionError):
                timed_out = isinstance(error, anthropic.APITimeoutError)
                attempt.failure = "timeout_error" if timed_out else "connection_error"
                attempt.sent(error.request)
            elif isinstance(error, asyncio.CancelledError | KeyboardInterrupt):
                attempt.failure, attempt.body = "cancelled", json.dumps(request.json).encode()
            if attempt.failure:  # With any other error, such as a missing key, nothing was sent.
                outbox.end(attempt)
        outbox.forget(attempt)


def _end(outbox: Outbox, attempt: Attempt) -> None:
    with contained("record a call"):
        outbox.end(attempt)


def _program() -> str:
    path = Path(sys.argv[0] if sys.argv else "")
    name = path.parent.name if path.stem == "__main__" else path.stem
    return "python" if name in ("", "-", "-c", "-m") else name
