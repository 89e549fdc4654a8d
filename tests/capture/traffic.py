"""Traffic whose usage comes from a cache that saw every call, for logs that then keep only some of them."""

import random
from datetime import UTC, datetime, timedelta

from inspector.engine.examples import LONG, MARKER, message, text, tool
from tests.support.stand_in_cache import PrefixCache

START = datetime(2026, 12, 1, 9, tzinfo=UTC)
_WORDS = "parcel stamp weight town late van depot label box door letter road fee scale shelf night"
WORDS = _WORDS.split()


def prose(dice, words):
    return " ".join(dice.choices(WORDS, k=words))


def chat(dice, at, *, system=lambda at: LONG, gap=(40, 200), turns=(3, 9), sent=list, reply_blocks=1, tools=list):
    history = []
    for _ in range(dice.randint(*turns)):
        history.append(message("user", prose(dice, 120)))
        *earlier, last = sent(history)
        reply = message("assistant", *(prose(dice, 80 // reply_blocks) for _ in range(reply_blocks)))
        messages = [*earlier, message("user", last["content"][0] | MARKER)]
        offered = tools([tool("track"), tool("weigh"), tool("send")])
        yield at, {"tools": offered, "system": [text(system(at)) | MARKER], "messages": messages}, reply["content"]
        history.append(reply)
        at += dice.uniform(*gap)


def questions(dice, at, *, count, in_system=False):
    """Each is a conversation of its own, and they share a marked document."""
    document = text(prose(dice, 2000)) | MARKER
    for number in range(count):
        system, opening = ([document], []) if in_system else ([text(LONG) | MARKER], [document])
        messages = [message("user", *opening, prose(dice, 20))]
        yield at + 30 * number, {"system": system, "messages": messages}, [text(prose(dice, 20))]


def of_a_tenant(dice, at):
    name = dice.choice(WORDS[:6])
    return chat(dice, at, system=lambda _: f"{LONG}The shop is called {name}.")


def compacted(history):
    summary = message("user", f"Summary: {history[0]['content'][0]['text'][:99]}")
    return history if len(history) < 9 else [summary, *history[7:]]


HEALTHY = {
    "chat": chat,
    "slow chat": lambda dice, at: chat(dice, at, gap=(200, 280)),
    "agent": lambda dice, at: chat(dice, at, reply_blocks=12, turns=(8, 14), gap=(20, 100)),
    "documents": lambda dice, at: questions(dice, at, count=4),
    "pairs of questions": lambda dice, at: questions(dice, at, count=2),
    "pairs under one system": lambda dice, at: questions(dice, at, count=2, in_system=True),
    "documents as system": lambda dice, at: questions(dice, at, count=4, in_system=True),
    "tenants": of_a_tenant,
    "releases": lambda dice, at: chat(dice, at, system=lambda _: f"{LONG}Mind the {WORDS[int(at // 600) % 16]}."),
    "dated": lambda dice, at: chat(dice, at, system=lambda _: f"{LONG}Today is 2026-12-{1 + int(at // 900):02}."),
    "compaction": lambda dice, at: chat(dice, at, sent=compacted, turns=(6, 9)),
}
BROKEN = {
    "system_changed": lambda dice, at: chat(
        dice, at, system=lambda at: f"It is {START + timedelta(seconds=at)}. {LONG}"
    ),
    "tools_reordered": lambda dice, at: chat(dice, at, tools=lambda tools: dice.sample(tools, 3)),
    "history_trimmed": lambda dice, at: chat(dice, at, sent=lambda history: history[-7:], turns=(6, 12)),
    "expired": lambda dice, at: chat(dice, at, gap=(320, 600)),
    "lookback_exceeded": lambda dice, at: chat(dice, at, reply_blocks=25),
    "unread_write": lambda dice, at: questions(dice, at, count=1),
    "caches_split": chat,
}


def lines_of(kind, seed=0, conversations=100, apart=30):
    """A whole native log. Each line also has the number of its `conversation`, which is for the test alone."""
    dice, calls = random.Random(seed), []
    for number in range(conversations):
        calls += [(*call, number) for call in (HEALTHY | BROKEN)[kind](dice, apart * number + dice.uniform(0, 20))]
    caches, lines = [PrefixCache() for _ in range(3 if kind == "caches_split" else 1)], []
    clocks = dict.fromkeys(caches, 0)
    for number, (at, prompt, reply, conversation) in enumerate(sorted(calls, key=lambda call: call[0])):
        request, cache = {"model": "claude-opus-5-5", "max_tokens": 500} | prompt, dice.choice(caches)
        cache.advance(at - clocks[cache])
        clocks[cache] = at
        response = {"id": f"msg_{number}", "content": reply, "stop_reason": "end_turn", "usage": cache.usage(request)}
        timestamp = (START + timedelta(seconds=at)).isoformat()
        lines.append({"timestamp": timestamp, "request": request, "response": response, "conversation": conversation})
    return lines
