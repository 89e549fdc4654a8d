"""Turns of one conversation, as a sender would log them."""

import json
from datetime import UTC, datetime, timedelta

MODEL = "claude-sonnet-4-6"
START = datetime(2026, 12, 1, 9, tzinfo=UTC)
KEY = "sk-ant-api03-" + "Zq7" * 31


def started(turn):
    return START + timedelta(seconds=10 * turn)


def request(turn, question="Where is my parcel?"):
    return {"model": MODEL, "max_tokens": 100, "messages": [{"role": "user", "content": f"{question} ({turn})"}]}


def response(turn):
    usage = {"input_tokens": 20, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0, "output_tokens": 5}
    content = [{"type": "text", "text": f"On its way ({turn})"}]
    return {"id": f"msg_{turn}", "type": "message", "model": MODEL, "content": content, "usage": usage}


def line(turn, app="shop", **fields):
    call = {"timestamp": started(turn).isoformat(), "duration_ms": 2000, "labels": {"app": app}}
    return json.dumps(call | {"request": request(turn), "response": response(turn)} | fields).encode() + b"\n"


def rows(project):
    """Each source's name, and its calls."""
    return {source.upload.name: source.upload.calls_read for source in project.sources.all()}
