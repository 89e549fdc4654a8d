import argparse
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from json import JSONEncoder
from pathlib import Path

from inspector.analyze import fix_report, fixing, gates, selecting, usage_report
from inspector.analyze.markdown import markdown_report
from inspector.analyze.spelling import escaped
from inspector.analyze.text import text_report, wrapped
from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Call
from inspector.engine.calls.hashed import NO_PROMPTS
from inspector.engine.figures import counted
from inspector.engine.jsondata import Json
from inspector.engine.policies.options import PolicyOption, policy_options
from inspector.engine.remember import collecting_rarely
from inspector.engine.replay_state import whole_call
from inspector.engine.reports.json_report import report
from inspector.engine.reports.selected import Selected
from inspector.engine.tasks.task import task
from inspector.engine.usage_reports.as_json import summary_json
from inspector.engine.usage_reports.buckets import Bucket
from inspector.engine.usage_reports.summary import Summary
from inspector.formats.masking.placeholders import numbering
from inspector.formats.matching import distinct
from inspector.formats.reading import Skipped, log_files, read_logs, unread_among, unread_warning


@dataclass
class Log:
    calls: list[Call]
    skipped: list[Skipped]
    buckets: list[Bucket] = field(default_factory=list)  # Of usage reports.


@dataclass
class Results:
    selected: Selected
    skipped: list[Skipped]
    outcome: fixing.Outcome | None
    layouts: list[PolicyOption] | None
    checks: list[gates.Gate]
    usage: Summary | None = None

    @property
    def passed(self) -> bool:
        return all(gate.passed for gate in self.checks)

    def json(self) -> Iterator[str]:
        """In pieces: as one string, a long log's report would take a third as much memory as the log."""
        selected, skipped, unread = self.selected, map(_skipped_json, self.skipped), unread_among(self.skipped)
        whole = report(selected.analysis, skipped, map(_skipped_json, unread), selected.selection, selected.by)
        if self.usage:
            whole["usage_report"] = summary_json(self.usage)
        if self.usage and not selected.analysis.verdicts:
            sums = whole["usage_report"]["totals"]
            whole["totals"] |= {name: sums[name] or 0 for name in ("uncached", "read", "written", "cost_usd")}
        if self.outcome:
            whole["fixed"] = fix_report.outcome_json(self.outcome)
        if self.layouts:
            whole["layouts"] = fix_report.layouts_json(self.layouts)
        if self.checks:
            whole |= {"passed": self.passed, "gates": [gate.to_json() for gate in self.checks]}
        return JSONEncoder(indent=2, ensure_ascii=False).iterencode(whole)

    def text(self) -> str:
        paragraphs = [*self._fixing(), *self._usage(), *(gate.lines() for gate in self.checks)]
        extra = ["\n".join(map(wrapped, lines)) for lines in paragraphs]
        return "\n\n".join(filter(None, [text_report(self.selected, self.skipped), *extra]))

    def markdown(self) -> str:
        return markdown_report(self.selected, self.skipped, self.checks, [*self._fixing(), *self._usage()])

    def tasks(self) -> str:
        analysis = self.selected.analysis
        each = (task(one, lambda call: whole_call(analysis, analysis.verdict(call))) for one in self.selected.findings)
        return "\n---\n\n".join(each).rstrip() or "There is no finding, and so no task."

    def beside_tasks(self) -> Iterator[str]:
        """What a reader of the tasks alone would miss."""
        yield from selecting.selection_lines(self.selected)
        if unread := unread_among(self.skipped):
            yield unread_warning(len(unread))
        if self.usage:
            yield "A usage report holds no calls, so it yields no task."
        for gate in self.checks:
            yield from gate.lines()

    def _usage(self) -> Iterable[Iterable[str]]:
        return usage_report.paragraphs(self.usage, beside_calls=bool(self.selected.verdicts)) if self.usage else ()

    def _fixing(self) -> Iterator[Iterable[str]]:
        if self.outcome:
            yield fix_report.outcome_lines(self.outcome)
        if self.layouts:
            yield fix_report.layout_lines(self.layouts, fixed=bool(self.outcome and self.outcome.fixes))


@collecting_rarely()
@numbering()
def main(argv: list[str]) -> int:
    options = _options(argv)
    log = read(options.paths)
    if not log.calls and not any(bucket.rows for bucket in log.buckets):
        for skipped in sorted(log.skipped, key=lambda one: not one.unread)[:20]:
            print(f"prefix-inspector: {skipped}", file=sys.stderr)
        print("prefix-inspector: no calls to the Messages API could be read.", file=sys.stderr)
        return 2
    if not log.calls and (options.fix or options.best_layout):
        print("prefix-inspector: a usage report holds no requests to fix. Add a log of calls.", file=sys.stderr)
        return 2
    if options.write_fixed and any(call.hashed_with for call in log.calls):
        print(f"prefix-inspector: cannot write a fixed log. {NO_PROMPTS} --fix alone still works.", file=sys.stderr)
        return 2
    analysis = Analysis(log.calls)
    analysis.quotes_prompts = not options.markdown  # A comment on a pull request may be public.
    selected = Selected(analysis, options.selection, options.by)
    if problem := _why_not_selectable(selected, log, options):
        print(f"prefix-inspector: {problem}", file=sys.stderr)
        return 2
    outcome, layouts = _fixes_and_layouts(selected, options) if options.fix or options.best_layout else (None, None)
    if outcome and options.write_fixed and not _wrote(outcome, options.write_fixed):
        return 2
    checks = [gates.failed_if_unread(gate, unread_among(log.skipped)) for gate in gates.run_gates(selected, options)]
    if usage := usage_report.summary_of(log.buckets, analysis.verdicts, options.selection):
        checks = [gates.beside_report(gate, has_calls=bool(log.calls)) for gate in checks]
    results = Results(selected, log.skipped, outcome, layouts, checks, usage)
    if options.task:
        _write([results.tasks()])
        sys.stderr.writelines(f"{escaped(line)}\n" for line in results.beside_tasks())
    else:
        _write(results.json() if options.json else [results.markdown() if options.markdown else results.text()])
    return 0 if results.passed else 1


