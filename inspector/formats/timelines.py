"""Calls without a time replay only with those of their file or, if each has a file of its own, of their folder.

Files of one call each replay in the natural order of their names. A longer file is known by its first two calls, so one
that grows from one call to two counts as new.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from inspector.engine.calls.call import Call
from inspector.engine.jsondata import digest
from inspector.formats.containers import natural_order
from inspector.formats.identity import FOLDER_TIMELINE, content_digest
from inspector.formats.pairing import CLAUDE_CODE_BODY

_FILE_NAME = re.compile(r"[^/\\]*$")


def name_of(first_calls: list[Call], repeat: int = 0) -> str:
    """Its first calls name a timeline, because they outlast renaming and growth. `repeat` tells equal starts apart."""
    return digest(b"".join(map(content_digest, first_calls)) + bytes(repeat))[:8].hex()


def by_folder(lone_calls: list[Call]) -> Iterator[Call]:
    folders: defaultdict[str, list[Call]] = defaultdict(list)
    for call in sorted(lone_calls, key=_place):
        folders[_FILE_NAME.sub("", call.source.file)].append(call)
    beginnings: Counter[bytes] = Counter()
    for calls in folders.values():
        beginning = content_digest(calls[0])
        timeline = FOLDER_TIMELINE + name_of(calls[:1], beginnings[beginning])
        beginnings[beginning] += 1
        yield from (replace(call, timeline=timeline) for call in calls)


def _place(call: Call) -> tuple[bool, int, list[str]]:
    """Claude Code names its bodies at random, but a conversation grows with each call."""
    if CLAUDE_CODE_BODY.search(call.source.file):
        length = len(call.request.messages) if call.request else call.usage.prompt if call.usage else 0
        return bool(call.request and call.request.continues), length, natural_order(call.source.file)
    return False, 0, natural_order(call.source.file)
