"""Tags for the filters in a page's address."""

from typing import Any

from django import template

from inspector.conversations.pages.filter_bar import FilterBar
from inspector.conversations.pages.filters import filters_of, query_of
from inspector.conversations.pages.group_table import Group, group_table
from inspector.engine.calls.call import APP_LABEL
from inspector.engine.jsondata import printable
from inspector.engine.reports.affected import label_order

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


@register.filter
def label_links(labels: dict[str, str]) -> list[tuple[str, str, str]]:
    """The name, the value and the query string of each."""
    names = sorted(labels, key=lambda name: (name != APP_LABEL, label_order(name)))
    pairs = [(printable(name), printable(labels[name])) for name in names]
    return [(name, value, query_of([("where", f"{name}={value}")])) for name, value in pairs]
