"""Markdown, and what reviews add to other apps' pages."""

from collections import Counter
from typing import Any

from django import template
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from inspector.projects.access import user_of, visible_projects
from inspector.projects.models import Project
from inspector.reviews import threads
from inspector.reviews.inbox import inbox

register = template.Library()
# An image would make every reader's browser call its host, and a heading would break the page's outline.
_parser = MarkdownIt("js-default", {"breaks": True}).disable(["image", "heading", "lheading"])


@register.filter
def markdown(text: str) -> SafeString:
    """Raw HTML stays text, and the parser refuses links that run code."""
    tokens = _parser.parse(text)
    _restrict_attributes(tokens)
    html: str = _parser.renderer.render(tokens, _parser.options, {})
    return mark_safe(html)


def _restrict_attributes(tokens: list[Token]) -> None:
    for token in tokens:
        token.attrs.pop("style", None)  # A table's alignment, which the content security policy forbids.
        if token.type == "link_open":
            token.attrs["rel"] = "nofollow noopener noreferrer"
        _restrict_attributes(token.children or [])


@register.simple_tag(takes_context=True)
def reviews_waiting(context: template.Context, project: Project | None = None) -> int:
    """For the person at the page: in one project, or else in all of theirs."""
    request = context["request"]
    if not hasattr(request, "reviews_waiting"):
        found = inbox(visible_projects(request), user_of(request))
        request.reviews_waiting = Counter(found.values_list("project", flat=True))
    counts: Counter[int] = request.reviews_waiting
    return counts[project.pk] if project else counts.total()


@register.inclusion_tag("reviews/_call_comments.html", takes_context=True)
def call_comments(context: template.Context, call_id: int) -> dict[str, Any]:
    shared = {name: context.get(name) for name in ("project", "may", "user")}
    return shared | {"call_id": call_id, "discussions": threads.discussions(project=context["project"], call=call_id)}
