"""Filters for numbers and for text that comes from logs."""

from django import template
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from inspector.conversations.models import Conversation
from inspector.conversations.outcomes import Outcome
from inspector.conversations.storage.ages import expires_on
from inspector.engine import figures
from inspector.engine.calls.call import LOSSES
from inspector.engine.calls.hashed import without_hashed
from inspector.engine.jsondata import printable
from inspector.engine.reports.finding_keys import finding_id
from inspector.engine.reports.maintainers import maintainers_report

register = template.Library()

_TICKS: dict[str, tuple[int, int]] = {Outcome.MISS: (0, 18), Outcome.FAILED: (0, 8)}  # Top and height.
register.filter("dollars", figures.dollars)
register.filter("unsigned", lambda amount: abs(amount))
register.filter("short_count", figures.short_count)
register.filter("duration", figures.duration)
register.filter("counted", figures.counted)
register.filter("period", figures.period)
register.filter(expires_on)
register.filter(finding_id)


@register.filter
def share(part: int, whole: int) -> str:
    """Rounded down, so that only all of it is 100%."""
    return f"{100 * part // whole}%" if whole else "–"


@register.filter
def logged(value: object) -> str:
    """Text from a log, which may hold characters that a page cannot."""
    return printable(without_hashed(str(value)))


@register.filter
def with_code(text: str) -> SafeString:
    """Escape a sentence of ours, and set what stands between backticks as code."""
    pieces = [escape(piece) for piece in printable(text).split("`")]
    return mark_safe("".join(f"<code>{piece}</code>" if index % 2 else piece for index, piece in enumerate(pieces)))


register.filter(maintainers_report)


@register.filter
def losses(names: list[str]) -> str:
    return ", ".join(words for loss, words in LOSSES.items() if loss in names)


@register.filter
def outcome_bar(conversation: Conversation) -> SafeString:
    """A tick for each call. A miss stands taller and a failure floats, so that colour is not its only sign."""
    ticks = format_html_join(
        "",
        '<rect class="{}" x="{}" y="{}" width="4" height="{}" rx="1"/>',
        ((letter, 5 * index, *(_TICKS.get(letter, (8, 10)))) for index, letter in enumerate(conversation.outcomes)),
    )
    label = f"{figures.counted(conversation.misses, 'miss')} in {figures.counted(conversation.calls, 'call')}"
    if conversation.errors:
        label += f", {conversation.errors:,} refused or failed"
    return format_html(
        '<svg class="outcomes" width="150" height="18" role="img"><title>{}</title>{}</svg>', label, ticks
    )
