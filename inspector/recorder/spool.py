"""Recordings on this machine's disk, a file each, until the database can take them.

A recording is not masked yet, so it is compressed and encrypted as an upload is. A file has a line for each
piece of the request's body, then `END_OF_BODY`, then a line for the rest.
"""

import secrets
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
from django.conf import settings

from inspector.projects.sealing import SealError, unpack
from inspector.recorder.recording import Recording

Item = TypeVar("Item")

DAMAGED = "The recording is damaged."
END_OF_BODY = b".\n"
_DRAFT_DAYS = 1  # No call stays open for so long.
_BATCH_BYTES, _BATCH_CALLS = 16 * 2**20, 50


def new_draft(project: str) -> Path:
    """Where to write a call while it is open."""
    return _folder() / f"{time.time_ns()}-{secrets.token_hex(4)}.{project}.part"


def publish(draft: Path) -> None:
    draft.rename(draft.with_suffix(".zst"))


def remove_old_drafts() -> None:
    """Those of the calls that were open when a server was killed."""
    for draft in _folder().glob("*.part"):
        if age_in_days(draft.name) > _DRAFT_DAYS:
            draft.unlink(missing_ok=True)


def files() -> list[Path]:
    """The oldest first."""
    return sorted(_folder().glob("*.zst"))


def project_of(file: Path) -> str:
    return file.stem.partition(".")[2]


def age_in_days(name: str) -> float:
    return (time.time_ns() - int(name.partition("-")[0])) / 86_400e9


def read(packed: bytes) -> tuple[Recording, bytes]:
    """With the request's body. Raises ValueError after a power cut, and SealError under another secret key."""
    body, found, rest = packed.rpartition(END_OF_BODY)
    if not (found and rest.endswith(b"\n")) or b"\0" in rest:
        raise ValueError(DAMAGED)
    recording = msgspec.msgpack.decode(unpack(rest.strip()), type=Recording)
    try:
        return recording, b"".join(map(unpack, body.split(b"\n")[:-1]))
    except SealError:
        raise ValueError(DAMAGED) from None


def in_batches(sizes: Iterable[tuple[Item, int]], most: int = _BATCH_CALLS) -> Iterator[list[Item]]:
    """As many calls as are worth one commit, and no more than fit in memory with ease."""
    batch: list[Item] = []
    total = 0
    for item, size in sizes:
        batch.append(item)
        total += size
        if total >= _BATCH_BYTES or len(batch) == most:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _folder() -> Path:
    return Path(settings.DATA_DIR) / "recorded"
