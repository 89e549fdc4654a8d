"""Keep a long-running command alive until it is told to stop."""

import logging
import os
import signal
import sys
import time
from typing import NoReturn

from django.db import connection

from inspector.jobs.worker import Worker

logger = logging.getLogger(__name__)


def run_until_stopped(worker: Worker | None, announcement: str) -> NoReturn:
    """Wait for Ctrl-C or SIGTERM, hand back the running jobs, and exit. A second signal exits at once."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = 1
    try:
        try:
            connection.close()
            print(f"{announcement} (Ctrl-C stops it)", flush=True)  # Only now is that true.
            while worker is None or worker.is_running():
                time.sleep(0.5)
            logger.error("The worker stopped unexpectedly.")
        except KeyboardInterrupt:
            status = 0
        if worker:
            worker.stop()
    finally:
        sys.stdout.flush()
        os._exit(status)  # A normal exit would join the pool's threads, and one may be waiting on a hung call.
