"""One attempt at a call, as the application's thread notes it: references and bytes, with nothing parsed."""

import time
from dataclasses import dataclass, field

import httpx2

LONGEST_ANSWER = 32 * 2**20
_OVERHEAD = 8 * 2**10  # Headers and the objects around them.


@dataclass(eq=False, kw_only=True, slots=True, repr=False)
class Attempt:
    labels: dict[str, str]
    caller: str
    conversation: str
    sample: float
    hash_key: str | None
    started: float = field(default_factory=time.time)
    monotonic_start: float = field(default_factory=time.monotonic)

    url: httpx2.URL | None = None
    headers: httpx2.Headers = field(default_factory=httpx2.Headers)
    body: bytes = b""

    status: int | None = None
    answer_headers: httpx2.Headers = field(default_factory=httpx2.Headers)
    answer: bytearray = field(default_factory=bytearray)
    answer_encoding: str = ""
    failure: str = ""  # Why no answer came, such as `timeout_error`.
    first_byte_ms: int | None = None
    duration_ms: int = 0

    @property
    def size(self) -> int:
        return len(self.body) + len(self.answer) + _OVERHEAD

    def sent(self, request: httpx2.Request) -> None:
        self.url, self.headers, self.body = request.url, request.headers, request.content

    def answered(self, response: httpx2.Response) -> None:
        # A request that follows a redirect holds no body of its own.
        self.sent((response.history[0] if response.history else response).request)
        self.status, self.answer_headers = response.status_code, response.headers
        self.note_time()

    def received(self, chunk: bytes) -> None:
        if len(self.answer) < LONGEST_ANSWER:
            self.answer += chunk
        self.note_time()

    def note_time(self) -> None:
        self.duration_ms = round((time.monotonic() - self.monotonic_start) * 1000)
