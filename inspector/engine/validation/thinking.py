"""Preserved thinking: on newer models a block's signature covers all that came before it, so an edit can be refused.

Markers, key order, parameters and unused deferred tools are no change, nor is leaving out the oldest or newest
thinking.
"""

from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import NamedTuple

from inspector.engine.cache.context import starts_with_billing_line
from inspector.engine.calls.block import Block
from inspector.engine.calls.call import Call, Loss
from inspector.engine.calls.request import Request, block_path
from inspector.engine.calls.resent import finder
from inspector.engine.calls.tool_offer import steps_of, tool_name
from inspector.engine.jsondata import Json, as_dict, as_list, as_text, key_of
from inspector.engine.validation.problem import Problem, error, in_hindsight, warning
from inspector.engine.validation.settings import BINDING_BETA

_SPOILED_BY = frozenset({Loss.BODY, Loss.TOOLS, Loss.TEXT, Loss.THINKING, Loss.MEDIA})
with_thinking = finder(lambda message: any(block.is_thinking for block in message.blocks))


class _Thought(NamedTuple):
    message: int
    position: int
    block: Block
    offset: int  # How many items of the bound content precede it.
    turn_offset: int  # How many precede its turn.

    @property
    def signature(self) -> Hashable:
        return _signature(self.block.value) or self.block.key


class _Bound(NamedTuple):
    content: list[Hashable]  # What signatures cover, in order. Markers, key order and parameters are no part of it.
    thoughts: list[_Thought]
    summary: int | None  # The key of the last compaction block.


def invalidated_thinking(earlier: Request, later: Request) -> list[tuple[int, int]]:
    """The (message, block) of each thinking block that `later` takes from `earlier` or its reply, in a changed context.

    Leaving out the oldest or the newest thinking is no change. Leaving out some in the middle is.
    """
    return [(thought.message, thought.position) for thought, _ in _invalidated(earlier, later, None)]


def binding_problems(earlier: Call, later: Call) -> list[Problem]:
    """What the API makes of the thinking in `later`, given that it was valid in `earlier`."""
    if not (earlier.request and later.request) or (earlier.lost | later.lost) & _SPOILED_BY:
        return []
    if not with_thinking(later.request.messages):
        return []
    reply = [as_dict(block) for block in as_list(earlier.reply.get("content"))]
    problems = list(_alteration_problems(earlier.request, reply, later.request))
    if "none" not in (earlier.model.thinking.prefix_check, later.model.thinking.prefix_check):
        signatures = set(map(_signature, reply)) if reply else None
        if stale := _invalidated(earlier.request, later.request, signatures):
            problems.append(_binding_problem(earlier, later, stale))
    return in_hindsight(problems, later)


def _binding_problem(earlier: Call, later: Call, stale: list[tuple[_Thought, bool]]) -> Problem:
    (first, is_traced), model = stale[0], later.model
    path = block_path("messages", first.message, first.position)
    changed = "What precedes this thinking block has changed since it was signed"
    behavior = as_dict(as_dict(later.settings.get("thinking")).get("block_binding")).get("prefix_mismatch_behavior")
    if behavior == "drop_block":
        return warning("thinking_dropped", path, f"{changed}, so the API drops it and all later thinking.")
    refuses = behavior == "error" or (model.thinking.prefix_check == "error" and model.is_sure("thinking.prefix_check"))
    # Another model may drop the block unread, and a refused call proves nothing about what was signed.
    sure = refuses and is_traced and earlier.model.id == model.id and not (earlier.failed or later.batch)
    advice = (
        f"{changed}, so the API {'refuses' if sure else 'may refuse'} the call. Undo the edit, or remove the thinking "
        f"from here on, or set `thinking.block_binding.prefix_mismatch_behavior` to `drop_block` with `{BINDING_BETA}`."
    )
    return (error if sure else warning)("thinking_invalidated", path, advice)


def _alteration_problems(earlier: Request, reply: list[Json], later: Request) -> Iterator[Problem]:
    """Every model checks that the last assistant turn's thinking comes back as it was given."""
    index = max((index for index, message in enumerate(later.messages) if message.role == "assistant"), default=-1)
    sent = [block.value for block in later.messages[index].blocks] if index >= 0 else []
    turns = [[block.value for block in earlier.messages[at].blocks] for at in with_thinking(earlier.messages)]
    # Recorders put one placeholder in the place of every signature, so the rest of the turn must match too.
    originals = [_thinking_texts(turn) for turn in (*turns, reply) if _outline(turn) == _outline(sent)]
    if originals and _thinking_texts(sent) not in originals:
        position = next(i for i, text in enumerate(_thinking_texts(sent)) if text != originals[-1][i])
        advice = "The thinking of the last assistant turn was altered. Send it back exactly as it was given."
        yield error("thinking_altered", block_path("messages", index, position), advice)


