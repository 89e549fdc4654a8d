"""The copy of one call that the recorder keeps while it passes through."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Self

import httpx2
import msgspec
from django.utils import timezone

from inspector.engine.calls.call import Call, Source
from inspector.formats import limits
from inspector.formats.exchange import CallBuilder, Exchange, headers_of
from inspector.formats.logged_labels import is_label_header
from inspector.formats.masking import harmless_headers, mask_url

# As from a company's proxy that blocks the API, or a network that wants a sign-in.
_WEB_PAGE = {"type": "error", "error": {"type": "api_error", "message": "Prefix Inspector: the answer was a web page."}}


class Recording(msgspec.Struct, kw_only=True):
    """All but the request's body. The caller's key is never in it, and the answer and labels are unmasked until `call`.

    It is stored while it waits, perhaps through an upgrade: keep the fields' names, and give a new one a default.
    """

    token_id: int
    url: str
    headers: dict[str, str]
    body_encoding: str
    label_headers: dict[str, str] = {}
    started: datetime = msgspec.field(default_factory=timezone.now)
    monotonic_start: float = msgspec.field(default_factory=time.monotonic)
    status: int | None = None
    answer_headers: dict[str, str] = {}
    answer: bytearray = bytearray()
    first_byte_ms: int | None = None
    duration_ms: int | None = None
    is_whole: bool = False

    @classmethod
    def begin(cls, token_id: int, url: str, headers: Mapping[str, str]) -> Self:
        sent = headers_of(headers)
        return cls(
            token_id=token_id,
            url=mask_url(url),
            headers=harmless_headers(sent),
            body_encoding=sent.get("content-encoding", ""),
            label_headers={name: _as_typed(value) for name, value in sent.items() if is_label_header(name)},
        )

    def copied(self, answer: httpx2.Response) -> Iterator[bytes]:
        self.status, self.answer_headers = answer.status_code, dict(answer.headers)
        for piece in answer.iter_raw():
            self.duration_ms = self._elapsed_ms()
            if self.first_byte_ms is None:
                self.first_byte_ms = self.duration_ms
            if len(self.answer) < limits.RECORD.most:
                self.answer += piece
            yield piece
        self.duration_ms, self.is_whole = self._elapsed_ms(), True

    def failed(self, status: int, error: bytes) -> None:
        """No answer came, so the call is kept with the one that the recorder gave."""
        self.status, self.answer_headers, self.answer = status, {}, bytearray(error)
        self.duration_ms, self.is_whole = self._elapsed_ms(), True

    def call(self, body: bytes, source: Source, builder: CallBuilder) -> Call | None:
        """Masked. Raises ValueError if neither body can be read."""
        exchange = Exchange(
            url=self.url,
            request_headers=self.headers | self.label_headers,
            request_body=_decoded(body, self.body_encoding),
            status=self.status,
            response_headers=self.answer_headers,
            response_body=_decoded(bytes(self.answer), self.answer_headers.get("content-encoding", "")),
            started=self.started,
            first_byte_ms=self.first_byte_ms,
            duration_ms=self.duration_ms,
            source=source,
        )
        call = builder.from_exchange(exchange)
        if call and not (call.response or call.error) and "html" in self.answer_headers.get("content-type", ""):
            return replace(call, response=_WEB_PAGE)
        # A caller may hang up on the last event, and then nothing is missing.
        if call and not self.is_whole and not call.reply.get("stop_reason"):
            return replace(call, cut_short=True)
        return call

    def _elapsed_ms(self) -> int:
        return round((time.monotonic() - self.monotonic_start) * 1000)


def _as_typed(header: str) -> str:
    """A server reads every header as Latin-1, but most clients send UTF-8."""
    try:
        return header.encode("latin-1").decode()
    except UnicodeError:
        return header


def _decoded(data: bytes, encoding: str) -> bytes:
    """Of a body that was cut, as much as can be decoded."""
    if not encoding:
        return data
    decoded = bytearray()
    with suppress(httpx2.DecodingError):
        for piece in httpx2.Response(200, headers={"content-encoding": encoding}, content=[data]).iter_bytes():
            decoded += piece
            limits.RECORD.check(len(decoded))
    return bytes(decoded)
