"""Attempts wait here, in bounded memory, for a background thread that turns them into lines and delivers them."""

import atexit
import math
import multiprocessing.util
import os
import threading
import time
from collections import deque

from prefix_capture.attempt import Attempt
from prefix_capture.destinations import Batch, File, Refused, Server, TooLarge, Unavailable
from prefix_capture.lines import line_of
from prefix_capture.problems import contained, logger, warn_once

MOST_WAITING = 64_000_000  # Bytes.
LARGEST_BATCH = 8_000_000
WAIT_AT_EXIT = 5.0  # Seconds without progress.
_LOOK_EVERY = 0.2
_RETRY_PAUSE = 0.5
_TRIES_IN_FLUSH = 3
_LONGEST_FILLING = 0.5
_IDLE = 30.0
_LOG_PAUSE = 60.0

_outboxes: dict[tuple[int, File | Server], "Outbox"] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_outboxes.clear)


def outbox_for(destination: File | Server) -> "Outbox":
    """One for each process, so a forked child starts empty and with new locks, even if no fork handler ran."""
    key = os.getpid(), destination
    return _outboxes.get(key) or _outboxes.setdefault(key, Outbox(destination))


class Outbox:
    def __init__(self, destination: File | Server) -> None:
        self.dropped = 0
        self._destination, self._pid = destination, os.getpid()
        self._in_pool = multiprocessing.current_process().daemon  # Its parent may kill it at any moment.
        # Reentrant, since the garbage collector may end a forgotten stream at any moment.
        self._changed = threading.Condition(threading.RLock())
        self._thread: threading.Thread | None = None
        self._open: set[Attempt] = set()
        self._waiting: deque[tuple[Attempt, int]] = deque()
        self._bytes = 0
        self._ended = self._taken = self._settled = 0  # How many attempts have got so far, or were dropped.
        self._failures = self._flushing = self._reported = self._logged = 0
        self._dropped_until, self._logged_at = 0.0, -math.inf
        self._overflowed = self._exiting = self._gave_up = False
        atexit.register(self._at_exit)
        # A child of `multiprocessing` leaves without running `atexit`.
        multiprocessing.util.Finalize(None, self._at_exit, exitpriority=0)

    def begin(self, attempt: Attempt) -> None:
        with self._changed:
            if self._thread is None:
                thread = threading.Thread(target=self._run, name="prefix-capture", daemon=True)
                thread.start()
                self._thread = thread
            self._open.add(attempt)

    def forget(self, attempt: Attempt) -> None:
        self._open.discard(attempt)

    def end(self, attempt: Attempt) -> None:
        """Only the first time counts, and only in the process where it began."""
        if attempt not in self._open or os.getpid() != self._pid:
            return
        self._queue(attempt)
        thread = threading.current_thread()
        in_exit_handler = thread is threading.main_thread() and not thread.is_alive()
        if (self._exiting or in_exit_handler) and thread is not self._thread:  # Nothing later will wait for it.
            self._at_exit()

    def flush(self, timeout: float) -> bool:
        """Whether all that has ended so far was delivered. It gives up early on a destination that keeps failing."""
        with self._changed:
            ended, failures, dropped = self._ended, self._failures + _TRIES_IN_FLUSH, self.dropped
            self._flushing += 1
            self._changed.notify_all()
            try:
                self._changed.wait_for(lambda: self._settled >= ended or self._failures >= failures, timeout)
            finally:
                self._flushing -= 1
            return self._settled >= ended and self.dropped == dropped

    def _queue(self, attempt: Attempt) -> None:
        with self._changed:
            if attempt not in self._open:
                return
            self._open.discard(attempt)
            size = attempt.size
            self._waiting.append((attempt, size))
            self._bytes += size
            self._ended += 1
            while self._bytes > MOST_WAITING and len(self._waiting) > 1:
                self._drop(self._take().started)
                self._overflowed = True
            if self._is_urgent():
                self._changed.notify_all()

    def _take(self) -> Attempt:
        attempt, size = self._waiting.popleft()
        self._bytes -= size
        self._taken += 1
        return attempt

    def _at_exit(self) -> None:
        if os.getpid() != self._pid or self._gave_up:
            return
        self._exiting = True
        for stream in [attempt for attempt in self._open.copy() if attempt.status]:
            self._queue(stream)
        ended, settled = self._ended, -1
        while settled < self._settled < ended:  # Hashing a backlog can take longer than one wait.
            settled = self._settled
            self.flush(WAIT_AT_EXIT)
        if lost := self._ended - self._settled:
            self._gave_up = True
            logger.warning("prefix-capture: The process ends with %d calls not delivered.", lost)
        self._log_drops()

    def _run(self) -> None:
        while self._wait_for_work():
            with contained("deliver calls"):
                self._deliver_some()
            self._log_drops(at_most_every=_LOG_PAUSE)

    def _wait_for_work(self) -> bool:
        """It looks now and then, since being woken would delay the call that has just ended. An idle thread ends."""
        idle_at = time.monotonic() + _IDLE
        with self._changed:
            while self._waiting or self._open or time.monotonic() < idle_at:
                self._changed.wait_for(self._is_urgent, _LOOK_EVERY)
                if self._waiting:
                    return True
            self._thread = None
            return False

    def _is_urgent(self) -> bool:
        return bool(self._waiting and (self._flushing or self._in_pool or self._bytes > LARGEST_BATCH))

    def _deliver_some(self) -> None:
        starts, lines = self._next_lines()
        done, count = 0, len(lines)
        try:
            while part := lines[done : done + count]:
                try:
                    if not self._deliver(Batch(b"".join(part), self.dropped - self._reported)):
                        self._drop(*starts[done : done + count])
                except Refused as reason:
                    if isinstance(reason, TooLarge) and len(part) > 1:  # A proxy may take less than the server.
                        count = len(part) // 2
                        continue
                    warn_once(f"{reason} Its calls are dropped.")
                    self._drop(*starts[done : done + count])
                done += len(part)
        finally:
            with self._changed:
                self._drop(*starts[done:])
                self._settled = self._taken
                self._changed.notify_all()

    def _next_lines(self) -> tuple[list[float], list[bytes]]:
        """The oldest attempts that fit in a batch: when they started, and their lines."""
        starts: list[float] = []
        lines: list[bytes] = []
        room, deadline = LARGEST_BATCH, time.monotonic() + _LONGEST_FILLING
        while time.monotonic() < deadline:
            with self._changed:
                self._overflowed = False
                if not self._waiting:
                    break
                attempt = self._take()
            line = b""
            with contained("record a call"):
                line = line_of(attempt, self._dropped_until)
            with self._changed:
                if not line:
                    self._drop(attempt.started)
                elif lines and len(line) > room:
                    self._waiting.appendleft((attempt, attempt.size))
                    self._bytes += attempt.size
                    self._taken -= 1
                    break
                else:
                    starts.append(attempt.started)
                    lines.append(line)
                    room -= len(line)
        return starts, lines

    def _deliver(self, batch: Batch) -> bool:
        """Try until it is taken or refused, or until newer calls are dropped: it holds the oldest."""
        while True:
            try:
                self._destination.deliver(batch)
            except Unavailable as reason:
                warn_once(f"{reason} Calls wait in memory, and the oldest are dropped when that is full.")
            else:
                self._reported += batch.dropped
                return True
            with self._changed:
                self._failures += 1
                self._changed.notify_all()
            self._log_drops(at_most_every=_LOG_PAUSE)
            time.sleep(_RETRY_PAUSE)
            if self._overflowed:
                return False

    def _drop(self, *starts: float) -> None:
        with self._changed:
            self.dropped += len(starts)
            self._dropped_until = max([self._dropped_until, *starts])

    def _log_drops(self, at_most_every: float = 0) -> None:
        if self.dropped > self._logged and time.monotonic() - self._logged_at >= at_most_every:
            self._logged, self._logged_at = self.dropped, time.monotonic()
            logger.warning("prefix-capture: Calls were lost. Dropped so far: %d.", self.dropped)
