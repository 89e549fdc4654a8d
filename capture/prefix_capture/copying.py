"""Copy a response's body while the application reads it, at the application's own pace."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from typing import Any

import httpx2


class _Copying:
    """`on_end` is called when the body is closed, as httpx does after its end or an error, and when it is let go."""

    def __init__(self, body: Any, on_chunk: Callable[[bytes], None], on_end: Callable[[], None]) -> None:
        self._body, self._on_chunk, self._on_end = body, on_chunk, on_end

    @property
    def elapsed(self) -> Any:
        """`httpx2.Response.elapsed` looks for it here."""
        return self._body.elapsed

    def __del__(self) -> None:
        self._on_end()


class CopyingBody(_Copying, httpx2.SyncByteStream):
    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._body:
            self._on_chunk(chunk)
            yield chunk

    def close(self) -> None:
        self._on_end()
        self._body.close()


class AsyncCopyingBody(_Copying, httpx2.AsyncByteStream):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = aiter(self._body)
        try:
            async for chunk in chunks:
                self._on_chunk(chunk)
                yield chunk
        finally:
            if isinstance(chunks, AsyncGenerator):
                await chunks.aclose()

    async def aclose(self) -> None:
        self._on_end()
        await self._body.aclose()
