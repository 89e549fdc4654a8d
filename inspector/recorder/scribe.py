"""A thread that masks finished recordings and writes them to the spool. It never uses the database."""

import logging
import threading
from functools import cache
from queue import SimpleQueue

from inspector.formats.exchange import CallBuilder
from inspector.recorder import courier, spool
from inspector.recorder.recording import Recording

logger = logging.getLogger(__name__)

MOST_WAITING_BYTES = 256 * 2**20


def take(recording: Recording) -> None:
    """Returns at once and never raises, since the caller may still be waiting for the end of its answer."""
    try:
        with _starting:
            scribe = _scribe()
        scribe.add(recording)
    except Exception:
        logger.exception("A call was not recorded.")


def write(recording: Recording, builder: CallBuilder) -> None:
    try:
        if call := recording.call(builder):
            spool.add(recording.project, call)
            courier.wake()
    except Exception as error:
        # Another error's text might quote the body, which is not masked yet.
        reason = error.strerror if isinstance(error, OSError) else type(error).__name__
        logger.warning("A call was not recorded (%s).", reason)


class _Scribe(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="scribe", daemon=True)
        self._waiting: SimpleQueue[Recording] = SimpleQueue()
        self._waiting_bytes = 0
        self._counting = threading.Lock()
        self._builder = CallBuilder()

    def add(self, recording: Recording) -> None:
        with self._counting:
            if self._waiting_bytes > MOST_WAITING_BYTES:
                logger.warning("A call was not recorded: calls arrive faster than they can be written.")
                return
            self._waiting_bytes += recording.size
        self._waiting.put(recording)

    def run(self) -> None:
        while True:
            self._write(self._waiting.get())

    def _write(self, recording: Recording) -> None:
        write(recording, self._builder)
        with self._counting:
            self._waiting_bytes -= recording.size


_starting = threading.Lock()


@cache
def _scribe() -> _Scribe:
    scribe = _Scribe()
    scribe.start()
    return scribe
