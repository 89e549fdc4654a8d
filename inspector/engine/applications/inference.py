"""Recognise a call's prompt as one that earlier calls sent, or else as a new one.

Code that puts its input in `system` sends a new prompt each time. So a new prompt that follows other new ones of its
sort is guessed to be theirs. If it is ever sent again, it becomes an application of its own.
"""

from inspector.engine.applications.likeness import (
    are_alike,
    exact_key,
    first_words,
    lasting_key,
    same_prompt,
    tool_names,
    trait_keys,
)
from inspector.engine.cache.prefix import Prefix
from inspector.engine.diff.changes import Reference
from inspector.engine.jsondata import key_of
from inspector.engine.replay_state import ReplayState
from inspector.engine.threading.reference import is_aside
from inspector.engine.verdict import Verdict

_DAY = 86_400
# New prompts in a row after which a label or tools in common are enough. With the same first words, one is.
_MANY_NEW = 3


def recognise(verdict: Verdict, prefix: Prefix, reference: Reference | None, state: ReplayState) -> list[int]:
    """Fill in the verdict's `prompt`, and return the keys by which later calls can recognise it."""
    if reference:
        earlier = reference.comparison.earlier
        if reference.follows and not is_aside(earlier, prefix):
            return []  # It has its conversation's.
        if same_prompt(earlier.head, prefix.head) and not reference.verdict.new_prompts:
            verdict.prompt = reference.verdict.prompt
            # Leaving them once a day is enough to outlast retention.
            return [] if _day(verdict) == _day(reference.verdict) else _keys(prefix)
    keys, sorts = _keys(prefix), _sorts(prefix)
    leads = [*state.seek(keys).values(), *([reference.verdict] if reference else [])]
    lead = next((lead for lead in leads if are_alike(state.prefix(lead).head, prefix.head)), None)
    if lead is None:
        _guess(verdict, prefix, sorts, state)
    elif lasting_key(state.prefix(lead).head) != lasting_key(prefix.head):
        verdict.prompt, verdict.prompt_is_guess, verdict.new_prompts = lead.prompt, lead.prompt_is_guess, 1
    else:
        verdict.prompt = lasting_key(prefix.head) if lead.prompt_is_guess else lead.prompt
        if lead.prompt_is_guess or not lead.new_prompts:
            return keys  # Only the return of an application's own prompt ends a row of new ones.
    return [*keys, *sorts]


def _guess(verdict: Verdict, prefix: Prefix, sorts: list[int], state: ReplayState) -> None:
    found = state.seek(sorts)
    verdict.prompt = lasting_key(prefix.head)
    verdict.new_prompts = min(_MANY_NEW, 1 + max((last.new_prompts for last in found.values()), default=0))
    for key, least in zip(sorts, (1, _MANY_NEW), strict=False):
        if (last := found.get(key)) and last.new_prompts >= least:
            verdict.prompt, verdict.prompt_is_guess = last.prompt, True
            return


def _keys(prefix: Prefix) -> list[int]:
    salt = key_of(["prompt", prefix.call.compared_within])
    return [key ^ salt for key in (exact_key(prefix.head), *trait_keys(prefix.head))]


def _sorts(prefix: Prefix) -> list[int]:
    """Keys for its label and tools: with its first words, and without them."""
    label, tools = prefix.call.app, tool_names(prefix.head)
    sort = ["sort of prompt", prefix.call.compared_within, label, tools]
    return [key_of([*sort, first_words(prefix.head)]), *([key_of(sort)] if label or tools else [])]


def _day(verdict: Verdict) -> float:
    return (verdict.started or 0) // _DAY
