"""The filter bar: the filters in use, and links that change one of them and keep the rest of the address."""

from datetime import timedelta
from typing import NamedTuple

from django.http import QueryDict

from inspector.conversations.pages.filters import SELECTING, Filters, Parameters, query_of
from inspector.conversations.storage.applications import titles_of
from inspector.engine.calls.call import APP_LABEL
from inspector.engine.reports.selection import BY_APPLICATION, BY_DAY, BY_MODEL, Selection
from inspector.projects.models import Project

_PRESETS = {"24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days"}
_SAME_AS = {
    ("where", APP_LABEL): BY_APPLICATION,
    ("where", BY_APPLICATION): BY_APPLICATION,
    ("where", BY_MODEL): BY_MODEL,
}


class Link(NamedTuple):
    name: str  # Such as `release`.
    text: str
    href: str
    is_current: bool = False


class Address:
    """A page's query string, without its page number and without filters that make no sense."""

    def __init__(self, query: QueryDict) -> None:
        self.filters = Filters.read(query)
        own = [(name, text) for name, texts in query.lists() for text in texts if name not in (*SELECTING, "page")]
        self.parameters = [one for one in own if one[1]] + [one for one in self.filters.parameters if one[0] != "by"]

    def without(self, *names: str) -> Parameters:
        """`where` can name an application or a model too."""
        return [one for one in self.parameters if _SAME_AS.get((one[0], one[1].partition("=")[0]), one[0]) not in names]

    def setting(self, **texts: str) -> str:
        return _href(self.without(*texts) + [one for one in texts.items() if one[1]])

    def adding(self, name: str, value: str) -> str:
        return _href(list(dict.fromkeys([*self.parameters, ("where", f"{name}={value}")])))

    def narrowed_to(self, by: str, key: str) -> str:
        """To one group. Empty where no filter can say that, as for calls without a time."""
        if by == BY_DAY:
            return key and self._day(key)
        if by in (BY_APPLICATION, BY_MODEL):
            return key and self.setting(**{by: key, "by": ""})
        others = [one for one in self.without("by") if not (one[0] == "where" and one[1].startswith(f"{by}="))]
        return _href([*others, ("where", f"{by}={key}")])

    def _day(self, day: str) -> str:
        """A day that the filters cut stays cut."""
        whole, now = Selection.parse(day, day), self.filters.selection
        since = max(one for one in (whole.since, now.since) if one)
        until = min(one for one in (whole.until, now.until) if one)
        return self.setting(**dict(Selection(since, until).parameters()), by="")

    def removing(self, parameter: tuple[str, str]) -> str:
        return _href([one for one in self.parameters if one != parameter])


class FilterBar:
    def __init__(self, project: Project, query: QueryDict) -> None:
        self._project, self.address = project, Address(query)
        self.filters = self.address.filters

    @property
    def in_use(self) -> list[Link]:
        """Each leads to the page without it."""
        selecting = [one for one in self.filters.parameters if one[0] != "by"]
        return [Link(*self._in_words(*one), self.address.removing(one)) for one in selecting]

    @property
    def cleared(self) -> str:
        return _href(self.address.without(*SELECTING))

    @property
    def ungrouped(self) -> str:
        return self.address.setting(by="")

    @property
    def presets(self) -> list[Link]:
        asked = dict(self.filters.parameters)
        dates = asked.get("since", ""), asked.get("until", "")
        spans = {"": "All time"} | _PRESETS
        return [
            Link("", text, self.address.setting(since=ago, until=""), dates == (ago, "")) for ago, text in spans.items()
        ]

    @property
    def days(self) -> dict[str, str]:
        """For the fields that choose dates."""
        since, until = self.filters.selection.since, self.filters.selection.until
        return {
            "since": f"{since:%Y-%m-%d}" if since else "",
            "until": f"{until - timedelta(microseconds=1):%Y-%m-%d}" if until else "",
        }

    @property
    def beside_dates(self) -> Parameters:
        return self.address.without("since", "until")

    @property
    def query(self) -> str:
        return query_of(self.address.parameters).removeprefix("?")

    def _in_words(self, name: str, text: str) -> tuple[str, str]:
        if name == "where":
            label, _, value = text.partition("=")
            return (label, value) if value else ("without", label)
        if name == BY_APPLICATION:
            return name, titles_of(self._project, [text])[text]
        if name == BY_MODEL:
            return name, text
        if name == "since" and text in _PRESETS:
            return "", _PRESETS[text]
        selection = self.filters.selection
        words = str(Selection(since=selection.since) if name == "since" else Selection(until=selection.until))
        start, _, moment = words.partition(" ")
        return start, moment


def _href(parameters: Parameters) -> str:
    return query_of(parameters) or "?"