def _why_not_selectable(selected: Selected, log: Log, options: argparse.Namespace) -> str:
    selection = selected.selection
    if log.calls and not selected.verdicts and (options.fix or options.best_layout):
        return " ".join(
            ["no call is selected, so none can be fixed.", *map(escaped, selecting.selection_lines(selected))]
        )
    rows = [bucket for bucket in log.buckets if bucket.rows]
    if rows and (selection.application or selection.model or selection.labels or (selected.by and not log.calls)):
        return "a usage report holds sums, which only --since and --until can narrow. Give only logs of calls."
    if not log.calls and not any(selection.covers(bucket.start) for bucket in rows):
        return f"the usage report holds nothing {selection}."
    return ""


def _fixes_and_layouts(
    selected: Selected, options: argparse.Namespace
) -> tuple[fixing.Outcome | None, list[PolicyOption] | None]:
    analysis = selected.with_their_applications()
    outcome = fixing.apply_named(options.fix, analysis) if options.fix else None
    if outcome and len(analysis.calls) > len(selected.verdicts):
        calls = counted(len(analysis.calls), "call")
        outcome.notes.append(f"This covers all {calls} of the selected applications, which share prompts and a cache.")
    return outcome, policy_options(outcome.simulation if outcome else analysis) if options.best_layout else None


def _skipped_json(skipped: Skipped) -> Json:
    return {"file": skipped.file, "line": skipped.line, "reason": skipped.reason}


def _wrote(outcome: fixing.Outcome, path: Path) -> bool:
    calls = outcome.simulation.calls
    try:
        written = fixing.write_fixed(calls, path)
    except OSError as error:
        print(f"prefix-inspector: cannot write {path}: {error.strerror}.", file=sys.stderr)
        return False
    if written < len(calls):
        outcome.notes.append(
            f"{counted(len(calls) - written, 'call')}: Not in the fixed log, having no request to send."
        )
    return True


def read(paths: list[str]) -> Log:
    items = list(read_logs(log_files(paths)))
    calls = distinct(item for item in items if isinstance(item, Call))
    buckets = [item for item in items if isinstance(item, Bucket)]
    return Log(calls, [item for item in items if isinstance(item, Skipped)], buckets)


def _options(argv: list[str]) -> argparse.Namespace:
    parser = _parser()
    options = parser.parse_args(argv)
    options.selection, options.by = selecting.selection_of(options, parser)
    if options.task and (options.fix or options.best_layout or options.by):
        parser.error("--task prints only tasks. Run --fix, --best-layout and --by without it.")
    if out := options.write_fixed:
        if not options.fix:
            parser.error("--write-fixed needs --fix, such as --fix all.")
        if str(out) == "-":
            parser.error("--write-fixed needs a file, since the report goes to standard output.")
        inputs = (Path(file.name) for file in log_files(options.paths))
        if out.exists() and any(path.exists() and path.samefile(out) for path in inputs):
            parser.error(f"--write-fixed would overwrite {out}, which is one of the logs. Name another file.")
    return options


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="prefix-inspector analyze", description="Report where the cache broke.")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="log files or folders; - is standard input")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the full report as JSON")
    form.add_argument("--markdown", action="store_true", help="print the report as a comment for a pull request")
    form.add_argument("--task", action="store_true", help="print each finding as a task for a ticket or a coding agent")
    parser.add_argument(
        "--fix",
        action="extend",
        type=fixing.fix_names,
        metavar="NAME[,NAME]",
        help=f"apply fixes in this order, and show the cost before and after: {', '.join(fixing.NAMES)}",
    )
    parser.add_argument("--write-fixed", type=Path, metavar="OUT", help="write the fixed requests as a native log")
    parser.add_argument("--best-layout", action="store_true", help="compare rules for breakpoints and TTLs by cost")
    selecting.add_arguments(parser)
    gates.add_arguments(parser)
    return parser


def _write(pieces: Iterable[str]) -> None:
    """Always UTF-8, whatever a pipe's or a console's own encoding."""
    remaining = chain(pieces, "\n")
    while some := list(islice(remaining, 10_000)):
        sys.stdout.buffer.write("".join(some).encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()
