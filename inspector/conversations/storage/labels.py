"""Store the labels of verdicts, so that no label can multiply the hourly sums. See `models/labels.py`.

A project's first 32 names, `app` and `release` start in sets, which are part of the sums. When one app has over 32 sets
in a day, the name with the most values leaves the sets for good, and is kept per call.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from django.db.models import Exists, F, OuterRef

from inspector.conversations.models import CallLabel, HourSums, LabelName, LabelSums, SetLabel, StoredVerdict
from inspector.conversations.storage import rows, sums
from inspector.conversations.storage.store import IDS_A_QUERY, batches
from inspector.engine.calls.call import APP_LABEL, PEOPLE_LABELS, RELEASE_LABEL
from inspector.engine.jsondata import key_of, printable
from inspector.projects.models import Project

Labels = Mapping[str, str]

MOST_SETS_A_DAY = 32  # Of one app.
MOST_NAMES_IN_SETS = 32


class NewLabels:
    """Those of a batch of calls. `sets` has what goes into each verdict's column."""

    def __init__(self, project: Project, labels: Mapping[int, Labels]) -> None:
        self._project = project
        in_sets = _admit(project, {printable(name) for own in labels.values() for name in own})
        calls_by_labels = defaultdict(list)
        for call, own in labels.items():
            calls_by_labels[tuple(own.items())].append(call)
        self.sets: dict[int, int] = {}
        self._members: dict[int, Labels] = {}
        self._per_call: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for pairs, calls in calls_by_labels.items():
            own = {printable(name): printable(value) for name, value in pairs if value}
            members = {name: value for name, value in own.items() if name in in_sets}
            self._members[label_set := _set_id(project, members)] = members
            self.sets |= dict.fromkeys(calls, label_set)
            for name in own.keys() - in_sets:
                self._per_call[name, own[name]] += calls

    def save(self, hours: Collection[int]) -> None:
        """Once the verdicts, which started in these hours, are stored and counted."""
        _save_sets(self._project, self._members)
        _note_per_call(self._project, self._per_call)
        while any(self._members) and (name := _most_varied(self._project, hours)):
            _take_out_of_sets(self._project, name)


def forget_labels(call_ids: Collection[int]) -> None:
    """Before these verdicts are deleted."""
    if noted := rows.select(CallLabel, ("label_id",), "verdict_id", call_ids):
        sums.count_labels(f"noted.verdict_id IN ({rows.listed(call_ids)})", sums.TAKE_OFF)
        rows.delete(CallLabel, call_ids, key="verdict_id")
        left = rows.select(LabelSums, ("id", "calls"), "id", {label for (label,) in noted})
        rows.delete(LabelSums, [label for label, calls in left if not calls])


def drop_unused_sets(among: Iterable[int]) -> None:
    used = HourSums.objects.filter(labels=OuterRef("label_set"), labels__gt=0)
    for some in batches(set(among) - {0}, IDS_A_QUERY):
        SetLabel.objects.filter(~Exists(used), label_set__in=some).delete()


def names_in_sets(project: Project) -> set[str]:
    return {APP_LABEL, *LabelName.objects.filter(project=project, in_sets=True).values_list("name", flat=True)}


def label_sets(set_ids: Iterable[int]) -> dict[int, dict[str, str]]:
    """What the `labels` column of sums and verdicts stands for."""
    found: dict[int, dict[str, str]] = {pk: {} for pk in set_ids}
    for pk, name, value in sorted(rows.select(SetLabel, ("label_set", "name", "value"), "label_set", found)):
        found[pk][name] = value
    return found


def labels_of_calls(call_ids: Collection[int]) -> dict[int, dict[str, str]]:
    """All labels of those calls that have a verdict, without reading the calls."""
    sets = dict(rows.select(StoredVerdict, ("call_id", "labels"), "call_id", call_ids))
    members = label_sets(sets.values())
    found = {call: dict(members[pk]) for call, pk in sets.items()}
    noted = rows.select(CallLabel, ("verdict_id", "label_id"), "verdict_id", sets)
    named = rows.select(LabelSums, ("id", "name", "value"), "id", {label for _, label in noted})
    pairs = {pk: {name: value} for pk, name, value in named}
    for call, label in noted:
        found[call] |= pairs.get(label, {})  # A deletion may commit meanwhile.
    return {call: dict(sorted(own.items())) for call, own in found.items()}


