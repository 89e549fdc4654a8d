"""Short ways to write a log. Sizes are chosen so that every marked prefix is well above the minimum."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from inspector.engine.analysis import Analysis
from tests.engine import bodies
from tests.engine.bodies import MARK, assistant, text, tool, user

START = datetime(2026, 12, 1, 9, tzinfo=UTC)
_WORDS = [
    "order",
    "parcel",
    "refund",
    "carrier",
    "label",
    "stock",
    "address",
    "invoice",
    "return",
    "delivery",
    "check",
    "confirm",
    "always",
    "never",
]


def prose(seed, words=100):
    return " ".join(random.Random(seed).choices(_WORDS, k=words))


POLICY = prose("policy", 1500)
TOOLS = [tool(name, description=prose(name, 300)) for name in ("track", "refund", "search")]


def history(turns, topic="a"):
    """That many user turns, with a reply between each two."""
    messages = []
    for turn in range(turns):
        messages += [user(prose(f"{topic} question {turn}")), assistant(prose(f"{topic} answer {turn}"))]
    return messages[:-1]


def marked(items, mark=MARK):
    """With a marker on the last tool, block or message."""
    last = items[-1]
    return [*items[:-1], last | {"content": marked(last["content"], mark)} if "role" in last else last | mark]


def usage(uncached=2, read=0, written=0, hour=0, **more):
    split = {"ephemeral_5m_input_tokens": written - hour, "ephemeral_1h_input_tokens": hour}
    counts = {"input_tokens": uncached, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    return counts | {"cache_creation": split, "output_tokens": 0} | more


def turn(messages, at=0, *, mark=MARK, reported=None, reply=None, logged=None, **fields):
    """A well-built call `at` seconds in: the tools, the policy and the last message are marked."""
    layout = (
        {"tools": marked(TOOLS, mark), "system": [text(POLICY) | mark]} if mark else {"tools": TOOLS, "system": POLICY}
    )
    response = (reply or {}) | ({"usage": reported} if reported else {})
    started = None if at is None else START + timedelta(seconds=at)
    logged = {"started": started, "response": response or None} | (logged or {})
    return bodies.call(*(marked(messages, mark) if mark else messages), logged=logged, **layout | fields)


def bare(messages, at=0, **fields):
    """The same, with the messages marked only as given."""
    return turn(messages, at, mark=None, **{"tools": marked(TOOLS), "system": [text(POLICY) | MARK]} | fields)


def without_body(at, reported, model=bodies.MODEL, reply=None, **logged):
    call = turn(
        history(1), at, reported=reported, reply={"model": model} | (reply or {}), logged={"session_id": "s"} | logged
    )
    return replace(call, request=None)


def verdicts(*calls):
    return Analysis(calls).verdicts


def last(*calls):
    return verdicts(*calls)[-1]


def causes(*calls):
    return [verdict.cause for verdict in verdicts(*calls)]
