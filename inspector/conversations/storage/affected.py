"""Who stored findings affect, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from django.db.models import Count, Sum, Value

from inspector.conversations.models import CallLabel, StoredCall
from inspector.conversations.storage import rows
from inspector.conversations.storage.findings import misses_of
from inspector.conversations.storage.labels import label_sets
from inspector.conversations.storage.records import read_record
from inspector.conversations.storage.selected import selected_verdicts, summed_rows
from inspector.conversations.storage.store import batches
from inspector.engine.reports.affected import Affected, affected
from inspector.engine.reports.findings import Finding
from inspector.engine.reports.selection import Selection
from inspector.projects.models import Project

MOST_MISSES_READ = 2000  # For labels that sums are not kept apart by, such as a customer.
_FINDINGS_A_QUERY = 50


class Who(NamedTuple):
    labels: tuple[Affected, ...] = ()
    sampled: frozenset[str] = frozenset()  # Names of labels that were counted among its latest misses only.


def affected_by(project: Project, selection: Selection, calls: Mapping[str, int]) -> dict[str, Who]:
    """`calls` has each finding's key, with its number of selected misses."""
    counted: defaultdict[str, list[tuple[Mapping[str, str], int]]] = defaultdict(list)
    sampled: defaultdict[str, set[str]] = defaultdict(set)
    sums, verdicts = summed_rows(project, selection), selected_verdicts(project, selection)
    for keys in batches(calls, _FINDINGS_A_QUERY):
        in_sets = list(sums.filter(finding__in=keys).values_list("finding", "labels").annotate(Sum("calls")))
        members = label_sets(pk for _, pk, _ in in_sets)
        for key, pk, count in in_sets:
            counted[key].append((members[pk], count))
        first, *others = (
            CallLabel.objects.filter(verdict__in=misses_of(verdicts, key).reverse().values("pk")[:MOST_MISSES_READ])
            .values_list(Value(key), "label__name", "label__value")
            .annotate(calls=Count("*"))
            for key in keys
        )
        for key, name, value, count in first.union(*others, all=True):
            counted[key].append(({name: value}, count))
            if calls[key] > MOST_MISSES_READ:
                sampled[key].add(name)
    return {key: Who(affected(counted[key]), frozenset(sampled[key])) for key in calls}


def callers_of(findings: Collection[Finding]) -> dict[str, list[str]]:
    """By key: the lines that made each one's dearest, last and first miss."""
    ids = {one.key: (one.dearest.call, one.last.call, one.first.call) for one in findings}
    records = rows.select(StoredCall, ("id", "record"), "id", {call for own in ids.values() for call in own})
    lines = {pk: read_record(record).get("caller") for pk, record in records}
    return {key: list(dict.fromkeys(filter(None, map(lines.get, own)))) for key, own in ids.items()}