def _outline(turn: list[Json]) -> list[tuple[str, str, str]]:
    return [(_signature(block), as_text(block.get("text")), as_text(block.get("id"))) for block in turn]


def _thinking_texts(turn: list[Json]) -> list[str]:
    return [as_text(block.get("thinking")) for block in turn]


def _invalidated(earlier: Request, later: Request, reply_signatures: set[str] | None) -> list[tuple[_Thought, bool]]:
    """Each invalid block, and whether its signature traces it to `earlier`. Otherwise only its place does."""
    if earlier.continues or later.continues:
        return []
    old, new = _bound(earlier), _bound(later)
    if new.summary not in (None, old.summary):
        return []  # The server's own compaction is no edit.
    pairs = enumerate(zip(old.content, new.content, strict=False))
    shared = next((index for index, (a, b) in pairs if a != b), min(len(old.content), len(new.content)))
    ranks = {(thought.signature, thought.offset): rank for rank, thought in enumerate(old.thoughts)}
    moved = {signature: rank for (signature, _), rank in ranks.items() if shared < len(old.content)}
    reply = _reply_index(earlier, later) if reply_signatures is None else None
    stale: list[tuple[_Thought, bool]] = []
    expected: int | None = None
    for thought in new.thoughts:
        if (rank := ranks.get((thought.signature, thought.offset), moved.get(thought.signature))) is not None:
            intact = thought.offset == old.thoughts[rank].offset <= shared
            intact = intact and (rank == expected if expected is not None else not _splits_run(old, rank))
            expected = rank + 1
        elif thought.message == reply or thought.signature in (reply_signatures or ()):
            intact = thought.turn_offset <= shared == len(old.content) and expected in (None, len(old.thoughts))
        else:
            continue
        if stale or not intact:
            stale.append((thought, rank is not None or reply_signatures is not None))
    return stale


def _splits_run(bound: _Bound, rank: int) -> bool:
    """Adjacent thinking blocks go or stay together."""
    return rank > 0 and bound.thoughts[rank - 1].offset == bound.thoughts[rank].offset


def _reply_index(earlier: Request, later: Request) -> int | None:
    """The first assistant message of `later` after the last turn of `earlier`, found by content or else by count."""
    old, new = ([(i, m) for i, m in enumerate(r.messages) if m.role != "system"] for r in (earlier, later))
    if not old:
        return None
    replies = {rank: b[0] for rank, (a, b) in enumerate(pairwise(new), 1) if b[1].role == "assistant"}
    after_same = [rank for rank in replies if new[rank - 1][1].key == old[-1][1].key]
    return replies.get(min(after_same, key=lambda rank: abs(rank - len(old)), default=len(old)))


def _bound(request: Request) -> _Bound:
    tools = [part.blocks[0] for part in request.tools]
    deferred = {tool_name(tool.value): tool.unordered_key for tool in tools if tool.is_deferred}
    content: list[Hashable] = [tool.unordered_key for tool in tools if not tool.is_deferred]
    content += [part.blocks[0].unordered_key for part in request.system[starts_with_billing_line(request) :]]
    thoughts: list[_Thought] = []
    head, summary, role, turn_offset = len(content), None, "", 0
    for index, message in enumerate(request.messages):
        steps = steps_of(message)
        if message.role != role:
            role, turn_offset = message.role, len(content)
        if message.role == "system":
            content.append(key_of([message.is_turn_scoped, message.fields.get("output_config")]))
        for position, block in enumerate(message.blocks):
            if block.type == "compaction" and block.value.get("content") is not None:
                content, thoughts, summary, turn_offset = content[:head], [], block.unordered_key, head
            if block.is_thinking:
                thoughts.append(_Thought(index, position, block, len(content), turn_offset))
            else:
                surfaced = [deferred.get(tool_name(step.tool)) for step in steps if step.block == position]
                content.append((message.role, block.unordered_key, *surfaced))
    return _Bound(content, thoughts, summary)


def _signature(block: Json) -> str:
    return as_text(block.get("signature")) or as_text(block.get("data"))
