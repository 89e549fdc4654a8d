import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

from inspector.analyze import fixing
from inspector.analyze.text import text_report, wrapped
from inspector.engine.analysis import Analysis
from inspector.engine.call import Call
from inspector.engine.figures import counted
from inspector.engine.jsondata import pretty
from inspector.engine.layout_search import LayoutOption, layout_options
from inspector.engine.report import report
from inspector.formats.identity import distinct
from inspector.formats.reading import Skipped, log_files, read_logs


@dataclass
class Log:
    calls: list[Call]
    skipped: list[Skipped]


def main(argv: list[str]) -> int:
    options = _options(argv)
    log = read(options.paths)
    if not log.calls:
        for skipped in log.skipped[:20]:
            print(f"prefix-inspector: {skipped}", file=sys.stderr)
        print("prefix-inspector: no calls to the Messages API could be read.", file=sys.stderr)
        return 2
    analysis = Analysis(log.calls)
    outcome = fixing.apply_named(options.fix, analysis) if options.fix else None
    layouts = layout_options(outcome.simulation if outcome else analysis) if options.best_layout else None
    if outcome and options.write_fixed and not _wrote(outcome, options.write_fixed):
        return 2
    _write((_json if options.json else _text)(analysis, log, outcome, layouts))
    return 0


def _json(analysis: Analysis, log: Log, outcome: fixing.Outcome | None, layouts: list[LayoutOption] | None) -> str:
    whole = report(analysis, [{"file": s.file, "line": s.line, "reason": s.reason} for s in log.skipped])
    if outcome:
        whole["fixed"] = fixing.outcome_json(outcome)
    if layouts:
        whole["layouts"] = fixing.layouts_json(layouts)
    return pretty(whole)


def _text(analysis: Analysis, log: Log, outcome: fixing.Outcome | None, layouts: list[LayoutOption] | None) -> str:
    paragraphs = [
        fixing.outcome_lines(outcome) if outcome else None,
        fixing.layout_lines(layouts, fixed=bool(outcome and outcome.fixes)) if layouts else None,
    ]
    extra = ["\n".join(map(wrapped, lines)) for lines in paragraphs if lines]
    return "\n\n".join([text_report(analysis, log.skipped), *extra])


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
    return Log(calls, [item for item in items if isinstance(item, Skipped)])


def _options(argv: list[str]) -> argparse.Namespace:
    parser = _parser()
    options = parser.parse_args(argv)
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
    parser.add_argument("--json", action="store_true", help="print the full report as JSON")
    parser.add_argument(
        "--fix",
        action="extend",
        type=fixing.fix_names,
        metavar="NAME[,NAME]",
        help=f"apply fixes in this order, and show the cost before and after: {', '.join(fixing.NAMES)}",
    )
    parser.add_argument("--write-fixed", type=Path, metavar="OUT", help="write the fixed requests as a native log")
    parser.add_argument("--best-layout", action="store_true", help="compare rules for breakpoints and TTLs by cost")
    return parser


def _write(text: str) -> None:
    """Always UTF-8, whatever a pipe's or a console's own encoding."""
    sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")
    sys.stdout.buffer.flush()
