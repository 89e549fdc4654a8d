"""Read a backup's file, and say plainly when it is not a whole one."""

import gzip
import json
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from inspector.web.backups import FORMAT, BackupError

NEWER = "this backup was made by a newer version. Upgrade Prefix Inspector first."
_FOREIGN = "this is not a file that `backup` wrote."
_DAMAGED = "the backup is damaged or cut short. Nothing was restored."
_UNREADABLE = (EOFError, ValueError, gzip.BadGzipFile, zlib.error)
_HEADER_BYTES = 1024**2
_BATCH_BYTES = 1024**2


class Table(NamedTuple):
    name: str
    columns: list[str]
    last_id: int | None
    batches: Iterator[list[list[Any]]]  # Use them up before asking for the next table.


class Backup:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = gzip.GzipFile(fileobj=file, mode="rb")
        try:
            header = json.loads(self._file.readline(_HEADER_BYTES))
            version = header["prefix_inspector_backup"]
        except (*_UNREADABLE, KeyError, TypeError):
            raise BackupError(_FOREIGN) from None
        if version != FORMAT:
            raise BackupError(NEWER)
        self.migrations: set[tuple[str, str]] = {(app, name) for app, name in header["migrations"]}
        self.key_check: bytes = header["key_check"].encode()

    def tables(self) -> Iterator[Table]:
        self._advance()
        while self._line != {"end": True}:
            match self._line:
                case {"table": str(name), "columns": list(columns), "last_id": last_id}:
                    yield Table(name, columns, last_id, self._batches(len(columns)))
                case _:
                    raise BackupError(_DAMAGED)
        self._advance()  # The checksum is compared at the end of the file.

    def _batches(self, width: int) -> Iterator[list[list[Any]]]:
        rows, size = [], self._advance()
        while isinstance(self._line, list) and len(self._line) == width:
            rows.append(self._line)
            size += self._advance()
            if size > _BATCH_BYTES:
                yield rows
                rows, size = [], 0
        yield rows

    def _advance(self) -> int:
        try:
            text = self._file.readline()
            self._line: Any = json.loads(text) if text else None
        except _UNREADABLE:
            raise BackupError(_DAMAGED) from None
        return len(text)
