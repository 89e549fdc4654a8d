"""Tags for the filters in a page's address."""

from datetime import datetime
from typing import Any

from django import template

from inspector.conversations.pages.filter_bar import FilterBar
from inspector.conversations.pages.filters import filters_of, query_of
from inspector.conversations.pages.group_table import Group, group_table
from inspector.conversations.storage.expiring import expired_until
from inspector.conversations.storage.labels import names_in_sets
from inspector.engine.calls.call import APP_LABEL
from inspector.engine.jsondata import printable
from inspector.engine.reports.affected import label_order
from inspector.engine.reports.selection import BY_APPLICATION, BY_DAY, BY_MODEL

register = template.Library()


@register.simple_tag(takes_context=True)
def carried_filters(context: Any) -> str:
    """To append to a link to another page."""
    return filters_of(context["request"]).query


@register.simple_tag(takes_context=True)
def filter_bar(context: Any) -> FilterBar:
    return FilterBar(context["project"], context["request"].GET)


@register.simple_tag(takes_context=True)
def groups_of(context: Any, bar: FilterBar) -> list[Group]:
    """A page that chooses conversations itself has its `ConversationFilter` in `among`."""
    project, among = context["project"], context.get("among")
    return group_table(project, bar.address, among and among.chosen(project))


@register.simple_tag(takes_context=True)
def calls_expired_until(context: Any) -> datetime | None:
    return expired_until(context["project"])


@register.simple_tag(takes_context=True)
def expired_labels(context: Any) -> list[str]:
    """Those that the page filters or groups by, and that went with the expired calls of its dates."""
    project, filters = context["project"], filters_of(context["request"])
    names = {*filters.selection.values_by_label, filters.by} - {"", BY_APPLICATION, BY_DAY, BY_MODEL}
    until, since = expired_until(project) if names else None, filters.selection.since
    return sorted(names - names_in_sets(project)) if until and not (since and since >= until) else []


@register.filter
def label_links(labels: dict[str, str]) -> list[tuple[str, str, str]]:
    """The name, the value and the query string of each."""
    names = sorted(labels, key=lambda name: (name != APP_LABEL, label_order(name)))
    pairs = [(printable(name), printable(labels[name])) for name in names]
    return [(name, value, query_of([("where", f"{name}={value}")])) for name, value in pairs]
