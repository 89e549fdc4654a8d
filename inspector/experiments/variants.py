"""Changes to a variant's list of steps. None overwrites another person's."""

from collections.abc import Sequence

from inspector.experiments import steps
from inspector.experiments.models import Variant
from inspector.experiments.steps import Step


class ConflictError(Exception):
    """The variant has changed since the person last saw it."""


def steps_of(variant: Variant) -> list[Step]:
    return steps.decode(variant.steps)


def save_steps(variant: Variant, seen: int, new: Sequence[Step], *, box: str = "", box_start: int = 0) -> None:
    """`seen` is the version on which the change was made."""
    save(variant, seen, steps=steps.encode(new), box=box, box_start=box_start)


def save(variant: Variant, seen: int, **fields: object) -> None:
    fields["version"] = seen + 1
    if variant.version != seen or not Variant.objects.filter(pk=variant.pk, version=seen).update(**fields):
        raise ConflictError
    vars(variant).update(fields)


def undo(variant: Variant, seen: int, index: int) -> None:
    save_steps(variant, seen, [step for number, step in enumerate(steps_of(variant)) if number != index])
