"""The report as a comment for a pull request.

Whatever may come from a log stands in code, where no link, image, mention or HTML has any effect.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from inspector.analyze.gates import Gate
from inspector.analyze.selecting import group_lines, selection_lines
from inspector.analyze.spelling import PREDICTED, escaped, file_and_line, where_and_when
from inspector.engine.figures import counted, dollars
from inspector.engine.misses.cause import in_manual
from inspector.engine.regressions import wording
from inspector.engine.regressions.regression import Regression
from inspector.engine.reports.affected import Affected
from inspector.engine.reports.json_report import caveats, failures, read_share, totals
from inspector.engine.reports.selected import Selected
from inspector.formats.reading import Skipped, unread_among, unread_warning

_MOST_FINDINGS = 8
_LONGEST_LINE = 700
_PUBLIC_LABELS = ("release", "version", "environment", "client", "client_version")
_TITLES = {"baseline": "Baseline", "max_avoidable": "Avoidable cost"}


def markdown_report(
    selected: Selected, skipped: Sequence[Skipped], gates: Sequence[Gate], more: Sequence[Iterable[str]]
) -> str:
    """`more` holds further paragraphs of the terminal report, as lines."""
    failed = sum(not gate.passed for gate in gates)
    result = f": {counted(failed, 'check')} failed" if failed else ": passed" if gates else ""
    unread, records = unread_among(skipped), sum(not one.unread for one in skipped)
    paragraphs = [
        [f"### Prompt cache{result}"],
        [f"**{unread_warning(len(unread))}**\n", *_fenced(_shown(str(one)) for one in unread[:_MOST_FINDINGS])]
        if unread
        else [],
        [" ".join(map(_code, selection_lines(selected)))],
        _totals(selected) if selected.verdicts else [],
        _regressions(selected.regressions),
        _fenced(map(_shown, group_lines(selected))) if selected.groups else [],
        *map(_gate, gates),
        _findings(selected) if selected.verdicts else [],
        *(_fenced(map(_shown, lines)) for lines in more),
        [f"{counted(records, 'record')} could not be read. `--json` lists them."] if records else [],
    ]
    return "\n\n".join(filter(None, map("\n".join, paragraphs)))


def _totals(selected: Selected) -> Iterator[str]:
    verdicts, sums = selected.verdicts, totals(selected.verdicts)
    about = "≈ " if sums["estimated"] else ""
    priced = any(verdict.cost is not None for verdict in verdicts)
    money = (_money(Decimal(str(sums[name])) if priced else None, about) for name in ("cost_usd", "avoidable_usd"))
    yield from ("| Calls | Read from cache | Cost | Avoidable |", "| ---: | ---: | ---: | ---: |")
    yield f"| {len(verdicts):,} | {about}{read_share(verdicts):.0%} | {' | '.join(money)} |"
    if about:
        yield f"\n{PREDICTED}"
    yield from (f"\n{sentence}" for sentence in caveats(selected.calls))
    if failed := failures(verdicts):
        yield f"\n{_code(failed)}"
    if priced and sums["unpriced_calls"]:
        yield f"\nThe money leaves out {counted(sums['unpriced_calls'], 'call')} without prices."


def _regressions(found: Sequence[Regression]) -> list[str]:
    """A comment may be public, so no customer is named."""
    told = (
        wording.summary(replace(one, labels={name: one.labels[name] for name in _PUBLIC_LABELS if name in one.labels}))
        for one in found[:_MOST_FINDINGS]
    )
    return ["**Regressions**\n", *_fenced(map(_shown, told))] if found else []


def _gate(gate: Gate) -> Iterator[str]:
    yield f"**{_TITLES[gate.name]}: {'passed' if gate.passed else 'failed'}**\n"
    yield from _fenced(map(_shown, [gate.summary, *gate.details]))


def _findings(selected: Selected) -> Iterator[str]:
    found = selected.findings
    yield "**Findings**\n" if found else "Nothing that could have been read was paid for again."
    for rank, finding in enumerate(found[:_MOST_FINDINGS], 1):
        summary, evidence, advice = finding.explanation
        about = "≈ " if finding.estimated else ""
        money = "" if finding.avoidable is None else f", {_money(finding.avoidable, about)} avoidable"
        money += f", about {_money(finding.monthly, '')} a month" if finding.monthly else ""
        source = selected.analysis.calls[finding.dearest.call].source
        yield f"{rank}. {counted(finding.calls, 'call')}{money}. See {_code(file_and_line(source))}.\n"
        inferred = [evidence] if finding.dearest.basis == "inferred" else []
        where = where_and_when(finding, selected.caller_of(finding))
        lines = [summary, where, *_affects(selected.affected_by(finding)), *inferred, f"Fix: {advice}"]
        lines.append(f"Manual: {in_manual(finding.dearest)}")
        yield from (f"   {line}" for line in _fenced(map(_shown, lines)))
    if len(found) > _MOST_FINDINGS:
        yield f"\n`--json` lists {counted(len(found) - _MOST_FINDINGS, 'smaller finding')} more."


def _affects(affected: Sequence[Affected]) -> list[str]:
    """A comment may be public, so customers and the like are only counted."""
    told = [
        str(one) if one.label in _PUBLIC_LABELS else f"{counted(one.values, 'value')} of {one.label}"
        for one in affected
    ]
    return [f"Affects {'; '.join(told)}."] if told else []


def _money(amount: Decimal | None, about: str) -> str:
    # Two dollar signs on a line would be set as mathematics.
    return f"{'' if amount is None else about}{dollars(amount)}".replace("$", r"\$").replace("<", r"\<")


def _shown(text: str) -> str:
    return escaped(text[:_LONGEST_LINE])


def _ticks(text: str, least: int) -> str:
    """More backticks than any run of them in the text, so that it cannot end its own code."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    ticks = _ticks(shown := _shown(text), 1)
    return f"{ticks} {shown} {ticks}"


def _fenced(lines: Iterable[str]) -> list[str]:
    wrapped = [part for line in lines for part in textwrap.wrap(line, 90, subsequent_indent="  ") or [""]]
    fence = _ticks("\n".join(wrapped), 3)
    return [f"{fence}text", *wrapped, fence]
