"""The stand-in's prompt cache. It shares no code with the engine, so the two can check each other.

It knows prefixes, breakpoints, lookback and a minimum length. Nothing expires, and a token is four characters.
"""

import hashlib
import json
from itertools import accumulate

LOOKBACK = 20


class PrefixCache:
    def __init__(self, minimum=1024):
        self.minimum = minimum
        self.entries = set()

    def usage(self, request):
        blocks = list(_blocks(request))
        texts = [json.dumps([place, _unmarked(block)], ensure_ascii=False) for place, block in blocks]
        ends = list(accumulate(len(text) // 4 for text in texts))
        keys = list(accumulate(texts, _chain, initial=str(request.get("model"))))[1:]
        marks = {index: block["cache_control"] for index, (_, block) in enumerate(blocks) if block.get("cache_control")}
        if request.get("cache_control") and blocks:
            marks.setdefault(len(blocks) - 1, request["cache_control"])
        marks = {index: mark for index, mark in marks.items() if ends[index] >= self.minimum}

        reachable = [index for mark in marks for index in range(max(0, mark - LOOKBACK + 1), mark + 1)]
        read = max((ends[index] for index in reachable if keys[index] in self.entries), default=0)
        hour = max([read, *(ends[index] for index, mark in marks.items() if mark.get("ttl") == "1h")])
        cached = max([read, *(ends[index] for index in marks)])
        self.entries.update(keys[index] for index in marks)
        return {
            "input_tokens": max(ends, default=0) - cached + 3,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
            "cache_creation": {"ephemeral_5m_input_tokens": cached - hour, "ephemeral_1h_input_tokens": hour - read},
        }


def _blocks(request):
    parts = [("tools", request.get("tools")), ("system", request.get("system"))]
    parts += [(message["role"], message.get("content")) for message in request.get("messages", [])]
    for place, content in parts:
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content or []:
            yield place, block


def _unmarked(block):
    return {name: value for name, value in block.items() if name != "cache_control"}


def _chain(key, text):
    return hashlib.sha256((key + text).encode(errors="surrogatepass")).hexdigest()
