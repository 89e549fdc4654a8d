"""The worker's part of an experiment on conversations: copy the calls, then replay whatever is out of date."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import msgspec
from django.db import transaction
from msgspec import structs

from inspector.conversations.storage.store import Store
from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Call
from inspector.engine.calls.readable import title_of
from inspector.engine.fixing import offer, saving
from inspector.engine.fixing.bill import bill
from inspector.engine.fixing.scope import for_application
from inspector.engine.policies.kept_alive import kept_alive
from inspector.engine.policies.options import PolicyOption, policy_options
from inspector.engine.rewrite.applications import application_key
from inspector.engine.validation import Problem
from inspector.experiments import outcomes, steps, traffic
from inspector.experiments.copies import Originals
from inspector.experiments.models import Copy, Experiment, Variant
from inspector.experiments.outcomes import Outcome, StepResult
from inspector.experiments.packing import pack, unpack
from inspector.experiments.steps import FixStep, Step, without_logged_words
from inspector.jobs.models import Job, JobError

Report = Callable[[str], None]


def simulate(job: Job) -> None:
    if (experiment := Experiment.objects.filter(job=job, after_expiry=None).first()) is None:
        return  # It was deleted, or a later job has taken over.

    def report(stage: str) -> None:
        job.report(0, 0, stage)

    report("Replaying the calls as they were")
    originals = Originals(unpack(_copy(experiment).calls))
    if outcomes.decode(experiment.outcome) is None:
        outcome = outcomes.encode(_as_logged(originals))
        Experiment.objects.filter(pk=experiment.pk).update(outcome=outcome)
    if experiment.layout_base is not None and experiment.layouts is None:
        _search_layouts(experiment, originals, report)
    for variant in experiment.variants.defer("rewritten"):
        if not (variant.is_simulated and outcomes.decode(variant.outcome)):
            _simulate_variant(variant, originals, report)


def layouts_of(experiment: Experiment) -> list[PolicyOption]:
    return msgspec.json.decode(experiment.layouts or b"[]", type=list[PolicyOption])


def _copy(experiment: Experiment) -> Copy:
    if copy := Copy.objects.filter(pk=experiment.pk).first():
        return copy
    if not (calls := dict(Store(experiment.project).calls(experiment.call_ids))):
        raise JobError("The calls were deleted before they could be copied.")
    packed = pack(calls.values())
    with transaction.atomic():
        copy, created = Copy.objects.get_or_create(experiment=experiment, defaults={"calls": packed})
        if created:
            Experiment.objects.filter(pk=experiment.pk).update(call_ids=list(calls))
    return copy


def _as_logged(originals: Originals) -> Outcome:
    whole = [index for index, call in enumerate(originals.calls) if _is_sendable(call)]
    verdicts = originals.simulated.verdicts
    titles = {first: title_of(originals.calls[first]) for first in sorted({one.conversation for one in verdicts})}
    return Outcome(verdicts, outcomes.remaining_in(originals.simulated), sendable=whole, titles=titles)


def _is_sendable(call: Call) -> bool:
    return call.request is not None and not (call.request.continues or call.failed)


def _replay(originals: Originals, its_steps: Sequence[Step], report: Report) -> tuple[Analysis, list[StepResult]]:
    simulation, results = originals.simulated, list[StepResult]()
    for step in its_steps:
        report(f"Replaying with: {without_logged_words(step.label)}")
        fixed = steps.apply_step(step, simulation)
        simulation = simulation.simulate(fixed.calls) if fixed.changed else simulation
        results.append(StepResult(fixed.changed, fixed.notes, bill(simulation.verdicts).money))
    if keeping := steps.keep_alive_among(its_steps):
        report("Replaying with the pings")
        simulation, repeated, notes = kept_alive(simulation, keeping.repeats)
        # The pings repeat the calls as the last step leaves them, so only that step's cost can include them.
        at = its_steps.index(keeping)
        results[at:] = [structs.replace(result, cost=None) for result in results[at:]]
        results[at] = StepResult(repeated, notes, None)
        results[-1] = structs.replace(results[-1], cost=bill(simulation.verdicts).money)
    return simulation, results


def replay_variant(
    variant: Variant, originals: Originals, report: Report
) -> tuple[list[Step], Analysis, list[StepResult]]:
    its_steps = [_settled(step, originals.simulated) for step in steps.decode(variant.steps)]
    return its_steps, *_replay(originals, its_steps, report)


def _simulate_variant(variant: Variant, originals: Originals, report: Report) -> None:
    its_steps, simulation, results = replay_variant(variant, originals, report)
    outcome = Outcome(
        simulation.verdicts,
        outcomes.remaining_in(simulation),
        results,
        saving(originals.simulated, simulation),
        list(_new_errors(originals, simulation)),
    )
    Variant.objects.filter(pk=variant.pk, version=variant.version).update(
        steps=steps.encode(its_steps),
        simulated_version=variant.version,
        outcome=outcomes.encode(outcome),
        rewritten=pack(simulation.calls),
    )


def _settled(step: Step, simulation: Analysis) -> Step:
    """A finding's fix only names its application, since the id depends on which calls an analysis holds."""
    if not (isinstance(step, FixStep) and step.fix.application and not step.fix.application_id):
        return step
    offered = ((application_key(simulation, one), offer(one).fix) for one in simulation.verdicts if one.cause)
    needing = Counter(key for key, fix in offered if fix and fix.kind == step.fix.kind)
    return FixStep(for_application(step.fix, simulation, needing.most_common(1)[0][0])) if needing else step


def _new_errors(originals: Originals, simulation: Analysis) -> Iterator[tuple[int, Problem]]:
    for old, new in zip(originals.simulated.verdicts, simulation.verdicts, strict=True):
        known = {problem.code for problem in old.problems if problem.severity == "error"}
        if error := next((p for p in new.problems if p.severity == "error" and p.code not in known), None):
            yield new.call, error


def _search_layouts(experiment: Experiment, originals: Originals, report: Report) -> None:
    """The best one becomes the first variant of an experiment that has none."""
    base = steps.decode(experiment.layout_base or b"")
    simulation, _ = _replay(originals, base, report)
    report("Searching for the best layout")
    options = policy_options(simulation)
    best = next(option.fixes for option in options if option.key == "best")
    with transaction.atomic():
        asked = Experiment.objects.filter(pk=experiment.pk, layout_base=experiment.layout_base, layouts=None)
        if asked.update(layouts=msgspec.json.encode(options)) and best and not experiment.variants.exists():
            traffic.add_variant(experiment, [*base, *map(FixStep, best)])
