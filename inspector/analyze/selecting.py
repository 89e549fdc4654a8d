"""The flags that narrow and group a report, and what it says of them."""

import argparse
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal

from inspector.engine.figures import counted, dollars, period
from inspector.engine.reports.affected import label_order
from inspector.engine.reports.json_report import read_share, totals
from inspector.engine.reports.selected import Group, Selected
from inspector.engine.reports.selection import BY_APPLICATION, BY_DAY, BY_MODEL, Selection, SelectionError, parse_by

_MOST_GROUPS = 31
_MOST_NAMES = 20
_LONGEST_NAME = 44


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags = parser.add_argument_group(
        "selection",
        "The whole log is replayed, and the report covers the calls that meet all of these. T is a date, a time "
        "such as 2026-12-09T14:00+01:00, or 24h or 7d for that long ago. Without a zone it is in UTC.",
    )
    flags.add_argument("--since", default="", metavar="T", help="calls that started at this time or later")
    flags.add_argument("--until", default="", metavar="T", help="calls before this time; a date includes its day")
    flags.add_argument("--application", default="", metavar="NAME", help="an app label, or an application's id")
    flags.add_argument("--model", default="", metavar="NAME", help="the model that served the call")
    flags.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="calls with this label; may be repeated, and of several values for one key any will do",
    )
    flags.add_argument("--by", default="", metavar="KEY", help="add totals by application, model, day or a label")


def selection_of(options: argparse.Namespace, parser: argparse.ArgumentParser) -> tuple[Selection, str]:
    """With what to group by."""
    try:
        texts = options.since, options.until, options.application, options.model, options.where
        return Selection.parse(*texts), parse_by(options.by)
    except SelectionError as error:
        parser.error(f"argument --{error.field}: {error}")


def selection_lines(selected: Selected) -> Iterator[str]:
    selection, log = selected.selection, selected.analysis.verdicts
    if selection.narrows and log:
        yield f"Selected {len(selected.verdicts):,} of {counted(len(log), 'call')}: {selection}."
        untimed = sum(verdict.started is None for verdict in log)
        if untimed and (selection.since or selection.until):
            yield f"The dates leave out {counted(untimed, 'call')} without a time."
    if log and (not selected.verdicts or (selected.by and not any(group.value for group in selected.groups))):
        yield _what_there_is(selected)


def group_lines(selected: Selected) -> Iterator[str]:
    if not (groups := selected.groups):
        return
    shown = groups[-_MOST_GROUPS:] if selected.by == BY_DAY else groups[:_MOST_GROUPS]
    title = f"By {selected.by}{' (UTC)' * (selected.by == BY_DAY)}"
    rows = [(title, "calls", "read", "cost", "avoidable"), *map(_row, shown)]
    width = max(len(row[0]) for row in rows)
    yield from (f"{{:<{width}}} {{:>9}} {{:>5}} {{:>11}} {{:>11}}".format(*row) for row in rows)
    if len(groups) > len(shown):
        yield f"   and {len(groups) - len(shown):,} more, listed by --json"


def _row(group: Group) -> tuple[str, ...]:
    sums, name = totals(group.verdicts), group.name
    priced = any(verdict.cost is not None for verdict in group.verdicts)
    about = "≈ " if sums["estimated"] and priced else ""
    money = (about + dollars(Decimal(str(sums[one])) if priced else None) for one in ("cost_usd", "avoidable_usd"))
    cut = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
    return f"   {cut}", f"{sums['calls']:,}", f"{int(100 * read_share(group.verdicts))}%", *money


def _what_there_is(selected: Selected) -> str:
    """For one who has mistyped a name or a date."""
    analysis = selected.analysis
    times = [datetime.fromtimestamp(one.started, UTC) for one in analysis.verdicts if one.started is not None]
    names = sorted({name for call in analysis.calls for name in call.all_labels}, key=label_order)
    keys = ", ".join([BY_APPLICATION, BY_MODEL, *names[:_MOST_NAMES]])
    return f"The log{f' covers {period(times[0], times[-1])}, and' if times else ''} has these keys: {keys}."
