"""The calls of the original and of each variant, as they stand."""

from collections.abc import Sequence

from inspector.engine.calls.call import Call
from inspector.engine.edits import EditError
from inspector.engine.rewrite.settings import with_shared_betas
from inspector.experiments.copies import originals_of
from inspector.experiments.drafts import Draft
from inspector.experiments.models import Copy, Experiment, Variant
from inspector.experiments.packing import unpack
from inspector.experiments.plan import RunVariant
from inspector.experiments.steps import keep_alive_among
from inspector.experiments.variants import steps_of

NOT_READY = "The simulation has not finished yet. Try again in a moment."


def calls_before(experiment: Experiment) -> list[Call]:
    if experiment.kind == Experiment.Kind.DRAFT:
        return originals_of(experiment).calls
    if (copy := Copy.objects.filter(pk=experiment.pk).first()) is None:
        raise EditError(NOT_READY)
    return unpack(copy.calls)


def calls_after(variant: Variant) -> list[Call]:
    """One for each of `calls_before`."""
    if variant.experiment.kind == Experiment.Kind.DRAFT:
        return Draft(variant.experiment, variant).calls
    current = Variant.objects.filter(pk=variant.pk, simulated_version=variant.version)
    if not (rewritten := current.values_list("rewritten", flat=True).first()):
        raise EditError(NOT_READY)
    return unpack(rewritten)


def calls_by_variant(
    experiment: Experiment, variants: Sequence[Variant], indexes: Sequence[int]
) -> dict[RunVariant, list[Call]]:
    """These calls of the original, and then of each variant."""
    before = calls_before(experiment)
    chosen = {RunVariant("Original"): [before[index] for index in indexes]}
    for variant in variants:
        steps = steps_of(variant)
        labels, keeps_alive = tuple(step.label for step in steps), bool(keep_alive_among(steps))
        calls = as_sent_together(experiment, before, calls_after(variant), indexes)
        chosen[RunVariant(variant.name, variant.pk, variant.version, labels, keeps_alive)] = calls
    return chosen


def as_sent_together(
    experiment: Experiment, before: list[Call], after: list[Call], indexes: Sequence[int]
) -> list[Call]:
    """In a replay the warming call may be of another conversation, which the steps gave no betas."""
    old, new = ([calls[index] for index in indexes] for calls in (before, after))
    return new if experiment.kind == Experiment.Kind.DRAFT else with_shared_betas(old, new)
