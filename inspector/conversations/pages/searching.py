"""Filter and sort conversations. The form's fields are the list's query string."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.db.models import Expression, F, FloatField, Max, Min, Q, QuerySet, Sum
from django.db.models.functions import Cast, NullIf
from django.http import QueryDict

from inspector.conversations.models import (
    HAS_FINDING,
    MOST_AVOIDABLE_FIRST,
    Conversation,
    ConversationSums,
    GroupSums,
    SourceRecord,
    StoredVerdict,
)
from inspector.conversations.pages.filters import Filters
from inspector.conversations.pages.paging import CountedRows
from inspector.conversations.search.among import AmongIds
from inspector.conversations.search.finding import Search
from inspector.conversations.search.words import LONGEST_QUERY
from inspector.conversations.storage.findings import keys_among
from inspector.conversations.storage.selected import conversation_rows, summed_rows
from inspector.conversations.storage.summaries import model_name
from inspector.conversations.storage.sums import summed_by
from inspector.engine.reports.selection import Selection
from inspector.engine.reports.sums import Sums
from inspector.projects.models import Project

SORTS: dict[str, F | Expression] = {
    "started": F("started"),
    "calls": F("calls"),
    "read": Cast("read", FloatField()) / NullIf("prompt", 0),
    "cost": F("cost_nano"),
    "avoidable": F("avoidable_nano"),
}
DEFAULT_SORT = "-avoidable"
# Each choice as a condition on conversations, and on their groups.
SHOWN = {
    "": (Q(), Q()),
    "misses": (Q(misses__gt=0), Q(has_misses=True)),
    "healthy": (Q(misses=0, errors=0), Q(has_misses=False, has_errors=False)),
    "refused": (Q(errors__gt=0), Q(has_errors=True)),
    "several": (Q(calls__gt=1), Q(has_several=True)),
}


class ConversationFilter(forms.Form):
    """A conversation matches a selection if any of its calls does."""

    q = forms.CharField(required=False, max_length=LONGEST_QUERY)
    show = forms.ChoiceField(
        required=False,
        choices=[
            ("", "All conversations"),
            ("misses", "With misses"),
            ("healthy", "Healthy"),
            ("refused", "With refused calls"),
            ("several", "More than one call"),
        ],
    )
    finding = forms.CharField(required=False, max_length=120)
    upload = forms.IntegerField(required=False, min_value=1, max_value=2**62)
    sort = forms.ChoiceField(required=False, choices=[(sign + name,) * 2 for name in SORTS for sign in ("", "-")])

    _search: Search | None = None

    def __init__(self, data: Mapping[str, Any], selection: Selection | None = None) -> None:
        """A query string holds its own selection."""
        super().__init__(data)
        self.selection = selection or (Filters.read(data).selection if isinstance(data, QueryDict) else Selection())

    def search(self, project: Project) -> Search | None:
        """What `q` finds, before the other filters."""
        if self._search is None and "q" in self._asked:
            self._search = Search(project, self._asked["q"])
        return self._search

    def unindexed_calls(self, project: Project) -> int:
        return search.unindexed if (search := self.search(project)) else 0

    def conversations(self, project: Project) -> QuerySet[Conversation]:
        found = self.chosen(project)
        found = project.conversations.all() if found is None else found
        if self.selection.narrows:
            found = found.filter(pk__in=conversation_rows(project, self.selection).values("conversation"))
        column = SORTS[self.order.lstrip("-")]
        order = column.desc(nulls_last=True) if self.order.startswith("-") else column.asc(nulls_last=True)
        return found.order_by(MOST_AVOIDABLE_FIRST if self.order == DEFAULT_SORT else order, "-calls", "-pk")

    def chosen(self, project: Project) -> QuerySet[Conversation] | None:
        """By the filters on whole conversations, without the selection. None if there are no such filters."""
        if not (asked := self._filters(project)):
            return None
        found = project.conversations.filter(SHOWN[asked.get("show", "")][0])
        if "finding" in asked:
            with_it = ConversationSums.objects.filter(HAS_FINDING, project=project, finding__in=asked["finding"])
            found = found.filter(pk__in=with_it.values("conversation"))
        if "upload" in asked:
            found = found.filter(pk__in=_verdicts_of_upload(asked["upload"]).values("conversation"))
        if search := self.search(project):
            found = found.filter(AmongIds("id", search.conversations))
        return found

    def listing(self, project: Project) -> CountedRows:
        """The conversations, for a paginator."""
        ids = self.conversations(project).values_list("pk", flat=True)
        if search := self.search(project):
            only_searches = self._asked.keys() == {"q"} and not self.selection.narrows
            return CountedRows(Conversation, ids, len(search.conversations) if only_searches else ids.count())
        groups = self._groups(project)
        # Groups count a conversation under its first model only.
        if groups is None or (self.selection.model and groups.exclude(first_model=F("model")).exists()):
            every = list(ids)  # Counting them would repeat all the work of finding them.
            return CountedRows(Conversation, every, len(every))
        return CountedRows(Conversation, ids, groups.aggregate(found=Sum("conversations", default=0))["found"])

    def sums_by_model(self, project: Project) -> dict[str, Sums]:
        """Of the selected calls in the chosen conversations."""
        if (chosen := self.chosen(project)) is None:
            return summed_by("model", summed_rows(project, self.selection))
        if (rows := self._groups(project)) is None:
            rows = conversation_rows(project, self.selection).filter(conversation__in=chosen.values("pk"))
        return summed_by("model", rows)

    def _groups(self, project: Project) -> QuerySet[GroupSums] | None:
        """The few rows that sum up the chosen conversations. None for a filter that cuts across groups."""
        asked = self._filters(project)
        if asked.keys() - {"show", "finding"} or len(asked.get("finding", ())) > 1:
            return None
        if self.selection != Selection(model=(model := self.selection.model)):
            return None
        groups = GroupSums.objects.filter(SHOWN[asked.get("show", "")][1], project=project)
        groups = groups.filter(finding__in=asked.get("finding", [""]))
        return groups.filter(model=model_name(model)) if model else groups

    def _filters(self, project: Project) -> dict[str, Any]:
        """Those that narrow anything. An upload that brought all of the project's calls does not."""
        asked = self._asked
        bringers = project.uploads.filter(added__gt=0).values_list("pk", flat=True)
        if "upload" in asked and list(bringers[:2]) == [asked["upload"]]:
            del asked["upload"]
        if "finding" in asked:
            asked["finding"] = keys_among(project, asked["finding"])
        return asked

    @property
    def _asked(self) -> dict[str, Any]:
        """The filters in use. A field with a value that makes no sense is passed over."""
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value and name != "sort"}

    @property
    def narrows(self) -> bool:
        return bool(self._asked) or self.selection.narrows

    @property
    def order(self) -> str:
        return str(self.cleaned_data.get("sort") or DEFAULT_SORT)


def _verdicts_of_upload(upload: int) -> QuerySet[StoredVerdict]:
    """An upload's calls have ids close together. Told their range, the database reads no verdict outside it."""
    held = SourceRecord.objects.filter(upload=upload).values("call")
    call = F("call") + 0  # Or PostgreSQL would seek the ends by walking the records of all uploads.
    ids = held.aggregate(low=Min(call, default=0), high=Max(call, default=0))
    return StoredVerdict.objects.filter(pk__in=held, pk__gte=ids["low"], pk__lte=ids["high"])
