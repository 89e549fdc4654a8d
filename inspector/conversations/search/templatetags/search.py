from collections.abc import Sequence
from itertools import islice

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from inspector.conversations.search.marks import spans
from inspector.engine.calls.readable import HASHED_TITLE
from inspector.projects.models import Project

register = template.Library()

_MOST_MARKS = 500


@register.filter
def has_hashed_calls(project: Project) -> bool:
    return project.conversations.filter(title__startswith=HASHED_TITLE).exists()


@register.filter
def marked(text: str, terms: Sequence[str]) -> SafeString:
    """Escaped, with the terms of a search highlighted."""
    pieces, done = [], 0
    for start, end in islice(spans(text, terms), _MOST_MARKS):
        pieces.append(f"{escape(text[done:start])}<mark>{escape(text[start:end])}</mark>")
        done = end
    return mark_safe("".join(pieces) + escape(text[done:]))
