"""The copies that experiments keep of logged calls."""

from collections.abc import Iterable
from functools import cached_property
from threading import Lock

from cachetools import TTLCache, cached

from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Call
from inspector.experiments.models import Copy, Experiment
from inspector.experiments.packing import unpack
from inspector.projects.models import Project


def copies_of(project: Project, call_ids: Iterable[int]) -> list[tuple[str, str]]:
    """The name and URL of each experiment that keeps the text of any of these calls."""
    wanted = set(call_ids)
    experiments = project.experiments.filter(after_expiry=None).only("project", "name", "call_ids").order_by("pk")
    return [(one.name, one.get_absolute_url()) for one in experiments if not wanted.isdisjoint(one.call_ids)]


class Originals:
    """An experiment's calls as they were logged."""

    def __init__(self, calls: list[Call]) -> None:
        self.calls = calls

    @cached_property
    def logged(self) -> Analysis:
        return Analysis(self.calls)

    @cached_property
    def simulated(self) -> Analysis:
        """What variants are held against, so that the edits are the only difference."""
        return self.logged.simulate(self.calls)


@cached(TTLCache(maxsize=8, ttl=600), key=lambda experiment: (experiment.pk, experiment.created_at), lock=Lock())
def originals_of(experiment: Experiment) -> Originals:
    """Kept for a while, since the editor asks at every keystroke."""
    return Originals(unpack(Copy.objects.get(pk=experiment.pk).calls))
