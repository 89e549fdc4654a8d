"""Find each of the client's calls in the outgoing log. A wrong pair blames the gateway, so in doubt there is none.

First by an id that each log has once, then by an equal prompt or equal messages, and last by a reply or final message
that no other call has. Without an id, two calls must start within five minutes and not have different replies.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from inspector.engine.calls.call import Call, Loss
from inspector.engine.calls.request import Request
from inspector.engine.jsondata import as_dict, as_list, as_text, key_of

# Close calls pair first, so that one whose partner is missing does not take its neighbour's.
_SECONDS_APART = (2, 300)
_NEIGHBOURS = 8


class Pair(NamedTuple):
    client: Call
    outgoing: Call
    by_id: bool


class _MatchKeys:
    """What a call can be recognised by. Each is None where the log does not tell."""

    def __init__(self, call: Call) -> None:
        self.call, self.is_paired = call, False
        self.time = call.started.timestamp() if call.started else None
        request = call.request or Request({})
        spoken = [message for message in request.messages if message.role != "system"]
        said = tuple(block.unordered_key for message in spoken for block in message.blocks if not block.is_thinking)
        self.history = hash(said) if said else None
        self.prompt = self.history and hash((self.history, *(part.key for part in (*request.tools, *request.system))))
        self.last_turn = spoken[-1].key if spoken else None
        reply = map(as_dict, as_list(call.reply.get("content")))
        answer = "".join(as_text(block.get("text") or block.get("name")).strip() for block in reply)
        self.answer = key_of(answer) if answer and not call.cut_short and Loss.TEXT not in call.lost else None


_Key = Callable[[_MatchKeys], Hashable]
_IDS: tuple[_Key, ...] = (lambda one: one.call.request_id, lambda one: one.call.message_id)
_CONTENT: tuple[_Key, ...] = (
    lambda one: one.prompt and one.answer and (one.prompt, one.answer),
    lambda one: one.history and one.answer and (one.history, one.answer),
    lambda one: one.prompt,
    lambda one: one.history,
)
# These outlast an edited history, but unrelated calls may share them.
_HINTS: tuple[_Key, ...] = (lambda one: one.answer, lambda one: one.last_turn)


def pair_calls(client: Sequence[Call], outgoing: Sequence[Call]) -> list[Pair]:
    """In the order of the client's log."""
    ours, theirs = list(map(_MatchKeys, client)), list(map(_MatchKeys, outgoing))
    pairs: dict[Call, Pair] = {}
    for key in (*_IDS, *_CONTENT, *_HINTS):
        for sent, left in _groups(ours, theirs, key):
            if key not in _CONTENT and len(sent) + len(left) > 2:  # Even an id may be a recorder's placeholder.
                continue
            for one, other in [(sent[0], left[0])] if key in _IDS else _nearest(sent, left):
                one.is_paired = other.is_paired = True
                pairs[one.call] = Pair(one.call, other.call, by_id=key in _IDS)
    return [pairs[call] for call in client if call in pairs]


def _groups(
    ours: list[_MatchKeys], theirs: list[_MatchKeys], key: _Key
) -> list[tuple[list[_MatchKeys], list[_MatchKeys]]]:
    groups: dict[Hashable, tuple[list[_MatchKeys], list[_MatchKeys]]] = defaultdict(lambda: ([], []))
    for side, log in enumerate((ours, theirs)):
        for one in log:
            if not one.is_paired and (value := key(one)):
                groups[value][side].append(one)
    return [group for group in groups.values() if all(group)]


def _nearest(sent: list[_MatchKeys], left: list[_MatchKeys]) -> Iterator[tuple[_MatchKeys, _MatchKeys]]:
    """By time, or in the logs' order where one has none."""
    is_timed = all(one.time for one in (*sent, *left))

    def time(one: _MatchKeys) -> float:
        return (is_timed and one.time) or 0

    left = sorted(left, key=time)
    # A client's log may not say how a call ended. Its partner is then the try that was answered, if there is one.
    for same_end, most in product((True, False), _SECONDS_APART):
        for one in (one for one in sent if not one.is_paired):
            at = bisect_left(left, time(one), key=time)
            near = [other for other in left[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS] if _fits(one, other, most)]
            near = [other for other in near if not same_end or other.call.failed == one.call.failed]
            if gaps := [abs(time(other) - time(one)) for other in near]:
                left.remove(partner := near[gaps.index(min(gaps))])
                yield one, partner


def _fits(one: _MatchKeys, other: _MatchKeys, most_seconds: float) -> bool:
    if one.time and other.time and abs(one.time - other.time) > most_seconds:
        return False
    if one.answer and other.answer and one.answer != other.answer:
        return False
    return one.call.failed == other.call.failed or not (other if one.call.failed else one).call.usage
