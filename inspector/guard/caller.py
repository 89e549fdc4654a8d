"""The line of the application that made a call."""

import sys
import sysconfig
from pathlib import Path
from traceback import walk_stack

_PLUMBING = ("anthropic", "httpx2", "inspector", "prefix_capture", "anyio")


def calling_line() -> str:
    """Such as `shop/chat.py:88`. A line in an installed package counts only if no other code leads to the call."""
    in_package = ""
    for frame, line in walk_stack(sys._getframe()):
        package, path = str(frame.f_globals.get("__name__")).partition(".")[0], Path(frame.f_code.co_filename)
        if package in ("_pytest", "pluggy"):
            break
        if package in _PLUMBING:
            continue
        if folder := next((one for one in path.parents if one.name in ("site-packages", "dist-packages")), None):
            in_package = in_package or f"{path.relative_to(folder).as_posix()}:{line}"
        elif not (path.is_relative_to(sysconfig.get_path("stdlib")) or path.name.startswith("<frozen")):
            return f"{(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()}:{line}"
    return in_package
