"""A variant's steps, which are edits made by hand and fixes, and the form in which they are stored."""

import re
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from inspector.conversations.storage.records import compress, decompress
from inspector.engine.analysis import Analysis
from inspector.engine.edits import Edit
from inspector.engine.edits.wording import without_quotations
from inspector.engine.fixing import Fix, Fixed, apply_fix, code_change, heading
from inspector.engine.jsondata import dumps, loads
from inspector.engine.policies.keep_alive import keep_alive_rule
from inspector.engine.rewrite.settings import with_shared_betas

FORMAT = 1

_OF_TYPED_TEXT = ("Add ", "Declare the tool ", "Instruct ", "Pass on ")
_QUOTED = re.compile(r" in “.*| to [{\[].*")  # An application's name, or a setting's JSON.
_TOOL = re.compile(r"the tool \S*[^\s,]")


class FixStep(msgspec.Struct, frozen=True, tag="Fix"):
    fix: Fix

    @property
    def label(self) -> str:
        return heading(self.fix)


class KeepAliveStep(msgspec.Struct, frozen=True, tag="KeepAlive"):
    """It changes no call. The variant's replay gets the pings, whatever other steps follow."""

    repeats: int

    @property
    def label(self) -> str:
        return "Keep the cache alive with pings"


Step = Edit | FixStep | KeepAliveStep


def encode(steps: Sequence[Step]) -> bytes:
    return compress(dumps({"format": FORMAT, "steps": msgspec.to_builtins(steps)}))


def decode(data: bytes | memoryview) -> list[Step]:
    return msgspec.convert(loads(decompress(data))["steps"], list[Step]) if data else []


def without_logged_words(label: str) -> str:
    """Runs and reviews keep only a step's label, so this goes by the wording. What a person typed stays."""
    if label.startswith(_OF_TYPED_TEXT):
        return label
    return _TOOL.sub("a tool", _QUOTED.sub("", without_quotations(label)))


def code_rule(step: Step) -> str:
    """Empty for an edit, whose label says it all."""
    if isinstance(step, KeepAliveStep):
        return keep_alive_rule(step.repeats)
    return code_change(step.fix) if isinstance(step, FixStep) else ""


def keep_alive_among(steps: Sequence[Step]) -> KeepAliveStep | None:
    return next((step for step in steps if isinstance(step, KeepAliveStep)), None)


def edits_among(steps: Sequence[Step]) -> list[Edit]:
    return [step for step in steps if not isinstance(step, FixStep | KeepAliveStep)]


def apply_step(step: Step, simulation: Analysis) -> Fixed:
    if isinstance(step, FixStep):
        return apply_fix(step.fix, simulation)
    if isinstance(step, KeepAliveStep):
        return Fixed(simulation.calls, 0, [])
    calls = list(map(step.apply, simulation.calls))
    conversations = defaultdict(list)
    for verdict in simulation.verdicts:
        conversations[verdict.conversation].append(verdict.call)
    for indexes in conversations.values():
        shared = with_shared_betas([simulation.calls[n] for n in indexes], [calls[n] for n in indexes])
        for index, call in zip(indexes, shared, strict=True):
            calls[index] = call
    return Fixed(calls, sum(new is not old for new, old in zip(calls, simulation.calls, strict=True)), [])
