"""Uploaded files on their way to a worker, which may be on another machine: compressed, encrypted, in the database."""

import io
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import accumulate
from typing import IO, Any, BinaryIO

import zstandard

from inspector.conversations.models import Upload, UploadChunk
from inspector.formats.reading import LogFile
from inspector.projects.sealing import seal, unseal

CHUNK_BYTES = 8 * 1024**2


def keep(upload: Upload, files: Iterable[IO[bytes]]) -> None:
    """Store the files one after another. `upload.pending_files` tells them apart again."""
    for number, chunk in enumerate(_chunks(files)):
        UploadChunk.objects.create(upload=upload, number=number, sealed=seal(zstandard.compress(chunk, 1)))


def discard(upload: Upload) -> None:
    upload.chunks.all().delete()
    Upload.objects.filter(pk=upload.pk).update(pending_files=[])


def pending_files(upload: Upload) -> list[LogFile]:
    @lru_cache(maxsize=2)
    def chunk(number: int) -> bytes:
        return zstandard.decompress(unseal(bytes(upload.chunks.get(number=number).sealed)))

    def open_file(start: int, size: int) -> BinaryIO:
        return io.BufferedReader(_Stretch(chunk, start, size), 64 * 1024)

    starts = accumulate((size for _, size in upload.pending_files), initial=0)
    return [
        LogFile(name, partial(open_file, start, size))
        for (name, size), start in zip(upload.pending_files, starts, strict=False)
    ]


def _chunks(files: Iterable[IO[bytes]]) -> Iterator[bytes]:
    chunk = bytearray()
    for file in files:
        while piece := file.read(CHUNK_BYTES - len(chunk)):
            chunk += piece
            if len(chunk) == CHUNK_BYTES:
                yield bytes(chunk)
                chunk.clear()
    yield bytes(chunk)


class _Stretch(io.RawIOBase):
    """One file among the chunks. Nothing decrypted ever reaches a disk."""

    def __init__(self, chunk: Any, start: int, size: int) -> None:
        self._chunk, self._start, self._size, self._position = chunk, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._size - self._position)
        if wanted <= 0:
            return 0
        number, offset = divmod(self._start + self._position, CHUNK_BYTES)
        data = self._chunk(number)[offset : offset + wanted]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
