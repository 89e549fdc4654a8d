"""Receive a request's files into one anonymous temporary file.

Django's own handler keeps a named file open for each. A folder of thousands would pass the limit on open files,
and a killed server would leave logs, which may hold credentials, behind.
"""

import io
import tempfile
from functools import cached_property
from typing import IO, Any

from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler


class SharedSpoolHandler(FileUploadHandler):
    @cached_property
    def _spool(self) -> IO[bytes]:
        return tempfile.TemporaryFile()

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self._spool.write(raw_data)

    def file_complete(self, file_size: int) -> "UploadedFile[bytes]":
        part = _Part(self._spool, self._spool.tell() - file_size, file_size)
        # The smallest useful buffer, since there may be 50,000 of them.
        return UploadedFile(io.BufferedReader(part, 1024), self.file_name, self.content_type, file_size, self.charset)


class _Part(io.RawIOBase):
    """A stretch of the spool that reads as a file of its own."""

    def __init__(self, spool: IO[bytes], start: int, size: int) -> None:
        self._spool, self._start, self._size, self._position = spool, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._spool.seek(self._start + self._position)
        data = self._spool.read(max(0, min(len(buffer), self._size - self._position)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
