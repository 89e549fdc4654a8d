"""Read a batch from its request, within the limits."""

import gzip
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from django.http import HttpRequest

from inspector.sources import limits
from inspector.sources.limits import Refused

_PATIENCE_SECONDS = 3
_PIECE_BYTES = 2**20
_room = threading.BoundedSemaphore(limits.READ_AT_ONCE)


@contextmanager
def body_of(request: HttpRequest) -> Iterator[bytes]:
    """Decompressed. Only a few requests hold theirs at a time."""
    encoding = request.headers.get("Content-Encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip"):
        raise Refused(415, "send the batch plain, or with Content-Encoding: gzip.")
    _check_size(int(request.META.get("CONTENT_LENGTH") or 0))
    if not _room.acquire(timeout=_PATIENCE_SECONDS):
        raise Refused(429, "the server is busy with other batches.")
    try:
        yield _gunzipped(cast(IO[bytes], request)) if encoding == "gzip" else request.read()
    finally:
        _room.release()


def _gunzipped(stream: IO[bytes]) -> bytes:
    body = bytearray()
    try:
        with gzip.GzipFile(fileobj=stream, mode="rb") as file:
            while piece := file.read(_PIECE_BYTES):
                body += piece
                _check_size(len(body))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise Refused(400, "the body is not gzip, or is cut off.") from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > limits.BATCH_BYTES:
        raise Refused(413, f"a batch may hold at most {limits.BATCH_BYTES // 2**20} MB, also once it is decompressed.")
