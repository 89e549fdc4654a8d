"""Locks across threads, processes and machines. They hold no transaction, and are freed when their holder dies.

PostgreSQL lends its advisory locks. With SQLite every process shares the data folder, so a file lock serves.
A thread may take a lock that it already holds.
"""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from filelock import FileLock, Timeout

from inspector.projects.models import Project

POLL_SECONDS = 0.05


class Busy(Exception):
    """Someone else held the lock for the whole timeout."""


def project_lock(
    project: Project, *, timeout: float | None = None, waiting: Callable[[], None] | None = None
) -> AbstractContextManager[None]:
    """Be the only one who changes this project's calls and analysis. Take it outside any transaction.

    `waiting` is called again and again until the lock is free. A job reports there, so that it can be cancelled.
    """
    return exclusive(f"project-{project.pk}", timeout=timeout, waiting=waiting)


@contextmanager
def exclusive(name: str, *, timeout: float | None = None, waiting: Callable[[], None] | None = None) -> Iterator[None]:
    lock = _AdvisoryLock(name) if connection.vendor == "postgresql" else _FolderLock(name)
    started = time.monotonic()
    while not lock.take():
        if timeout is not None and time.monotonic() - started >= timeout:
            raise Busy(name)
        if waiting:
            waiting()
        time.sleep(POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


class _FolderLock:
    def __init__(self, name: str) -> None:
        self._file = FileLock(settings.DATA_DIR / "locks" / name, is_singleton=True)

    def take(self) -> bool:
        try:
            self._file.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def release(self) -> None:
        self._file.release()


class _AdvisoryLock:
    """Held by the connection that does the work, so the work cannot go on once the lock is lost."""

    def __init__(self, name: str) -> None:
        self._key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)

    def take(self) -> bool:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_try_advisory_lock(%s)", [self._key])
            return bool(cursor.fetchone()[0])

    def release(self) -> None:
        # A broken connection has let go already, and the error that broke it is the one to show.
        with suppress(DatabaseError), connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [self._key])
