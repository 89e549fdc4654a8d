"""Point at the blocks that a rule is about, in one of an application's calls."""

from collections.abc import Sequence

from inspector.engine.analysis import Analysis
from inspector.engine.calls.block import Block
from inspector.engine.calls.hashed import without_hashed
from inspector.engine.jsondata import as_text
from inspector.engine.misses.quoting import one_line
from inspector.engine.policies.places import places_in
from inspector.engine.policies.policy import BreakpointPlace, NamedBlock
from inspector.engine.rewrite.applications import calls_by_application

_CALLS_TRIED = 20
_FIRST_WORDS = 6
_LONGEST = 48


def named_blocks(analysis: Analysis, application: int, wanted: Sequence[BreakpointPlace]) -> tuple[NamedBlock, ...]:
    """From the first call that has the most of these places."""
    best: tuple[NamedBlock, ...] = ()
    whole = [index for index in calls_by_application(analysis)[application] if analysis.verdicts[index].predicted]
    for index in whole[:_CALLS_TRIED]:
        if len(best) == len(wanted):
            break
        prefix = analysis.prefix(index)
        numbers = places_in(analysis).of(index, prefix)
        slots = {place: prefix.slots[numbers[place]] for place in wanted if place in numbers}
        found = tuple(NamedBlock(place, slot.path, _first_words(slot.block)) for place, slot in slots.items())
        best = max(best, found, key=len)
    return best if analysis.logged.quotes_prompts else tuple(NamedBlock(one.place, one.path) for one in best)


def _first_words(block: Block) -> str:
    """Of its text. A tool has its name, and an image its type."""
    words = without_hashed(as_text(block.value.get("text")), "").split(maxsplit=_FIRST_WORDS)
    start, name = " ".join(words[:_FIRST_WORDS]), without_hashed(block.name, "")
    is_cut = len(words) > _FIRST_WORDS or len(start) > _LONGEST
    return one_line(f"{start[:_LONGEST].rstrip('.,;: ')}…" if is_cut else start or name or block.type)
