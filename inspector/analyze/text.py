"""The short report for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from decimal import Decimal

from inspector.analyze.selecting import group_lines, selection_lines
from inspector.analyze.spelling import PREDICTED, escaped, file_and_line, where_and_when
from inspector.engine.figures import counted, dollars
from inspector.engine.misses.cause import in_manual
from inspector.engine.reports.affected import in_words
from inspector.engine.reports.findings import Finding
from inspector.engine.reports.json_report import caveats, failures, totals
from inspector.engine.reports.maintainers import maintainers_report
from inspector.engine.reports.selected import Selected
from inspector.formats.reading import Skipped, unread_among, unread_warning

_MOST = 8
_WIDTH = 100


def text_report(selected: Selected, skipped: Sequence[Skipped]) -> str:
    found = selected.findings
    unread = unread_among(skipped)
    paragraphs = [
        _listing(unread_warning(len(unread)), [str(one) for one in unread]),
        list(selection_lines(selected)),
        list(_headline(selected)) if selected.verdicts else [],
        _listing("Regressions:", [one.summary for one in selected.regressions]),
        list(group_lines(selected)),
        *(list(_finding(rank, finding, selected)) for rank, finding in enumerate(found[:_MOST], 1)),
        [f"{counted(len(found) - _MOST, 'smaller finding')} more with --json."] if len(found) > _MOST else [],
        _listing("The API would refuse:", _refusals(selected)),
        _listing("Skipped:", [str(one) for one in skipped if one not in unread]),
    ]
    return "\n\n".join("\n".join(map(wrapped, lines)) for lines in paragraphs if lines)


def _headline(selected: Selected) -> Iterator[str]:
    verdicts, sums, found = selected.verdicts, totals(selected.verdicts), selected.findings
    about = "≈ " if sums["estimated"] else ""
    prompt, read = sum(v.billed.prompt for v in verdicts), sum(v.billed.read for v in verdicts)
    traffic = f"{counted(len(verdicts), 'call')} in {counted(len({v.conversation for v in verdicts}), 'conversation')}"
    yield f"{traffic}. {about}{100 * read // (prompt or 1)}% of input tokens were read from the cache."
    if any(verdict.cost is not None for verdict in verdicts):
        cost, avoidable = (dollars(Decimal(str(sums[name]))) for name in ("cost_usd", "avoidable_usd"))
        yield f"They cost {about}{cost}" + (f", of which {about}{avoidable} was avoidable." if found else ".")
    if sums["estimated"]:
        yield PREDICTED
    yield from caveats(selected.calls)
    if unpriced := sorted({v.model or "no model" for v in verdicts if v.cost is None and v.billed.prompt}):
        yield f"Left out of the money, for want of prices: {', '.join(unpriced)}. Add them with INSPECTOR_MODELS_FILE."
    if failed := failures(verdicts):
        yield failed
    if not found:
        yield "No miss was found."
    if usage_only := sum(verdict.predicted is None and verdict.observed is not None for verdict in verdicts):
        yield f"The log has only the usage of {counted(usage_only, 'call')}, so their causes are inferred."


def _finding(rank: int, finding: Finding, selected: Selected) -> Iterator[str]:
    summary, evidence, advice = finding.explanation
    about = "≈ " if finding.estimated else ""
    money = "" if finding.avoidable is None else f", {about}{dollars(finding.avoidable)} avoidable"
    money += f", about {dollars(finding.monthly)} a month" if finding.monthly else ""
    yield f"{rank}. {summary}"
    yield f"   {where_and_when(finding, selected.caller_of(finding))}"
    again = f", {about}{finding.paid_again:,} tokens paid for again" if finding.paid_again else ""
    yield f"   {counted(finding.calls, 'call')}{again}{money}."
    if affected := selected.affected_by(finding):
        yield f"   Affects {in_words(affected)}."
    yield f"   See {file_and_line(selected.analysis.calls[finding.dearest.call].source)}. {evidence}"
    yield f"   Fix: {advice}"
    yield f"   Manual: {in_manual(finding.dearest)}"
    if report := maintainers_report(finding):
        yield from ("", "   A report for its maintainers:", *(f"   {line}" for line in report.splitlines()))


def _refusals(selected: Selected) -> list[str]:
    return [
        f"{file_and_line(call.source)}, {problem.path}: {problem.message}"
        for call, verdict in zip(selected.calls, selected.verdicts, strict=True)
        for problem in verdict.problems
        if problem.severity == "error"
    ]


def _listing(title: str, lines: list[str]) -> list[str]:
    more = [f"   and {len(lines) - _MOST:,} more, listed by --json"] if len(lines) > _MOST else []
    return [title, *(f"   {line}" for line in lines[:_MOST]), *more] if lines else []


def wrapped(line: str) -> str:
    line = escaped(line)
    indent = "   " if line.startswith(" ") else ""
    return textwrap.fill(line, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
