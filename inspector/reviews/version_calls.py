"""Which calls a version has, and which version a call has. Neither reads more of a large version than of a small."""

from collections import Counter
from collections.abc import Sequence

from django.db.models import Max, Min, Q, QuerySet

from inspector.conversations.models import StoredVerdict
from inspector.conversations.storage.selected import selected_verdicts
from inspector.engine.reports.selection import Selection
from inspector.projects.models import Project
from inspector.reviews.models import LayoutVersion, VersionPart

_SAMPLED_CALLS = 200


def version_of(project: Project, call_id: int) -> LayoutVersion | None:
    """By any of its calls."""
    versions = project.layout_versions.select_related("job")
    return versions.filter(pk=call_id).first() or versions.filter(pk__in=versions_with(project, [call_id])).first()


def versions_with(project: Project, call_ids: Sequence[int]) -> set[int]:
    """The versions that hold any of these calls. Of many, it looks around the first and the last that remain."""
    sample = [*call_ids[:: len(call_ids) // _SAMPLED_CALLS + 1], *call_ids[-1:]]
    verdicts = StoredVerdict.objects.filter(pk__in=sample).values_list("started", "pk", "project")
    remaining = sorted((started, pk) for started, pk, owner in verdicts if owner == project.pk)
    around = Q(pk=None)
    for started, pk in remaining[:1] + remaining[-1:]:
        around |= Q(lowest_call__lte=pk, highest_call__gte=pk, started__lte=started, ended__gte=started)
    parts = VersionPart.objects.filter(around, survey=project.pk, version__isnull=False)
    wanted = set(call_ids)
    return {
        version for version, own in parts.values_list("version", "call_ids") if version and not wanted.isdisjoint(own)
    }


def selected_calls(project: Project, selection: Selection) -> Counter[int]:
    """How many each version has."""
    wanted = set(selected_verdicts(project, selection).values_list("pk", flat=True))
    parts = VersionPart.objects.filter(survey=project.pk, version__isnull=False)
    parts = parts.filter(highest_call__gte=min(wanted, default=0), lowest_call__lte=max(wanted, default=0))
    found = Counter[int]()
    for version, call_ids in parts.values_list("version", "call_ids").iterator(100):
        found[version or 0] += len(wanted.intersection(call_ids))
    return +found


def latest_calls(version: LayoutVersion, most: int) -> list[int]:
    """In replay order."""
    latest: list[int] = []
    parts = _parts(version).order_by("-ended", "-highest_call")
    for call_ids in parts.values_list("call_ids", flat=True)[:most].iterator(10):
        latest[:0] = call_ids
        if len(latest) >= most:
            break
    return latest[-most:]


def id_range(version: LayoutVersion) -> tuple[int, int]:
    """The lowest and the highest id of its calls."""
    found = _parts(version).aggregate(
        low=Min("lowest_call", default=version.pk), high=Max("highest_call", default=version.pk)
    )
    return found["low"], found["high"]


def _parts(version: LayoutVersion) -> QuerySet[VersionPart]:
    return VersionPart.objects.filter(version=version.pk)
