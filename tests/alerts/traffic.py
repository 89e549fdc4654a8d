"""Two days of one application without labels, which had a clock in its prompt from nine to six hours ago."""

import json
from datetime import timedelta

from django.utils import timezone

from inspector.engine.examples import MARKER, message, text

MARKERS = ("quokka", "zeppelin", "marzipan", "obelisk")
HEALTHY, BROKEN, MENDED = range(36, 9, -1), range(9, 6, -1), range(6, 0, -1)


def log(*stretches, days_ago=0):
    now = timezone.now() - timedelta(days=days_ago)
    starts = [
        (hour, minute) for hours in stretches for hour in hours for minute in range(0, 60, 8 if hour in BROKEN else 20)
    ]
    lines = [
        _call(now - timedelta(hours=hour, minutes=-minute), turn, hour in BROKEN)
        for hour, minute in starts
        for turn in range(3)
    ]
    return "\n".join(map(json.dumps, lines)).encode()


def _call(start, turn, has_clock):
    at = start + timedelta(seconds=30 * turn)
    clock = f"\nThe zeppelin left at {at:%Y-%m-%dT%H:%M:%S}Z." * has_clock
    messages = [message(("user", "assistant")[n % 2], f"obelisk {start.timestamp()} {n}") for n in range(2 * turn + 1)]
    messages[-1]["content"][0] |= MARKER
    request = {
        "model": "claude-opus-5-5",
        "max_tokens": 100,
        "tools": [{"name": "marzipan", "input_schema": {"type": "object"}}],
        "system": [text("You are the quokka of a small post office. " * 500 + clock) | MARKER],
        "messages": messages,
    }
    return {"timestamp": at.isoformat(), "session_id": f"{start}", "request": request}
