from hashlib import blake2b

from django.db.models import Sum

from inspector.conversations.models import AnalysisVersion, ExpiredHour, GroupSums
from inspector.conversations.storage.acceptances import accepted_keys
from inspector.projects.models import Project


def stamp_of(project: Project) -> str:
    """Changes with the analysis and with what is accepted. Its queries do not grow with the calls."""
    totals = GroupSums.objects.filter(project=project, finding="")
    parts = (
        totals.aggregate(Sum("calls"), Sum("misses"), Sum("cost_nano"), Sum("avoidable_nano")),
        AnalysisVersion.objects.filter(project=project).values_list("version", "writer").first(),
        ExpiredHour.objects.filter(project=project).count(),  # An old log leaves sums, and the totals as they were.
        sorted(accepted_keys(project)),
    )
    return blake2b(repr(parts).encode(), digest_size=16).hexdigest()
