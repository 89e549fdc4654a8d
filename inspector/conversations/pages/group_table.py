"""Groups of calls, as pages, the API and CSV show them."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from django.db.models import QuerySet
from django.utils.formats import date_format

from inspector.conversations.models import Conversation, from_nano
from inspector.conversations.pages.filter_bar import Address
from inspector.conversations.storage.applications import titles_of
from inspector.conversations.storage.groups import grouped
from inspector.engine.reports.selection import BY_APPLICATION, BY_DAY, BY_MODEL
from inspector.engine.reports.sums import Sums
from inspector.projects.models import Project

_MOST_ROWS = {BY_DAY: 31}
_USUAL_ROWS = 12


@dataclass(frozen=True)
class Group:
    title: str
    sums: Sums
    href: str = ""

    @property
    def cost(self) -> Decimal | None:
        return from_nano(self.sums.cost_nano) if self.sums.priced else None

    @property
    def avoidable(self) -> Decimal | None:
        return from_nano(max(0, self.sums.avoidable_nano - self.sums.hour_offset_nano)) if self.sums.priced else None


def group_table(project: Project, address: Address, among: QuerySet[Conversation] | None = None) -> list[Group]:
    """The top groups, and a row for all others."""
    by = address.filters.by
    top, more, rest = grouped(project, address.filters.selection, by, _MOST_ROWS.get(by, _USUAL_ROWS), among)
    titles = group_titles(project, by, list(top))
    rows = [Group(titles[key], sums, address.narrowed_to(by, key)) for key, sums in top.items()]
    return [*rows, Group(f"{more:,} more", rest)] if more else rows


def group_titles(project: Project, by: str, keys: list[str]) -> dict[str, str]:
    if by == BY_APPLICATION:
        return titles_of(project, keys)
    if by == BY_DAY:
        return {key: date_format(date.fromisoformat(key), "D j M Y") if key else "No time" for key in keys}
    return {key: key or ("Not logged" if by == BY_MODEL else f"Without {by}") for key in keys}
