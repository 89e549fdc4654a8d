"""The stand-in's prompt cache. It shares no code with the engine, so the two can check each other.

It knows prefixes, breakpoints, lookback, expiry and a minimum length. A token is four characters.
"""

import hashlib
import json
import time
from itertools import accumulate

from tests.support.stand_in_rules import blocks_of

LOOKBACK = 20
LIFETIME = {"5m": 300, "1h": 3600}


class PrefixCache:
    def __init__(self, minimum=1024):
        self.minimum = minimum
        self.entries = {}  # By key: when it was last used, and how long it lives from then.
        self._skipped = 0

    def advance(self, seconds):
        """Move the cache's clock, which otherwise runs like any other."""
        self._skipped += seconds

    def usage(self, request, scope=""):
        now, blocks = time.monotonic() + self._skipped, list(_blocks(request))
        texts = [json.dumps([place, _unmarked(block)], ensure_ascii=False) for place, block in blocks]
        ends = list(accumulate(len(text) // 4 for text in texts))
        salts = ["" if place in ("tools", "system") else _settings(request) for place, _ in blocks]
        keys = list(accumulate(map(str.__add__, salts, texts), _chain, initial=f"{scope}{request.get('model')}"))[1:]
        marks = {index: block["cache_control"] for index, (_, block) in enumerate(blocks) if block.get("cache_control")}
        markable = [index for index, (place, _) in enumerate(blocks) if place != "once"]
        if request.get("cache_control") and markable:
            marks.setdefault(markable[-1], request["cache_control"])
        lives = {i: LIFETIME.get(mark.get("ttl"), 300) for i, mark in marks.items() if ends[i] >= self.minimum}

        self.entries = {key: (used, life) for key, (used, life) in self.entries.items() if now - used <= life}
        reachable = [index for mark in lives for index in range(max(0, mark - LOOKBACK + 1), mark + 1)]
        hits = [index for index in reachable if keys[index] in self.entries]
        read = max((ends[index] for index in hits), default=0)
        hour = max([read, *(ends[index] for index, life in lives.items() if life == LIFETIME["1h"])])
        cached = max([read, *(ends[index] for index in lives)])
        for index in {*lives, *sorted(hits)[-1:]}:  # A read restarts an entry's clock, and keeps its lifetime.
            self.entries[keys[index]] = now, self.entries[keys[index]][1] if index in hits else lives[index]
        return {
            "input_tokens": max(ends, default=0) - cached + 3,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
            "cache_creation": {"ephemeral_5m_input_tokens": cached - hour, "ephemeral_1h_input_tokens": hour - read},
        }


def _blocks(request):
    yield from (("tools", tool) for tool in request.get("tools") or [] if not tool.get("defer_loading"))
    yield from (("system", block) for block in blocks_of(request.get("system")))
    messages = request.get("messages", [])
    last_user = max((index for index, message in enumerate(messages) if message["role"] == "user"), default=0)
    for index, message in enumerate(messages):
        once = message.get("clear_at") == "next_user_message"
        if not (once and index < last_user):
            place = "once" if once else message["role"].replace("system", "notice")
            yield from ((place, block) for block in blocks_of(message.get("content")))


def _settings(request):
    """A change to one of these loses the entries in `messages`."""
    effort = (request.get("output_config") or {}).get("effort")
    return json.dumps([request.get("tool_choice") or {"type": "auto"}, request.get("thinking"), effort])


def _unmarked(block):
    return {name: value for name, value in block.items() if name != "cache_control"}


def _chain(key, text):
    return hashlib.sha256((key + text).encode(errors="surrogatepass")).hexdigest()
