"""The `analyze` command: a report on log files, without Django, a database or a data folder."""

from inspector.analyze.command import main

__all__ = ["main"]
