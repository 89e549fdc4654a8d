"""A conversation read as a chat."""

from datetime import datetime
from typing import Any, NamedTuple

from django.core.paginator import Page, Paginator

from inspector.conversations.outcomes import Outcome, outcome_of
from inspector.conversations.pages.block_views import BlockViewer
from inspector.conversations.storage.remaining import whole_prompt
from inspector.conversations.storage.store import Store
from inspector.engine.calls.block import Block
from inspector.engine.calls.call import Call
from inspector.engine.calls.readable import one_line
from inspector.engine.calls.request import Part, block_path, said_path
from inspector.engine.jsondata import as_list, as_text, dumps
from inspector.engine.misses.explanation import Explanation, explain
from inspector.engine.misses.triggers import happened_before
from inspector.engine.verdict import Verdict

_MESSAGES_A_PAGE = _CALLS_A_PAGE = 40
_CHARACTERS_A_BLOCK = 700
_CHARACTERS_A_REMINDER = 90
_BLOCKS_A_MESSAGE = 60


class Message(NamedTuple):
    kind: str  # user, results, assistant or system
    heading: str
    call: int
    blocks: list[tuple[str, BlockViewer]]
    left_out: int


class Turn(NamedTuple):
    """One call. It has `said` where the log tells a conversation piece by piece."""

    number: int
    verdict: Verdict
    started: datetime | None
    said: list[Message]
    left_out: int
    events: list[str]
    miss: Explanation | None
    reply: Message


def transcript_page(store: Store, verdict: Verdict, call_ids: list[int], number: str | None) -> dict[str, Any]:
    """The history that a call sent, then its reply. An agent's transcript, or a log without bodies, goes by calls."""
    if (prefix := whole_prompt(store, verdict)) is None or prefix.call.said:
        own_page = call_ids.index(verdict.call) // _CALLS_A_PAGE + 1
        return _by_calls(store, Paginator(call_ids, _CALLS_A_PAGE).get_page(number or own_page))
    pages = Paginator(range(len(prefix.request.messages)), _MESSAGES_A_PAGE)
    page = pages.get_page(number or pages.num_pages)
    messages = [_sent(prefix.request.messages[index], index, verdict.call) for index in page]
    turn = None if page.has_next() else _turn(call_ids.index(verdict.call) + 1, prefix.call, verdict)
    return {"page": page, "transcript": messages, "turns": [turn] if turn else []}


def _by_calls(store: Store, page: "Page[int]") -> dict[str, Any]:
    calls, verdicts = dict(store.calls(page)), {one.call: one for one in store.verdicts(pk__in=list(page))}
    turns = [
        _turn(number, calls[pk], verdicts[pk])
        for number, pk in enumerate(page, page.start_index())
        if pk in calls and pk in verdicts
    ]
    has_text = any(turn.said or turn.reply.blocks or turn.events for turn in turns)
    return {"page": page, "turns": turns if has_text else [], "replies_only": not any(turn.said for turn in turns)}


def _turn(number: int, call: Call, verdict: Verdict) -> Turn:
    said = [
        _spoken(message, verdict.call, [(said_path(index, item), block) for item, block in enumerate(message.blocks)])
        for index, message in list(enumerate(call.said))[-_MESSAGES_A_PAGE:]
    ]
    miss = explain(verdict) if outcome_of(verdict) is Outcome.MISS else None
    events = list(happened_before(call).values())
    return Turn(
        number, verdict, call.started, said, len(call.said) - len(said), events, miss, _reply(call, verdict.call)
    )


def _sent(message: Part, index: int, call_id: int) -> Message:
    blocks = [(block_path("messages", index, item), block) for item, block in enumerate(message.blocks)]
    if message.envelope and "output_config" in message.fields:
        blocks.insert(0, (block_path("messages", index), message.envelope))
    return _spoken(message, call_id, blocks)


def _spoken(message: Part, call_id: int, blocks: list[tuple[str, Block]]) -> Message:
    if message.role == "user" and not message.is_user_input:
        return _message("results", "Tool results", call_id, blocks)
    heading = one_line(message.role.capitalize(), 20) + (", for one turn" if message.is_turn_scoped else "")
    return _message(message.role if message.role in ("user", "system") else "assistant", heading, call_id, blocks)


def _reply(call: Call, call_id: int) -> Message:
    blocks = [
        (f"reply[{index}]", Block(dumps(value))) for index, value in enumerate(as_list(call.reply.get("content")))
    ]
    return _message("assistant", "Reply", call_id, blocks)


def _message(kind: str, heading: str, call_id: int, blocks: list[tuple[str, Block]]) -> Message:
    shown = [(path, BlockViewer(block, _room_for(block))) for path, block in blocks[:_BLOCKS_A_MESSAGE]]
    return Message(kind, heading, call_id, shown, len(blocks) - len(shown))


def _room_for(block: Block) -> int:
    """Agents wrap their own reminders in tags, and those would bury what the user said."""
    return _CHARACTERS_A_REMINDER if as_text(block.value.get("text")).lstrip().startswith("<") else _CHARACTERS_A_BLOCK
