import argparse
import sys
from dataclasses import dataclass

from inspector.analyze.text import text_report
from inspector.engine.analysis import Analysis
from inspector.engine.call import Call
from inspector.engine.jsondata import pretty
from inspector.engine.report import report
from inspector.formats.identity import distinct
from inspector.formats.reading import Skipped, log_files, read_logs


@dataclass
class Log:
    calls: list[Call]
    skipped: list[Skipped]


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    log = read(options.paths)
    if not log.calls:
        for skipped in log.skipped[:20]:
            print(f"prefix-inspector: {skipped}", file=sys.stderr)
        print("prefix-inspector: no calls to the Messages API could be read.", file=sys.stderr)
        return 2
    analysis = Analysis(log.calls)
    if options.json:
        skipped_json = [{"file": s.file, "line": s.line, "reason": s.reason} for s in log.skipped]
        _write(pretty(report(analysis, skipped_json)))
    else:
        _write(text_report(analysis, log.skipped))
    return 0


def read(paths: list[str]) -> Log:
    items = list(read_logs(log_files(paths)))
    calls = distinct(item for item in items if isinstance(item, Call))
    return Log(calls, [item for item in items if isinstance(item, Skipped)])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="prefix-inspector analyze", description="Report where the cache broke.")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="log files or folders; - is standard input")
    parser.add_argument("--json", action="store_true", help="print the full report as JSON")
    return parser


def _write(text: str) -> None:
    """Always UTF-8, whatever a pipe's or a console's own encoding."""
    sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")
    sys.stdout.buffer.flush()
