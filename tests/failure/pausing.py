"""The real command, which stands still in the middle of a write, so that a test can strike at a known moment.

Once one transaction with rows for the table PAUSE_IN has committed, it pauses within the next. It does so once,
and goes on when the file PAUSE_UNTIL exists.
"""

import os
import re
import sys
import threading
from pathlib import Path

from django.db import transaction
from django.db.backends.signals import connection_created

from inspector.cli import main
from tests.support.waiting import wait_until

PROGRAM = ("-m", "tests.failure.pausing")
STORING, ANALYSING = "conversations_storedcall", "conversations_storedverdict"
PAUSED = "Paused within a transaction."

_committed, _paused = threading.Event(), threading.Event()


def _pause(execute, sql, *arguments):
    result = execute(sql, *arguments)
    if re.match(rf'INSERT INTO "?{os.environ["PAUSE_IN"]}\b', sql) and not _paused.is_set():
        if _committed.is_set():
            _paused.set()
            print(PAUSED, flush=True)
            wait_until(Path(os.environ["PAUSE_UNTIL"]).exists, seconds=300)
        else:
            transaction.on_commit(_committed.set)
    return result


def _watch(connection, **details):
    connection.execute_wrappers[:] = [_pause]


if __name__ == "__main__":
    connection_created.connect(_watch)
    sys.exit(main())
