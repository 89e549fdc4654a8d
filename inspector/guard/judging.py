"""What `check` has to say about a test's calls."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from inspector.analyze.text import wrapped
from inspector.engine.cache.context import Slot
from inspector.engine.calls.usage import Usage
from inspector.engine.causes.unread_write import UnreadWrite
from inspector.engine.diff.shared_text import text_of
from inspector.engine.figures import counted
from inspector.engine.layouts.present import Reading, readings
from inspector.engine.misses import advice
from inspector.engine.misses.explanation import explain
from inspector.engine.misses.quoting import describe, one_line
from inspector.engine.reports.findings import Finding, findings
from inspector.engine.validation.thinking import binding_problems
from inspector.engine.verdict import Change, ChangeKind, How, Verdict
from inspector.guard.misses import Misses
from inspector.guard.offline_api import Refusal, Sent

_UUID = re.compile(r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
_CONTEXT = 40
_ADD_CALLS = (
    "Run three turns of one conversation, each with the replies so far, and then begin a second conversation. "
    "If your application has no conversations, send it three different inputs."
)


class Judgement(NamedTuple):
    failure: str  # Empty if the test passes.
    warnings: list[str]


class _Fault(NamedTuple):
    cause: str
    place: str
    summary: str
    caller: str
    evidence: str
    advice: str = ""

    def text(self, lead: str) -> str:
        lines = [
            f"{lead}{self.summary}" + (f" ({self.cause})" if self.cause else ""),
            f"   At `{self.place or 'the request'}`" + (f", sent by {self.caller}." if self.caller else "."),
            f"   {self.evidence}",
            *([f"   Fix: {self.advice}"] if self.advice else []),
        ]
        return "\n".join(map(wrapped, lines))


def judge(sent: Sequence[Sent], refusals: Sequence[Refusal], allowed: Collection[str]) -> Judgement:
    misses = Misses([one.call for one in sent])
    clocks, dates = _present(sent, misses, "time"), _present(sent, misses, "date")
    timed = {clock.place for clock in clocks}
    found = [_missed(one, misses) for one in findings(misses.verdicts) if not _is_explained(one, timed)]
    # A test's conversations end early, so it cannot show that a write would never be read.
    doubts = [*(one for one in dates if one.place not in timed), *(f for f in found if f.cause == UnreadWrite.name)]
    faults = [*_refused(refusals, misses), *clocks, *(one for one in found if one not in doubts)]
    faults = [fault for fault in dict.fromkeys(faults) if fault.cause not in allowed]
    warnings = [doubt.text("Warning: ") for doubt in doubts if doubt.cause not in allowed]
    if faults:
        headline = f"The prompt cache check found {counted(len(faults), 'fault')}."
        return Judgement("\n\n".join([headline, *(f.text(f"{n}. ") for n, f in enumerate(faults, 1))]), warnings)
    if reason := _why_too_short(misses):
        return Judgement(wrapped(f"This test is too short to show whether the prompt cache works. {reason}"), warnings)
    return Judgement("", [*warnings, *_not_shown(misses, allowed)])


def _refused(refusals: Sequence[Refusal], misses: Misses) -> Iterator[_Fault]:
    """What shows only beside an earlier call was answered all the same, so that its cause is reported with it."""
    calls = misses.as_sent.calls
    later = (
        Refusal(calls[verdict.call].caller, problem)
        for verdict in misses.as_sent.verdicts
        if verdict.follows and verdict.reference is not None
        for problem in binding_problems(calls[verdict.reference], calls[verdict.call])
        if problem.severity == "error"
    )
    for caller, problem in (*refusals, *later):
        yield _Fault("", problem.path, "The API would refuse this request.", caller, problem.message)


def _present(sent: Sequence[Sent], misses: Misses, kind: str) -> list[_Fault]:
    """The first for each place and calling line."""
    faults: dict[tuple[str, str], _Fault] = {}
    seen: set[int] = set()
    for one, prefix in zip(sent, misses.prefixes, strict=True):
        for slot in (slot for slot in prefix.head.slots if slot.block.key not in seen):
            seen.add(slot.block.key)
            if reading := next((reading for reading in readings(slot, one.at) if reading.kind == kind), None):
                faults.setdefault((slot.path, one.call.caller), _clock(one, slot, reading))
    return list(faults.values())


def _clock(sent: Sent, slot: Slot, reading: Reading) -> _Fault:
    in_tool = slot.section == "tools"
    cause = ChangeKind.TOOLS_CHANGED if in_tool else ChangeKind.SYSTEM_CHANGED
    change = Change(cause, slot.path, How.VOLATILE, subject=reading.kind)
    # The miss that it becomes once the clock has moved.
    miss = Verdict(0, 0, model=sent.call.model.id, predicted=Usage(), changes=(change,), cause=cause, place=slot.path)
    where = f"The tool `{one_line(slot.block.name)}`" if in_tool else "The system prompt"
    what, often = ("the current time", "whenever it changes") if reading.kind == "time" else ("today's date", "daily")
    field = f"`{one_line(reading.field)}`" if reading.field else "It"
    evidence = f"{field} reads “{one_line(reading.context)}”. All that follows it is paid for again {often}."
    return _Fault(cause.value, slot.path, f"{where} holds {what}.", sent.call.caller, evidence, explain(miss).advice)


def _is_explained(finding: Finding, timed: Collection[str]) -> bool:
    return finding.dearest.place in timed and finding.volatile is not None


def _missed(finding: Finding, misses: Misses) -> _Fault:
    miss = finding.first
    summary, evidence, fix = replace(finding, dearest=miss).explanation
    if miss.call not in misses.sized:
        evidence = describe(miss.changes[0]) if miss.change else "All up to here was sent before, and is not read."
    slots, change = misses.prefixes[miss.call].slots, miss.change
    if change and change.how is How.VOLATILE and change.character and (text := text_of(slots[change.slot])):
        start = max(0, change.character - _CONTEXT)
        evidence += f" It stands in “{'…' * bool(start)}{one_line(text[start : change.character + _CONTEXT])}”."
    beside = "" if miss.reference is None else f", compared with call {miss.reference + 1}"
    caller = misses.as_sent.calls[miss.call].caller
    return _Fault(miss.cause or "", miss.place or "", summary, caller, f"Call {miss.call + 1}{beside}: {evidence}", fix)


def _why_too_short(misses: Misses) -> str:
    verdicts = misses.lengthened.verdicts
    if not verdicts:
        return "It made no call. Give your application prompt_cache.client or prompt_cache.async_client."
    if len(verdicts) == 1:
        return f"It made one call, and only a later one can read the cache. {_ADD_CALLS}"
    if not (misses.verdicts or any(verdict.billed.read for verdict in verdicts)):
        return f"None of its {len(verdicts)} calls repeats what another marked with `cache_control`. {_ADD_CALLS}"
    return ""


def _not_shown(misses: Misses, allowed: Collection[str]) -> Iterator[str]:
    """What a passing test leaves open."""
    verdicts, prefixes = misses.as_sent.verdicts, misses.prefixes
    if not any(verdict.billed.cached for verdict in verdicts) and "below_minimum" not in allowed:
        model = max(prefixes, key=lambda prefix: prefix.estimate).call.model
        minimum = f" ({model.min_cacheable_tokens:,} tokens on {model.name})" if model.min_cacheable_tokens else ""
        yield (
            f"These prompts are under the cacheable minimum{minimum}, and were judged as if they were long. "
            "If your real ones are as short, the API caches nothing."
        )
    unmarked = (
        prefix
        for verdict, prefix in zip(verdicts, prefixes, strict=True)
        if verdict.turn > 1 and prefix.breakpoints and prefix.breakpoints[-1].slot < prefix.messages_start
    )
    if (prefix := next(unmarked, None)) and "no_breakpoint" not in allowed:
        summary, evidence = "The history has no breakpoint.", "It is short here. A real one is paid for on every turn."
        fault = _Fault("no_breakpoint", "messages", summary, prefix.call.caller, evidence, advice.MARK_WHAT_LASTS)
        yield fault.text("Warning: ")
    if len({verdict.conversation for verdict in verdicts}) == 1:
        slots = (slot for slot in prefixes[0].head.slots if _UUID.search(slot.block.data.decode(errors="replace")))
        if slot := next(slots, None):
            yield f"`{slot.path}` holds an id. Begin a second conversation in this test, to show whether it changes."
