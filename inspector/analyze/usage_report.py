"""What `analyze` says of Anthropic's usage reports."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from inspector.engine.figures import counted, dollars, short_count
from inspector.engine.reports.selection import Selection
from inspector.engine.usage_reports.buckets import DAY, DIMENSIONS, HOUR, Bucket, Total, day_name
from inspector.engine.usage_reports.coverage import Logged
from inspector.engine.usage_reports.summary import Summary, by, over_time
from inspector.engine.verdict import Verdict

_MOST = 8
_LAST_DAYS = 14
_LONGEST_NAME = 36


def summary_of(buckets: Sequence[Bucket], verdicts: Sequence[Verdict], selection: Selection) -> Summary | None:
    """Only the selection's dates apply."""
    buckets = [bucket for bucket in buckets if selection.covers(bucket.start)]
    if not any(bucket.rows for bucket in buckets):
        return None
    logged = [
        Logged(int(one.started // HOUR), one.model, one.billed.prompt + one.billed.output, one.cost or Decimal(0))
        for one in verdicts
        if one.started and selection.covers(one.started)
    ]
    return Summary(buckets, logged if verdicts else None)


def paragraphs(summary: Summary, *, beside_calls: bool) -> Iterator[list[str]]:
    yield list(_headline(summary, beside_calls))
    for rank, drop in enumerate(summary.drops[:_MOST], 1):
        money = "" if drop.extra_cost is None else f", ≈ {dollars(drop.extra_cost)}"
        extra = f"≈ {drop.rewritten:,} more tokens were written than usual{money}."
        yield [f"{rank}. {drop.summary}", f"   {drop.evidence}", f"   {extra}"]
    if len(summary.drops) > _MOST:
        yield [f"{counted(len(summary.drops) - _MOST, 'smaller drop')} more with --json."]
    for dimension in DIMENSIONS:
        yield _table(f"By {dimension}", list(by(dimension, summary.spends).items()), slice(_MOST))
    days = [(day_name(start), total) for start, total in over_time(summary.spends, DAY).items()]
    yield _table("By day", days, slice(-_LAST_DAYS, None))
    if summary.next_steps:
        yield ["What to capture next:", *(f" - {step}" for step in summary.next_steps)]


def _headline(summary: Summary, beside_calls: bool) -> Iterator[str]:
    total = summary.total
    yield f"Usage report, {summary.period} (UTC). It holds sums, " + (
        "which are not added to the calls above." if beside_calls else "not calls."
    )
    counts = (f"{getattr(total, name):,} {name}" for name in ("uncached", "read", "written", "output"))
    yield f"Tokens: {', '.join(counts)}."
    cost = "" if total.cost is None else f" At list prices it all cost {dollars(total.cost)}."
    yield f"{_read(total)} of input tokens were read from the cache.{cost}"
    if summary.coverage:
        yield summary.coverage.summary
    yield from summary.notes
    if not summary.drops:
        yield summary.verdict


def _table(title: str, totals: list[tuple[str, Total]], shown: slice) -> list[str]:
    line = f"{{:<{_LONGEST_NAME + 3}}} {{:>12}} {{:>8}} {{:>8}} {{:>5}}".format
    lines = [line(title, "cost", "input", "written", "read")]
    for name, total in totals[shown]:
        cut = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
        counts = map(short_count, (total.prompt, total.written))
        lines.append(line(f"   {cut}", dollars(total.cost), *counts, _read(total)))
    more = len(totals) - len(totals[shown])
    return [*lines, f"   and {more:,} more, listed by --json"] if more else lines


def _read(total: Total) -> str:
    return f"{100 * total.read // (total.prompt or 1)}%"