def _admit(project: Project, names: set[str]) -> set[str]:
    """A new name starts out in sets, while there is room. Returns all that are in sets."""
    # People never are, however few, since hourly sums outlive their calls.
    if not (names := names.difference(PEOPLE_LABELS)):
        return set()
    known = dict(LabelName.objects.filter(project=project).values_list("name", "in_sets"))
    new = names - known.keys()
    admitted = new & {APP_LABEL, RELEASE_LABEL} | {*sorted(new)[: max(0, MOST_NAMES_IN_SETS - len(known))]}
    LabelName.objects.bulk_create(LabelName(project=project, name=name) for name in sorted(admitted))
    return admitted | {name for name, in_sets in known.items() if in_sets}


def _set_id(project: Project, labels: Labels) -> int:
    return key_of([project.pk, sorted(labels.items())]) if labels else 0


def _save_sets(project: Project, sets: Mapping[int, Labels]) -> None:
    stored = {pk for (pk,) in rows.select(SetLabel, ("label_set",), "label_set", sets.keys() - {0})}
    new = [(project.pk, pk, *label) for pk in sets.keys() - stored for label in sets[pk].items()]
    rows.insert(SetLabel, ("project_id", "label_set", "name", "value"), new)


def _note_per_call(project: Project, calls: Mapping[tuple[str, str], list[int]]) -> None:
    """The calls of each label. None of them has a label of that name noted yet."""
    if not calls:
        return
    labels = {key_of([project.pk, *label]): label for label in calls}
    stored = {pk for (pk,) in rows.select(LabelSums, ("id",), "id", labels)}
    new = [(pk, project.pk, *labels[pk], *[0] * len(sums.SUMS)) for pk in labels.keys() - stored]
    rows.insert(LabelSums, ("id", "project_id", "name", "value", *sums.SUMS), new)
    noted = sorted((call, pk, project.pk) for pk, label in labels.items() for call in calls[label])
    rows.insert(CallLabel, ("verdict_id", "label_id", "project_id"), noted)
    # The + keeps the database from reading all calls of these labels.
    among = f"noted.verdict_id IN ({rows.listed({row[0] for row in noted})})"
    sums.count_labels(f"{among} AND noted.label_id + 0 IN ({rows.listed(labels)})", sums.ADD)


def _most_varied(project: Project, hours: Collection[int]) -> str | None:
    """The name to take out of sets, if an app has too many of them on one of these days."""
    first = min(hours) // 24 * 24
    those_days = HourSums.objects.filter(project=project, hour__gte=first, hour__lt=max(hours) // 24 * 24 + 24)
    used = list(those_days.values_list((F("hour") - first) / 24, "labels").distinct())
    if len(used) <= MOST_SETS_A_DAY:
        return None
    members, by_day = label_sets(pk for _, pk in used), defaultdict(list)
    for day, pk in used:
        by_day[day, members[pk].get(APP_LABEL)].append(members[pk])
    if len(crowded := max(by_day.values(), key=len)) <= MOST_SETS_A_DAY:
        return None
    values = {name: len({one.get(name) for one in crowded}) for name in {name for one in crowded for name in one}}
    varied = [name for name in values if values[name] > 1]
    # Charts mark releases, so those go last, unless they are too many by themselves.
    return max(varied, key=lambda name: (name != RELEASE_LABEL or values[name] > MOST_SETS_A_DAY, values[name], name))


def _take_out_of_sets(project: Project, name: str) -> None:
    """Note it per call instead, and join the sums that only it kept apart. This happens once to a name."""
    LabelName.objects.filter(project=project, name=name).update(in_sets=False)
    holders = SetLabel.objects.filter(project=project, name=name).values_list("label_set", flat=True)
    old = label_sets(holders)
    successors, new = defaultdict(list), {}
    for pk, labels in old.items():
        rest = {other: value for other, value in labels.items() if other != name}
        new[successor := _set_id(project, rest)] = rest
        successors[successor].append(pk)
    _save_sets(project, new)

    verdicts = StoredVerdict.objects.filter(project=project, labels__in=holders)
    for some in batches(list(verdicts.values_list("pk", "labels")), 10 * IDS_A_QUERY):
        calls = defaultdict(list)
        for call, pk in some:
            calls[name, old[pk][name]].append(call)
        _note_per_call(project, calls)
    sums.join_sets(project, successors)
    drop_unused_sets(old)
