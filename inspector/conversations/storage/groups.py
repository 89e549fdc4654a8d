"""The sums of selected calls for each application, model, day or value of a label."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from operator import sub
from typing import Any, NamedTuple

from django.db.models import Count, F, QuerySet, Sum, Window
from msgspec import structs

from inspector.conversations.models import NO_TIME, Conversation, LabelSums
from inspector.conversations.storage.labels import label_sets, names_in_sets
from inspector.conversations.storage.selected import selected_verdicts, summed_rows
from inspector.conversations.storage.sums import sums_named
from inspector.engine.applications.names import id_of
from inspector.engine.calls.call import APP_LABEL
from inspector.engine.reports.monthly import hour_of
from inspector.engine.reports.selection import BY_APPLICATION, BY_DAY, BY_MODEL, Selection
from inspector.engine.reports.sums import Sums, total
from inspector.projects.models import Project

# The fields of `Sums` that a group has. The others stay 0.
FIGURES = (
    *("calls", "misses", "priced", "estimated", "uncached", "read", "written", "output", "paid_again"),
    *("cost_nano", "avoidable_nano", "hour_offset_nano"),
)
BY_APP_OR_ID = "app=id"  # Joins the applications under one `app` label. No label can be asked for by this name.
_FIRST_HOUR = hour_of(NO_TIME) // 24 * 24  # Counted from here, hours divide into days without a negative number.


class Groups(NamedTuple):
    """A key is an application's id, a model, an ISO date or a label's value.

    The empty key has the calls without that label, model or time.
    """

    top: dict[str, Sums]  # The dearest first, or the latest days.
    more: int  # How many others there are,
    rest: Sums  # and their sums.


def grouped(
    project: Project, selection: Selection, by: str, most: int | None, among: QuerySet[Conversation] | None = None
) -> Groups:
    """`among` narrows the selection to some conversations."""
    verdicts, rows = selected_verdicts(project, selection), summed_rows(project, selection)
    if among is not None:
        rows = verdicts = verdicts.filter(conversation__in=among.order_by().values("pk"))
    whole = _sums(_totals(rows))
    if by in (BY_APPLICATION, BY_APP_OR_ID, BY_MODEL, BY_DAY, *names_in_sets(project)):
        found = _joined(_parts(rows, by))
        count = len(found)
    else:
        narrows = selection.narrows or among is not None
        found, count = _per_call(project, verdicts if narrows else None, by, most, whole)
    if by == BY_DAY:
        order = sorted(found, reverse=True)
    else:
        order = sorted(found, key=lambda key: (-found[key].cost_nano, -found[key].calls, key))
    top = {key: found[key] for key in order[:most]}
    return Groups(top, count - len(top), _less(whole, total(top.values())))


def _parts(rows: QuerySet[Any], by: str) -> Iterator[tuple[str, Sums]]:
    if by == BY_MODEL:
        yield from ((model, sums) for (model,), sums in _summed(rows, "model"))
    elif by == BY_DAY:
        yield from ((_day(days), sums) for (days,), sums in _summed(rows, (F("hour") - _FIRST_HOUR) / 24))
    elif by == BY_APPLICATION:
        yield from ((id_of(key), sums) for (key,), sums in _summed(rows, "application"))
    elif by == BY_APP_OR_ID:
        parts = _summed(rows, "labels", "application")
        sets = label_sets(pk for (pk, _), _ in parts)
        yield from ((sets[pk].get(APP_LABEL) or id_of(key), sums) for (pk, key), sums in parts)
    else:
        parts = _summed(rows, "labels")
        sets = label_sets(pk for (pk,), _ in parts)
        yield from ((sets[pk].get(by, ""), sums) for (pk,), sums in parts)


def _per_call(
    project: Project, verdicts: QuerySet[Any] | None, name: str, most: int | None, whole: Sums
) -> tuple[dict[str, Sums], int]:
    """The dearest values and the calls without one, and the number of all groups. The database picks them."""
    if verdicts is None:
        rows: QuerySet[Any] = LabelSums.objects.filter(project=project, name=name)
        dearest = list(rows.order_by("-cost_nano", "-calls", "value").values_list("value", *FIGURES)[:most])
        labelled, count = _totals(rows), rows.count()
    else:
        rows = verdicts.filter(own_labels__label__name=name, own_labels__label__project=project)
        value = "own_labels__label__value"
        by_value = rows.values_list(value).annotate(**{f"all_{one}": Sum(one) for one in FIGURES})
        counted = list(
            by_value.annotate(count=Window(Count("*"))).order_by("-all_cost_nano", "-all_calls", value)[:most]
        )
        dearest, labelled, count = [row[:-1] for row in counted], _totals(rows), counted[0][-1] if counted else 0
    found = {value: _sums(figures) for value, *figures in dearest}
    if (without := _less(whole, _sums(labelled))).calls > 0:
        return found | {"": without}, count + 1
    return found, count


def _summed(rows: QuerySet[Any], *columns: Any) -> list[tuple[tuple[Any, ...], Sums]]:
    found = rows.values_list(*columns).annotate(*[Sum(name) for name in FIGURES])
    return [(row[: len(columns)], _sums(row[len(columns) :])) for row in found]


def _totals(rows: QuerySet[Any]) -> list[Any]:
    return [value or 0 for value in rows.aggregate(*[Sum(name) for name in FIGURES]).values()]


def _sums(figures: Sequence[Any]) -> Sums:
    return sums_named(FIGURES, figures)


def _joined(parts: Iterable[tuple[str, Sums]]) -> dict[str, Sums]:
    by_key = defaultdict(list)
    for key, sums in parts:
        by_key[key].append(sums)
    return {key: total(own) for key, own in by_key.items()}


def _less(whole: Sums, part: Sums) -> Sums:
    return Sums(*map(sub, structs.astuple(whole), structs.astuple(part)))


def _day(days: int) -> str:
    return (date(1970, 1, 1) + timedelta(days + _FIRST_HOUR // 24)).isoformat() if days else ""
