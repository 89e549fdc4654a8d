"""Every route of the site, and sample arguments with which to visit it.

An app whose routes take arguments adds `tests/<app>/route_samples.py`:

    def samples(project):
        return {"call": store_a_call(project).pk, "path": Plain("system[0]")}

A key is an argument's name, or "route-name:argument" where two routes use one name for different things.
A value names something that belongs to `project`, unless it is wrapped in `Plain`.
"""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from django.urls import URLResolver, get_resolver, reverse

from inspector.projects.access import rule_of


@dataclass(frozen=True)
class Plain:
    """An argument that means the same in every project, such as a block's path."""

    value: object

    def __str__(self):
        return str(self.value)


@dataclass(frozen=True)
class Route:
    name: str
    pattern: str
    arguments: tuple[str, ...]
    rule: object

    def url(self, samples):
        return reverse(self.name, kwargs={name: str(value) for name, value in self._values(samples).items()})

    def names_something_stored(self, samples):
        return any(not isinstance(value, Plain) for value in self._values(samples).values())

    def _values(self, samples):
        values = {name: samples.get(f"{self.name}:{name}", samples.get(name)) for name in self.arguments}
        missing = [name for name, value in values.items() if value is None]
        assert not missing, f"The route {self.name!r} needs a sample for {missing} in its app's route_samples.py."
        return values


def all_routes(resolver=None, pattern="", arguments=(), namespace=""):
    for entry in (resolver or get_resolver()).url_patterns:
        so_far = pattern + str(entry.pattern), (*arguments, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            yield from all_routes(entry, *so_far, f"{namespace}{entry.namespace}:" if entry.namespace else namespace)
        else:
            yield Route(f"{namespace}{entry.name}", *so_far, rule_of(entry.callback))


def all_samples(project):
    samples = {"project": Plain(project.slug)}
    for path in sorted(Path(__file__).parents[1].glob("*/route_samples.py")):
        more = import_module(f"tests.{path.parent.name}.route_samples").samples(project)
        assert not samples.keys() & more.keys(), f"{path} repeats another app's key. Use 'route-name:argument'."
        samples |= more
    return samples
