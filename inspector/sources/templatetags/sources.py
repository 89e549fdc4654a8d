"""For the pages of `conversations`, which cannot import this app."""

from typing import Any

from django import template

from inspector.sources.listing import lately_silent, listing

register = template.Library()
register.inclusion_tag("sources/_list.html", name="source_list")(listing)


@register.inclusion_tag("sources/_silent.html", takes_context=True)
def silent_sources(context: template.Context) -> dict[str, Any]:
    return {"silent": lately_silent(context["project"]), "project": context["project"], "may": context["may"]}
