"""Take the logged text out of an experiment. Its figures stay, and so do the words that people typed."""

from collections.abc import Callable, Iterator
from datetime import datetime
from decimal import Decimal

import msgspec
from django.db import transaction
from django.db.models import QuerySet
from msgspec import Struct, structs

from inspector.conversations.storage.verdict_blobs import decode_verdict, encode_verdict
from inspector.engine.edits.blocks import EditText
from inspector.engine.edits.typed_text import LoggedText
from inspector.engine.fixing import Saving, saving
from inspector.engine.jsondata import as_dict, dumps, loads
from inspector.engine.misses.cause import all_causes
from inspector.engine.reports.figures_only import figures_only
from inspector.engine.reports.finding_keys import cause_and_place
from inspector.engine.reports.json_report import read_share
from inspector.engine.verdict import Verdict
from inspector.experiments import outcomes
from inspector.experiments.copies import Originals
from inspector.experiments.drafts import Draft
from inspector.experiments.models import Attempt, Copy, Experiment, Run, Variant
from inspector.experiments.packing import unpack
from inspector.experiments.plan import Plan
from inspector.experiments.simulation import layouts_of, replay_variant
from inspector.experiments.steps import FixStep, KeepAliveStep, Step, without_logged_words
from inspector.experiments.variants import steps_of
from inspector.jobs import lifecycle
from inspector.jobs.models import Job
from inspector.projects.models import Project

_REFUSAL = "The API would have refused the edited call."
_PROBLEM = "The API's answer has passed the project's retention."


class StepLeft(Struct, frozen=True):
    label: str
    typed: str = ""


class VariantLeft(Struct, frozen=True):
    name: str
    steps: list[StepLeft]
    saving: Saving | None = None  # None if its calls were never copied.
    read: tuple[float, float] = (0, 0)  # The share of input that is read from the cache, before and after.
    refused: int = 0


class Left(Struct, frozen=True):
    """Stored as JSON, so fields are only ever added."""

    variants: list[VariantLeft]
    layouts: list[tuple[str, Decimal | None]]  # The name and the input cost of each that was compared.


def left_of(experiment: Experiment) -> Left:
    return msgspec.json.decode(experiment.after_expiry or b"", type=Left)


def expired_experiments(project: Project, cutoff: datetime) -> QuerySet[Experiment]:
    return project.experiments.filter(after_expiry=None, logged_at__lt=cutoff)


def expire_experiment(experiment: Experiment, report: Callable[[str], None]) -> bool:
    """False if a job is still at work on it, or someone has just changed it. It is then tried again."""
    for job in _jobs_of(experiment).filter(state=Job.State.QUEUED):
        lifecycle.cancel(job)
    if _jobs_of(experiment).filter(ended_at=None).exists():
        return False
    variants = list(experiment.variants.defer("rewritten"))
    layouts = [(option.name, option.input_cost) for option in layouts_of(experiment)]
    left = Left(list(_variants_left(experiment, variants, report)), layouts)
    with transaction.atomic():
        versions = experiment.variants.select_for_update().values_list("pk", "version")
        if list(versions) != [(variant.pk, variant.version) for variant in variants]:
            return False
        Experiment.objects.filter(pk=experiment.pk).update(
            after_expiry=msgspec.json.encode(left), name=_name(experiment), layout_base=None, layouts=None, outcome=None
        )
        experiment.variants.all().delete()
        Copy.objects.filter(experiment=experiment).delete()
        experiment.runs.filter(job=None, confirmed_at=None).delete()
        for run in experiment.runs.defer("calls"):
            _expire_run(run)
        _jobs_of(experiment).update(stage="")
        _jobs_of(experiment).exclude(error="").update(error="It stopped early.")
    return True


def _jobs_of(experiment: Experiment) -> QuerySet[Job]:
    return Job.objects.filter(
        pk__in=[*filter(None, (experiment.job_id, *experiment.runs.values_list("job", flat=True)))]
    )


def _name(experiment: Experiment) -> str:
    cause = all_causes().get(cause_and_place(experiment.finding)[0])
    name = f"{experiment.get_kind_display()} of {experiment.created_at:%-d %b %Y}"
    return f"{name}: {cause.label}" if cause else name


def _variants_left(
    experiment: Experiment, variants: list[Variant], report: Callable[[str], None]
) -> Iterator[VariantLeft]:
    if (copy := Copy.objects.filter(experiment=experiment).first()) is None:
        for variant in variants:
            yield VariantLeft(variant.name, [_step_left(step, LoggedText([]), False) for step in steps_of(variant)])
        return
    originals = Originals(unpack(copy.calls))
    logged = LoggedText.of_calls(originals.calls)
    for variant in variants:
        report("Keeping an experiment's figures")
        if experiment.kind == Experiment.Kind.DRAFT:
            after = Draft(experiment, variant).prediction
            applied = [True] * len(steps_of(variant))
        else:
            _, after, results = replay_variant(variant, originals, report)
            applied = [bool(result.changed) for result in results]
        outcome = outcomes.decode(variant.outcome)
        yield VariantLeft(
            variant.name,
            [_step_left(step, logged, applies) for step, applies in zip(steps_of(variant), applied, strict=True)],
            saving(originals.simulated, after),
            (read_share(originals.simulated.verdicts), read_share(after.verdicts)),
            len(outcome.errors) if outcome else 0,
        )


def _step_left(step: Step, logged: LoggedText, applies: bool) -> StepLeft:
    """An edit that applies to none of these calls quotes others, so only a plain change of text can be told apart."""
    if isinstance(step, FixStep | KeepAliveStep) or not (applies or isinstance(step, EditText)):
        return StepLeft(without_logged_words(step.label))
    return StepLeft(without_logged_words(step.label), logged.typed_in(step))


def _expire_run(run: Run) -> None:
    predictions = run.predictions and msgspec.msgpack.encode(
        list(map(figures_only, msgspec.msgpack.decode(run.predictions, type=list[Verdict])))
    )
    Run.objects.filter(pk=run.pk).update(
        calls=b"", predictions=predictions, stored_plan=msgspec.json.encode(_plan_left(run.plan))
    )
    for attempt in run.attempts.all():
        usage = as_dict(loads(bytes(attempt.response))).get("usage") if attempt.response else None
        Attempt.objects.filter(pk=attempt.pk).update(
            response=usage and dumps({"usage": usage}),
            verdict=attempt.verdict and encode_verdict(figures_only(decode_verdict(attempt.verdict))),
            problem=attempt.problem and _PROBLEM,
        )


def _plan_left(plan: Plan) -> Plan:
    variants = (structs.replace(one, steps=tuple(map(without_logged_words, one.steps))) for one in plan.variants)
    return Plan(
        tuple(variants),
        plan.sends,
        refusal=plan.refusal and _REFUSAL,
        with_longer_ttl=plan.with_longer_ttl,
        workspace=plan.workspace,
        place=plan.place,
    )
