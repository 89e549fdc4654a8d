"""Keep a watch going until it is told to stop."""

import os
import signal
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from django.db import DatabaseError

from inspector.conversations.ingest.analysing import analyse
from inspector.conversations.ingest.importing import upload_name
from inspector.conversations.models import Upload
from inspector.conversations.watch.files import look
from inspector.conversations.watch.watcher import Watcher
from inspector.engine.figures import counted
from inspector.engine.jsondata import digest
from inspector.formats.labels import Labels
from inspector.formats.reading import Skipped
from inspector.jobs.locks import Busy, exclusive
from inspector.projects.models import Project

_SECONDS_BETWEEN_LOOKS = 1.0


class WatchEnded(Exception):
    """The message is for the person who started it."""


def upload_for(project: Project, paths: Sequence[str]) -> Upload:
    """The same paths go on with the same upload, in whatever order and from whatever folder they are named."""
    absolute = sorted({os.path.abspath(path) for path in paths})  # noqa: PTH100
    key = digest(b"\0".join(map(os.fsencode, absolute))).hex()
    name = f"Watched: {upload_name([Path(path).name or path for path in absolute])}"
    return project.uploads.get_or_create(watch_key=key, defaults={"name": name})[0]


def watcher_of(upload: Upload, paths: Sequence[str], warn: Callable[[Skipped], None]) -> Watcher:
    return Watcher(upload, partial(look, paths, upload.created_at.timestamp()), warn)


def watch(
    project: Project, paths: Sequence[str], labels: Labels, say: Callable[[str], None], warn: Callable[[Skipped], None]
) -> None:
    """Ctrl-C or SIGTERM ends it after one last look, and a second one at once. `labels` go to calls from now on."""
    upload = upload_for(project, paths)
    try:
        with exclusive(f"watch-{upload.pk}", timeout=0):
            upload.labels = labels
            upload.save(update_fields=["labels"])
            _run(watcher_of(upload, paths, warn), say)
    except Busy:
        raise WatchEnded("another process is watching these paths for this project.") from None
    except (Upload.DoesNotExist, DatabaseError):
        if Upload.objects.filter(pk=upload.pk).exists():
            raise
        raise WatchEnded("its upload was deleted, so the watch has ended.") from None


def _run(watcher: Watcher, say: Callable[[str], None]) -> None:
    is_stopping, numbers = False, (signal.SIGINT, signal.SIGTERM)

    def stop(*details: object) -> None:
        nonlocal is_stopping
        is_stopping = True
        for number in numbers:
            signal.signal(number, signal.default_int_handler)

    for number in numbers:
        signal.signal(number, stop)
    say("Watching. Ctrl-C stops it.")
    analyse(watcher.upload.project)  # What a killed watch had stored.
    is_last = False
    while not is_last:
        is_last = is_stopping
        watcher.poll(without_rest=is_last)
        if news := watcher.keeper.take_counts():
            say(f"Read {counted(news.total(), 'call')}: {', '.join(f'{n:,} {fate}' for fate, n in news.items())}.")
        time.sleep(0 if is_stopping else _SECONDS_BETWEEN_LOOKS)
    say("Stopped.")
