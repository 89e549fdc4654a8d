"""The keys by which a call recognises earlier ones, and later ones recognise it."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Any

from inspector.engine.cache.context import chained
from inspector.engine.cache.head import Head
from inspector.engine.cache.prefix import Prefix
from inspector.engine.calls.block import Block
from inspector.engine.calls.call import Call
from inspector.engine.calls.request import Part
from inspector.engine.jsondata import as_dict, as_list, as_text, key_of
from inspector.engine.remember import cached_property, remembered

_RECENT_MESSAGES = 40
_MOST_FORESEEN = 400
_DIGITS = re.compile(r"\d+")
_MESSAGE, _PAIR, _OPENING, _REPLY, _FAILED, _BEGINNING, _LINE, _CONTENT = (kind << 40 for kind in range(8))


class MatchKeys:
    """Each list is in the order of the messages. Those that every call needs are made at once."""

    def __init__(self, call: Call) -> None:
        salt = self._salt = _salt(call.compared_within)
        self._call = call
        self._beginnings: list[int] = []
        self.questions: list[int] = []  # Those of the `beginnings` that stand for the first message alone.
        messages = self._messages = call.request.messages if call.request else ()
        answer = len(messages) - 1
        while answer >= 0 and messages[answer].role != "assistant":
            answer -= 1
        self.last_answer = answer  # The index of the last assistant message, or -1.
        blocks = messages[answer].blocks if answer >= 0 else ()
        self.answered = self._reply(blocks[-1].value) if blocks else []  # The reply that it sends back.
        first = messages[0].blocks if messages else ()
        self.opening = (
            self._keys(_OPENING, (messages[0].match_key, first[0].match_key, first[-1].match_key)) if first else []
        )
        is_next_turn = 0 < answer > len(messages) - _RECENT_MESSAGES + 1
        last = messages[max(0, answer - 2) :] if is_next_turn else messages[-3:]
        alone, pairs = [message.match_key ^ (salt + _MESSAGE) for message in last], self._pairs(last)
        # How the call before it ended, and then the messages that this one adds: in pairs, and each alone.
        self.turn = (alone + pairs if answer == 1 else pairs + alone[2:]) if is_next_turn else []
        self.ending = (pairs or alone or [0])[-1]  # What its next turn's `turn` begins with.
        self.nearest = self.answered + self.turn + self.opening  # All that it takes to recognise a plain next turn.
        reply = as_list(call.reply.get("content"))
        self._left = alone[-1:] + pairs[-2:] + self.opening + (self._reply(as_dict(reply[-1])) if reply else [])

    @cached_property
    def messages(self) -> list[int]:
        return self._keys(_MESSAGE, [message.match_key for message in self._messages[-_RECENT_MESSAGES:]])

    @cached_property
    def pairs(self) -> list[int]:
        return self._pairs(self._messages[-_RECENT_MESSAGES:])

    @cached_property
    def failed(self) -> list[int]:
        """What a failed call leaves, by which its retry is known."""
        return self._keys(_FAILED, [key_of([message.match_key for message in self._messages[-_RECENT_MESSAGES:]])])

    def foreseen(self, prefix: Prefix) -> list[int]:
        """What a first turn or a plain next turn looks up, less what the turn before did."""
        new = prefix.keys[prefix.keys_taken_over :]
        first = [] if self.turn else [*self.messages, *self.pairs, *self.failed, *self.beginnings(prefix)]
        return [*new[-_MOST_FORESEEN:], *self.nearest, *first]

    def left(self, prefix: Prefix, conversation: int) -> list[int]:
        return [*self._left, self.line(prefix, conversation)]

    def line(self, prefix: Prefix, conversation: int) -> int:
        """Within a conversation, the calls with breakpoints are one line, and each kind of unmarked call another."""
        return chained(conversation + 1, 0 if prefix.breakpoints else head_key(prefix)) ^ (self._salt + _LINE)

    def beginnings(self, prefix: Prefix) -> list[int]:
        """Keys of a like beginning, the most telling first. They survive a clock or reordered tools."""
        if not self._beginnings:
            head = prefix.head
            exact = prefix.keys[max(0, prefix.messages_start - 1) : prefix.messages_start + 1][::-1]
            question = _ends(self._messages[0].blocks if self._messages else ())
            asked = [key_of([self._call.model.id, trait]) for trait in question if trait]
            self.questions = self._keys(_BEGINNING, asked)
            self._beginnings = self._keys(_BEGINNING, [*exact[:-1], *asked, *exact[-1:], *_traits(head)])
        return self._beginnings

    def content(self, keys: Iterable[int]) -> list[int]:
        """For pieces of content, to tell which conversations hold them."""
        return self._keys(_CONTENT, keys)

    def _pairs(self, messages: Iterable[Part]) -> list[int]:
        salt = self._salt + _PAIR
        return [chained(one.match_key, other.match_key) ^ salt for one, other in pairwise(messages)]

    def _reply(self, last_block: dict[str, Any]) -> list[int]:
        """Clients tidy a reply before they send it back, but keep its last tool call's id or its last text."""
        said = as_text(last_block.get("id")) or as_text(last_block.get("text")).strip()
        return [key_of(said) ^ (self._salt + _REPLY)] if said else []

    def _keys(self, kind: int, keys: Iterable[int]) -> list[int]:
        salt = self._salt + kind
        return [key ^ salt for key in keys]


def head_key(prefix: Prefix) -> int:
    """Stands for the model, the tools and the system prompt."""
    return prefix.head.keys[-1] if prefix.messages_start else key_of(prefix.call.model.id)


@lru_cache(maxsize=64)
def _salt(within: str) -> int:
    return key_of(["match keys", within])


@remembered
def _traits(head: Head) -> list[int]:
    names = sorted([block.name for block in head.blocks[: head.system_start]])
    return [key_of([head.model, trait]) for trait in (*_ends(head.blocks[head.system_start :]), names) if trait]


def _ends(blocks: Iterable[Block]) -> tuple[str, str]:
    """How the longest text begins and ends, digits aside."""
    text = max([as_text(block.value.get("text")) for block in blocks], key=len, default="")
    return _DIGITS.sub("", text[:400])[:200], _DIGITS.sub("", text[-400:])[-200:]
