"""Outside text in a system message, where the model takes it for the operator's word."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any

from inspector.engine.calls.block import Block
from inspector.engine.calls.hashed import is_hashed
from inspector.engine.calls.request import Part, block_path
from inspector.engine.jsondata import Json, as_text
from inspector.engine.remember import remembered
from inspector.engine.validation.outline import Subject
from inspector.engine.validation.problem import Problem, warning

_OUTSIDE = ("tool_result", "document", "search_result")
_TEXT_FIELDS = {"text": ("text", "data"), "document": ("source",)}
# A shorter match is a path, a name or a set phrase that an instruction may well mention.
_PASSAGE_WORDS, _PASSAGE_CHARACTERS = 10, 50
_WHOLE_OUTPUT_WORDS = 4
_MOST_PASSAGES = 64
RECENT_MESSAGES = 100  # How far back a source is looked for, so that a long conversation costs no more a turn.


def authority_problems(subject: Subject) -> Iterator[Problem]:
    for index in subject.system_indexes[bisect_left(subject.system_indexes, subject.taken_over) :]:
        subject.repeated_outside += [(index, problem) for problem in _problems(subject.messages, index)]
    subject.taken_over = len(subject.messages)
    return (problem for _, problem in subject.repeated_outside)


def _problems(messages: Sequence[Part], index: int) -> Iterator[Problem]:
    recent = enumerate(messages[max(0, index - RECENT_MESSAGES) : index + 1], max(0, index - RECENT_MESSAGES))
    outside = [(at, *found) for at, message in recent for found in _outside_blocks(message)]
    for position, block in enumerate(messages[index].blocks if outside else ()):
        if (found := _source(block, outside)) is not None:
            advice = (
                f"This system message repeats text from {block_path('messages', *outside[found][:2])}, which gives "
                "outside text the operator's authority. Leave that text where it is, and refer to it."
            )
            yield warning("outside_text_in_system", block_path("messages", index, position), advice)


@remembered
def _outside_blocks(message: Part) -> list[tuple[int, Block]]:
    blocks = enumerate(message.blocks)
    return [(index, block) for index, block in blocks if block.type in _OUTSIDE or block.is_server_tool_result]


def _source(block: Block, outside: list[tuple[int, int, Block]]) -> int | None:
    """Which outside block shares a passage with this one, or is quoted whole in it."""
    text = _words(block)
    words = text.split()
    starts = range(0, len(words) - _PASSAGE_WORDS + 1, len(words) // _MOST_PASSAGES + 1)
    passages = [" ".join(words[start : start + _PASSAGE_WORDS]) for start in starts]
    if is_hashed(text):  # Then each word is a sentence.
        passages = [word for word in words if len(word) >= _PASSAGE_CHARACTERS][:_MOST_PASSAGES]
    for found in reversed(range(len(outside))):
        other = _words(outside[found][2])
        if any(passage in other for passage in passages) or (
            other in text and len(other.split()) >= _WHOLE_OUTPUT_WORDS
        ):
            return found
    return None


@remembered
def _words(block: Block) -> str:
    return " ".join(word for text in _texts(block.value) for word in text.split())


def _texts(block: Json) -> Iterator[str]:
    pending: list[Any] = [block]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            pending += reversed(value)
        elif isinstance(value, dict):
            pending += [value.get(name) for name in _TEXT_FIELDS.get(as_text(value.get("type")), ("content", "stdout"))]
