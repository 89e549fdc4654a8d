"""A variant's steps, which are edits made by hand and fixes, and the form in which they are stored."""

import re
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from inspector.conversations.storage.records import compress, decompress
from inspector.engine.analysis import Analysis
from inspector.engine.edits import Edit
from inspector.engine.fixing import Fix, Fixed, apply_fix, heading
from inspector.engine.jsondata import dumps, loads
from inspector.engine.rewrite.settings import with_shared_betas

FORMAT = 1

_OF_TYPED_TEXT = ("Add ", "Declare the tool ", "Instruct ", "Pass on ")
_QUOTED = re.compile(r" in “.*| to [{\[].*")  # An application's name, or a setting's JSON.
_TOOL = re.compile(r"the tool \S+")


class FixStep(msgspec.Struct, frozen=True, tag="Fix"):
    fix: Fix

    @property
    def label(self) -> str:
        return heading(self.fix)


Step = Edit | FixStep


def encode(steps: Sequence[Step]) -> bytes:
    return compress(dumps({"format": FORMAT, "steps": msgspec.to_builtins(steps)}))


def decode(data: bytes | memoryview) -> list[Step]:
    return msgspec.convert(loads(decompress(data))["steps"], list[Step]) if data else []


def without_logged_words(label: str) -> str:
    """Runs and reviews keep only a step's label, so this goes by the wording. What a person typed stays."""
    return label if label.startswith(_OF_TYPED_TEXT) else _TOOL.sub("a tool", _QUOTED.sub("", label))


def edits_among(steps: Sequence[Step]) -> list[Edit]:
    return [step for step in steps if not isinstance(step, FixStep)]


def apply_step(step: Step, simulation: Analysis) -> Fixed:
    if isinstance(step, FixStep):
        return apply_fix(step.fix, simulation)
    calls = list(map(step.apply, simulation.calls))
    conversations = defaultdict(list)
    for verdict in simulation.verdicts:
        conversations[verdict.conversation].append(verdict.call)
    for indexes in conversations.values():
        shared = with_shared_betas([simulation.calls[n] for n in indexes], [calls[n] for n in indexes])
        for index, call in zip(indexes, shared, strict=True):
            calls[index] = call
    return Fixed(calls, sum(new is not old for new, old in zip(calls, simulation.calls, strict=True)), [])
