"""A miss as Markdown for someone else's issue tracker. It quotes only what it is given to quote."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from inspector.engine.calls.call import LOSSES, Call
from inspector.engine.figures import dollars, duration
from inspector.engine.finished_agents.advice import is_for_maintainers
from inspector.engine.misses.cause import all_causes
from inspector.engine.misses.explanation import explain
from inspector.engine.misses.suspects import is_open, suspects
from inspector.engine.misses.triggers import named, public
from inspector.engine.tasks.miss import ShownMiss
from inspector.engine.tasks.patterns import takes_messages
from inspector.engine.tasks.quoting import Fact, as_data
from inspector.engine.verdict import How, Verdict

_NOT_IN_A_NAME = re.compile(r"[^\w.:@/-]")


def bug_report(calls: list[Call], verdict: Verdict, reference: Verdict | None, changed: Sequence[Fact] = ()) -> str:
    """`calls` are a reproduction's, with the text redacted. The verdicts are those of the whole log."""
    sections: list[Iterable[str]] = [_what_happened(verdict), _table(calls), _where(calls[-1], verdict)]
    if changed:
        sections.append(["**What changed**\n", as_data(changed)])
    sections.append(_fix(calls[-1], verdict))
    if reference and len(calls) > 1:
        found = suspects(calls[-1], verdict, calls[-2], reference)
        sections += [_listed("Ruled out", found.ruled_out), _listed("Possible", found.possible * is_open(verdict))]
    sections.append(["To reproduce, run `prefix-inspector analyze` on the attached log."])
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def _what_happened(verdict: Verdict) -> Iterator[str]:
    # A volatile value's subject is its kind. Any other is a name from the prompt.
    unnamed = tuple(one if one.how is How.VOLATILE else replace(one, subject="…") for one in verdict.changes)
    about, read = "" if verdict.observed else "≈ ", verdict.billed.read
    yield f"### Prompt cache miss: {explain(replace(verdict, changes=unnamed), trigger='').summary}\n"
    more = f", where about {read + verdict.paid_again:,} could have been read" if verdict.paid_again else ""
    money = f" {about}{dollars(verdict.avoidable)} was avoidable." if verdict.avoidable else ""
    yield f"The last call below read {about}{read:,} tokens from the cache{more}.{money}"


def _fix(call: Call, verdict: Verdict) -> Iterator[str]:
    """For whoever builds the requests, who need not be the one who reports."""
    for_its_author = replace(verdict, client="") if is_for_maintainers(verdict) else verdict
    told = explain(for_its_author, trigger="", takes_messages=takes_messages(ShownMiss(verdict, call, None)))
    yield from ("**The fix**\n", told.advice)


def _table(calls: list[Call]) -> Iterator[str]:
    yield "| Call | Request id | Started (UTC) | Model | Read | Written | Of that, 1h | Uncached |"
    yield "| --- | --- | --- | --- | ---: | ---: | ---: | ---: |"
    for number, call in enumerate(calls, 1):
        started = f"{call.started:%Y-%m-%d %H:%M:%S.%f}"[:-3] if call.started else "not logged"
        usage = call.first_pass or call.usage
        counts = [f"{n:,}" for n in (usage.read, usage.written, usage.written_1h, usage.uncached)] if usage else "––––"
        yield f"| {' | '.join([str(number), _name(call.request_id), started, _name(call.model.id), *counts])} |"


def _where(call: Call, verdict: Verdict) -> Iterator[str]:
    yield f"- Cause: `{verdict.cause}`"
    if change := verdict.change:
        position = change.position and f", {change.position}"
        # The field's name may be the user's own.
        within = " of a field inside it" if position and change.field not in ("", "text") else ""
        yield f"- First difference: `{change.path}`{position}{within}{' (text not kept)' * change.hashed}"
    if verdict.cause and all_causes()[verdict.cause].about_timing and verdict.idle is not None:
        yield f"- Since the entry was last used: {duration(verdict.idle)}"
    if verdict.events:
        events = dict.fromkeys(named(public(event)) for event in verdict.events)
        yield f"- Since the call before it: {', '.join(events)}"
    if verdict.client:
        yield f"- Client: {_name(verdict.client)}"
    if call.diagnosis:
        yield f"- The API's diagnostics: {_name(call.diagnosis)}"
    yield f"- Platform: {_name(call.platform)}"
    if lost := [words for loss, words in LOSSES.items() if loss in call.lost]:
        yield f"- The log does not keep: {', '.join(lost)}"


def _listed(heading: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield f"**{heading}**\n"
        yield from (f"- {line}" for line in lines)


def _name(logged: str) -> str:
    """Text from a log, with nothing in it that could pass for Markdown."""
    return f"`{_NOT_IN_A_NAME.sub('?', logged[:100])}`" if logged else "not logged"
