"""A page for someone who pays the bill. It shows only public names and labels of causes: nothing from a prompt."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from inspector.conversations.pages.findings import ListedFinding, listed_findings
from inspector.conversations.pages.group_table import group_titles
from inspector.conversations.storage.groups import BY_APP_OR_ID, grouped
from inspector.conversations.storage.store import Store
from inspector.engine.applications.names import Application, key_of_id
from inspector.engine.reports.selection import BY_APPLICATION, Selection
from inspector.engine.reports.sums import NANO, Sums

_MOST_ROWS = 6  # In each table, so that the usual project fits on one sheet.


@dataclass
class Row:
    name: str
    sums: Sums
    findings: Sequence[ListedFinding] = ()

    @property
    def cost(self) -> Decimal | None:
        return Decimal(self.sums.cost_nano) / NANO if self.sums.priced else None

    @property
    def avoidable(self) -> Decimal | None:
        net = self.sums.avoidable_nano - self.sums.hour_offset_nano
        return Decimal(max(0, net)) / NANO if self.sums.priced else None

    @property
    def monthly(self) -> Decimal:
        """Of what goes on, accepted or not."""
        return sum((one.monthly for one in self.findings if one.monthly), Decimal(0))

    @property
    def monthly_saving(self) -> Decimal:
        return sum(filter(None, (one.stop.monthly_saving for one in self.findings if one.stop)), Decimal(0))


class Some(NamedTuple):
    shown: Sequence[ListedFinding]
    more: int


class Summary(NamedTuple):
    whole: Row
    applications: list[Row]
    groups: list[Row]
    fixed: Some
    going_on: Some


def summary_of(store: Store, selection: Selection, by: str) -> Summary:
    listed = listed_findings(store, selection)
    fixed = [one for one in listed if one.stop and one.stop.saved]
    fixed.sort(key=lambda one: -(one.stop.monthly_saving or 0) if one.stop else 0)
    going_on = [one for one in listed if not one.stop and one.avoidable]
    going_on.sort(key=lambda one: -(one.monthly or 0))
    return Summary(
        Row("", Sums(), listed),
        _by_application(store, selection, listed),
        _by_other(store, selection, by) if by not in ("", BY_APPLICATION) else [],
        *(Some(own[:_MOST_ROWS], len(own[_MOST_ROWS:])) for own in (fixed, going_on)),
    )


def _by_application(store: Store, selection: Selection, listed: Sequence[ListedFinding]) -> list[Row]:
    """Prompts under one `app` label share a row."""
    top, more, rest = grouped(store.project, selection, BY_APP_OR_ID, 2 * _MOST_ROWS)
    own = defaultdict(list)
    for one in listed:
        name = one.application.label or one.application.id
        own[name if name in top else None].append(one)
    rows = [Row(_public_name(name), sums, own[name]) for name, sums in top.items()]
    return [*rows, Row(f"{more:,} more", rest, own[None])] if more else rows


def _by_other(store: Store, selection: Selection, by: str) -> list[Row]:
    top, more, rest = grouped(store.project, selection, by, _MOST_ROWS)
    titles = group_titles(store.project, by, list(top))
    rows = [Row(titles[key], sums) for key, sums in top.items()]
    return [*rows, Row(f"{more:,} more", rest)] if more else rows


def _public_name(label_or_id: str) -> str:
    key = key_of_id(label_or_id)
    return label_or_id if key is None else Application(key, "", "").public_name
