"""The stored calls of a `Selection`: their verdicts, and what they add up to."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from math import ceil
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Value

from inspector.conversations.models import (
    IN_TIME_INDEX,
    NO_TIME,
    CallLabel,
    ConversationSums,
    HourSums,
    LabelSums,
    SetLabel,
    StoredVerdict,
)
from inspector.conversations.storage.labels import names_in_sets
from inspector.conversations.storage.summaries import model_name
from inspector.conversations.storage.sums import SUMS
from inspector.conversations.storage.unions import rows_of_both
from inspector.engine.applications.names import key_of_id
from inspector.engine.calls.call import APP_LABEL
from inspector.engine.reports.monthly import HOUR, hour_of
from inspector.engine.reports.selection import Selection
from inspector.projects.models import Project

_SHARED_COLUMNS = ("project_id", "hour", "model", "finding", "application", "labels", *SUMS)


def summed_rows(project: Project, selection: Selection) -> QuerySet[Any]:
    """Rows with `hour`, `model`, `finding`, `application`, `labels` and the `Sums` columns, to filter and add up.

    They are hourly sums wherever those can tell. Verdicts stand in for a part of an hour, and for everything under a
    label that is noted per call.
    """
    if asks_per_call(project, selection):
        return selected_verdicts(project, selection)
    since, until = selection.since, selection.until
    hours = HourSums.objects.filter(_of_kind(project, selection), project=project)
    if not (since or until):
        return hours
    first = ceil(since.timestamp() / HOUR) if since else hour_of(NO_TIME) + 1
    hours = hours.filter(hour__gte=first)
    edges = [replace(selection, until=_start_of(first))] if since and since < _start_of(first) else []
    if until:
        if (end := hour_of(until.timestamp())) < first:
            return selected_verdicts(project, selection)
        hours = hours.filter(hour__lt=end)
        edges += [replace(selection, since=_start_of(end))] if until > _start_of(end) else []
    if not edges:
        return hours
    verdicts = [selected_verdicts(project, edge).values(*_SHARED_COLUMNS, id=Value(0)) for edge in edges]
    return rows_of_both(hours.values(*_SHARED_COLUMNS, "id"), *verdicts)


def selected_verdicts(project: Project, selection: Selection) -> QuerySet[StoredVerdict]:
    found = StoredVerdict.objects.filter(_of_kind(project, selection), project=project)
    per_call = _conditions(project, selection, in_sets=False)
    if selection.since or selection.until:
        found = found.filter(started__gte=selection.since.timestamp() if selection.since else NO_TIME + 1)
        # Second, since SQLite seeks by the first of two lower bounds. A label's own index finds far fewer calls.
        if all("" in values for _, values in per_call):
            found = found.filter(IN_TIME_INDEX)
    if selection.until:
        found = found.filter(started__lt=selection.until.timestamp())
    for name, values in per_call:
        named = LabelSums.objects.filter(project=project, name=name)
        # Told the labels' ids, the database knows how many calls to expect.
        ids = list(named.filter(value__in=values).values_list("pk", flat=True))
        wanted = Q(pk__in=CallLabel.objects.filter(label__in=ids).values("verdict"))
        if "" in values:
            wanted |= ~Q(Exists(CallLabel.objects.filter(verdict=OuterRef("pk"), label__name=name)))
        found = found.filter(wanted)
    return found


def conversation_rows(project: Project, selection: Selection) -> QuerySet[Any]:
    """Like `summed_rows`, with `conversation` in place of `hour`."""
    if selection.since or selection.until or asks_per_call(project, selection):
        return selected_verdicts(project, selection)
    return ConversationSums.objects.filter(_of_kind(project, selection), project=project)


def asks_per_call(project: Project, selection: Selection) -> bool:
    """Whether it names a label that sums are not kept apart by."""
    return bool(_conditions(project, selection, in_sets=False))


def _of_kind(project: Project, selection: Selection) -> Q:
    """The conditions that sums and verdicts have the same columns for."""
    wanted = Q(model=model_name(selection.model)) if selection.model else Q()
    if application := selection.application:
        by_id = Q() if (key := key_of_id(application)) is None else Q(application=key)
        wanted &= _in_sets(project, APP_LABEL, [application]) | by_id
    for name, values in _conditions(project, selection, in_sets=True):
        wanted &= _in_sets(project, name, values)
    return wanted


def _in_sets(project: Project, name: str, values: Iterable[str]) -> Q:
    named = SetLabel.objects.filter(project=project, name=name).values("label_set")
    having = Q(labels__in=named.filter(value__in=values))
    return having | ~Q(labels__in=named) if "" in values else having


def _conditions(project: Project, selection: Selection, *, in_sets: bool) -> list[tuple[str, list[str]]]:
    names = names_in_sets(project) if selection.labels else set()
    return [(name, values) for name, values in selection.values_by_label.items() if (name in names) == in_sets]


def _start_of(hour: int) -> datetime:
    return datetime.fromtimestamp(hour * HOUR, UTC)
