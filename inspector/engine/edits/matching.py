"""Mend a miss by taking what differs from the call that it should have reused."""

from typing import NamedTuple

from inspector.engine.calls.request import Part, Request, Section, block_path
from inspector.engine.edits import Edit
from inspector.engine.edits.body import ReplaceSection, SpliceMessages, section_key
from inspector.engine.edits.targets import Turn
from inspector.engine.jsondata import dumps

COPIED = "Use the preceding call's"
_HEADS: dict[Section, str] = {"tools": "tools", "system": "system prompt"}


class Match(NamedTuple):
    what: str = ""
    edits: tuple[Edit, ...] = ()


def next_match(own: Request, other: Request) -> Match:
    """The other's tools and system prompt or, once those agree, its version of the first message that was edited."""
    heads = {
        section: name for section, name in _HEADS.items() if section_key(own, section) != section_key(other, section)
    }
    if heads:
        edits = [ReplaceSection.from_other(own, other, section, _label(name)) for section, name in heads.items()]
        return Match(" and ".join(heads.values()), tuple(edits))
    for index, (mine, its) in enumerate(zip(own.messages, other.messages, strict=False)):
        if mine.key != its.key:
            return _message(own, index, its) if _is_version_of(mine, its) else Match()
    return Match()


def _is_version_of(mine: Part, its: Part) -> bool:
    """They share a block. Otherwise the history has shifted, and swapping one message would only garble it."""
    return mine.role == its.role and not {b.key for b in mine.blocks}.isdisjoint(b.key for b in its.blocks)


def _message(own: Request, index: int, its: Part) -> Match:
    mine, path = own.messages[index], block_path("messages", index)
    can_be_marked = its.fields.get("content") == [] and its.blocks[-1].takes_marker
    kept = [marker._replace(block=len(its.blocks) - 1) for marker in mine.markers if not marker.inner and can_be_marked]
    message = dumps(Part(its.blocks, tuple(kept[-1:]), its.envelope).to_json()).decode()
    after = Turn.at(own, index - 1) if index else None
    return Match(path, (SpliceMessages(after, (message,), (mine.key,), label=_label(path)),))


def _label(what: str) -> str:
    return f"{COPIED} {what}"
