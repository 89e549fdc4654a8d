"""What goes wrong in here is logged once, and never raised into the application."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("prefix_capture")
_said: set[str] = set()


def warn_once(message: str) -> None:
    if message not in _said:
        _said.add(message)
        logger.warning("prefix-capture: %s", message)


@contextmanager
def contained(task: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Only its kind, since its message may quote a prompt or a key.
        warn_once(f"Could not {task} ({type(error).__name__}).")
