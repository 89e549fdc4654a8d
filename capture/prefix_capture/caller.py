"""The line of the application that made a call."""

import asyncio
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from itertools import dropwhile
from pathlib import Path
from types import FrameType
from typing import Any

import anthropic

_SDK = Path(anthropic.__file__).parent
_RETRY_LOOP = str(_SDK / "_base_client.py"), "_request"
_EVENT_LOOP = asyncio.Handle._run.__code__
_MOST_WAITERS = 10


class _Owner(Enum):
    APPLICATION = auto()
    PACKAGE = auto()  # A framework around the SDK, or an application that is itself installed.
    PYTHON_OR_SDK = auto()


def calling_line() -> str:
    """Such as `shop/chat.py:88`. Empty if no code but Python's and the SDK's leads to the call."""
    in_package = ""
    # Below the SDK's retry loop lies only middleware.
    for frame in dropwhile(lambda one: (one.f_code.co_filename, one.f_code.co_name) != _RETRY_LOOP, _frames()):
        owner, name = _describe(frame.f_code.co_filename)
        if owner is _Owner.APPLICATION:
            return f"{name}:{frame.f_lineno}"
        if owner is _Owner.PACKAGE:
            in_package = in_package or f"{name}:{frame.f_lineno}"
    return in_package


def _frames() -> Iterator[FrameType]:
    """Innermost first. A task's stack goes on in the task that waits for it, not in whatever runs the event loop."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code is not _EVENT_LOOP:
        yield frame
        frame = frame.f_back
    future: Any = asyncio.current_task() if frame else None
    for _ in range(_MOST_WAITERS):
        if (future := _waiter(future)) is None:
            return
        if isinstance(future, asyncio.Task):
            yield from reversed(list(_suspended(future.get_coro())))


def _waiter(future: Any) -> Any:
    """`await`, `gather`, `wait_for` and task groups each leave a callback that leads there. No public API does."""
    for callback, _ in getattr(future, "_callbacks", None) or ():
        owner = getattr(callback, "__self__", None)
        held = [owner, getattr(owner, "_parent_task", None), *getattr(callback, "args", ())]
        for cell in getattr(callback, "__closure__", None) or ():
            with suppress(ValueError):  # The cell is empty.
                held.append(cell.cell_contents)
        for one in held:
            if isinstance(one, asyncio.Future) and one is not future:
                return one
    return None


def _suspended(coroutine: Any) -> Iterator[FrameType]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame
        coroutine = coroutine.cr_await


@lru_cache(maxsize=2048)
def _describe(filename: str) -> tuple[_Owner, str]:
    """Whose file it is, and its name without the folders of this machine."""
    if filename.startswith("<"):
        return _Owner.APPLICATION if filename in ("<stdin>", "<string>") else _Owner.PYTHON_OR_SDK, filename
    path = Path(filename).absolute()
    if path.is_relative_to(_SDK) or path.is_relative_to(sysconfig.get_path("scripts")):
        return _Owner.PYTHON_OR_SDK, ""
    for folder in path.parents:
        if folder.name in ("site-packages", "dist-packages"):
            return _Owner.PACKAGE, path.relative_to(folder).as_posix()
    if path.is_relative_to(sysconfig.get_path("stdlib")):
        return _Owner.PYTHON_OR_SDK, ""
    nearest_first = sorted((Path(entry).absolute() for entry in sys.path), key=lambda root: -len(root.parts))
    for root in (Path.cwd(), *nearest_first):
        if root != root.parent and path.is_relative_to(root):
            return _Owner.APPLICATION, path.relative_to(root).as_posix()
    return _Owner.APPLICATION, path.name
