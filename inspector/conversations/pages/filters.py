"""The filters in a page's address: which calls it is about, and what they are grouped by."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from urllib.parse import urlencode

from django.http import HttpRequest, QueryDict

from inspector.engine.reports.selection import EVERYTHING, Selection, SelectionError, parse_by

SINGLE = ("since", "until", "application", "model")
SELECTING = (*SINGLE, "where")
Parameters = list[tuple[str, str]]


@dataclass(frozen=True)
class Filters:
    """A value that makes no sense is left out, and has a message in `errors`."""

    selection: Selection = EVERYTHING
    by: str = ""
    parameters: Parameters = field(default_factory=list)  # As they were spelled, so that `7d` stays relative.
    errors: list[SelectionError] = field(default_factory=list)

    @classmethod
    def read(cls, query: QueryDict) -> "Filters":
        asked = [(name, query.get(name, "")) for name in (*SINGLE, "by")]
        asked += [("where", text) for text in query.getlist("where")]
        kept: Parameters = []
        errors: dict[str, SelectionError] = {}
        for parameter in dict.fromkeys((name, text.strip()) for name, text in asked if text.strip()):
            try:
                _parsed([*kept, parameter])
            except SelectionError as error:
                errors[str(error)] = error
            else:
                kept.append(parameter)
        return cls(*_parsed(kept), kept, list(errors.values()))

    @property
    def query(self) -> str:
        """For a link to another page: `?since=7d&by=release`, or nothing."""
        return query_of(self.parameters)


def filters_of(request: HttpRequest) -> Filters:
    if "filters" not in vars(request):
        vars(request)["filters"] = Filters.read(request.GET)
    found: Filters = vars(request)["filters"]
    return found


def selection_of(request: HttpRequest) -> Selection:
    """The filter bar tells of any value that is left out."""
    return filters_of(request).selection


def carry_only(request: HttpRequest, names: Collection[str]) -> None:
    """Leave the other parameters out of links to other pages."""
    filters = filters_of(request)
    vars(request)["filters"] = replace(filters, parameters=[one for one in filters.parameters if one[0] in names])


def query_of(parameters: Iterable[tuple[str, str]]) -> str:
    return f"?{query}" if (query := urlencode(list(parameters), safe=":")) else ""


def _parsed(parameters: Parameters) -> tuple[Selection, str]:
    single = dict(parameters)
    where = [text for name, text in parameters if name == "where"]
    since, until, application, model = (single.get(name, "") for name in SINGLE)
    return Selection.parse(since, until, application, model, where), parse_by(single.get("by", ""))
