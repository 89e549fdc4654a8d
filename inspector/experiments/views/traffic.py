"""The page of an experiment on conversations: the original beside its variants."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import msgspec
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from inspector.conversations.pages.prefix_map import PrefixMap, prefix_map, scale_of
from inspector.engine.edits import EditError
from inspector.engine.fixing import PROJECTION_RULE, Fix
from inspector.experiments import outcomes, steps, traffic, variants
from inspector.experiments.live import choosing
from inspector.experiments.models import Experiment, Variant
from inspector.experiments.monthly import monthly_savings
from inspector.experiments.outcomes import Outcome, StepResult
from inspector.experiments.plan import NO_PINGS
from inspector.experiments.simulation import layouts_of
from inspector.experiments.steps import FixStep, KeepAliveStep, Step
from inspector.experiments.views.lookup import CONFLICT, experiment_in, go_to
from inspector.experiments.views.runs import recent_runs
from inspector.experiments.writers import note_editor
from inspector.jobs.models import Job, worker_alive
from inspector.projects.access import Permission, needs, user_of
from inspector.projects.models import Project
from inspector.projects.views.fields import number_in

_MAP_ROWS = 20
_ROWS_BEFORE = 5


@dataclass
class Column:
    variant: Variant | None  # None for the original.
    outcome: Outcome
    map: PrefixMap | None = None
    monthly: Decimal | None = None

    @property
    def steps(self) -> list[tuple[Step, StepResult]]:
        return list(zip(variants.steps_of(self.variant), self.outcome.steps, strict=True)) if self.variant else []

    @property
    def remaining(self) -> list[tuple[outcomes.Remaining, str]]:
        """Each with its fix as a form's value, unless that was just tried."""
        last = [step.fix for step, _ in self.steps[-1:] if isinstance(step, FixStep)]
        return [(one, "" if _is_among(one.fix, last) else _spelled(one.fix)) for one in self.outcome.remaining[:4]]


def page(request: HttpRequest, experiment: Experiment) -> HttpResponse:
    columns = _columns(experiment)
    waits = columns is None or (experiment.layout_base is not None and experiment.layouts is None)
    if waits and (experiment.job is None or experiment.job.state == Job.State.DONE):
        traffic.simulate_later(experiment)  # Another version of the analysis made the stored results.
    context: dict[str, Any] = {"experiment": experiment, "waits": waits}
    if columns and not waits:
        context |= _maps(experiment, columns, request) | _summary(experiment, columns)
    else:
        context["no_worker"] = not worker_alive("live")
    return render(request, "experiments/traffic.html", context)


def _columns(experiment: Experiment) -> list[Column] | None:
    """None while any waits for its simulation."""
    columns = []
    for variant in [None, *experiment.variants.defer("rewritten")]:
        outcome = outcomes.decode(variant.outcome if variant else experiment.outcome)
        if outcome is None or (variant and not variant.is_simulated):
            return None
        columns.append(Column(variant, outcome))
    return columns


def _maps(experiment: Experiment, columns: list[Column], request: HttpRequest) -> dict[str, Any]:
    original = columns[0].outcome
    conversation = number_in(request.GET, "conversation")
    if conversation not in original.titles:
        conversation = choosing.evidence(original, experiment.finding).conversation
    indexes = choosing.conversation_calls(original, conversation)
    first, last = choosing.usual_range(original, conversation, experiment.finding)
    start = max(0, min(number_in(request.GET, "start", first - 1 - _ROWS_BEFORE), len(indexes) - _MAP_ROWS))
    shown = [[column.outcome.verdicts[index] for index in indexes[start : start + _MAP_ROWS]] for column in columns]
    scale = max(map(scale_of, shown))
    for column, verdicts in zip(columns, shown, strict=True):
        column.map = prefix_map(verdicts, first_number=start + 1, scale=scale)
    url = f"?conversation={conversation}&start="
    return {
        "conversation": conversation,
        "titles": original.titles,
        "range": {"first": first, "last": last, "most": len(indexes)},
        "evidence": experiment.project.calls.filter(pk=experiment.call_ids[indexes[first - 1]]).only("pk").first(),
        "earlier_url": start and f"{url}{max(0, start - _MAP_ROWS)}",
        "later_url": start + _MAP_ROWS < len(indexes) and f"{url}{start + _MAP_ROWS}",
    }


def _summary(experiment: Experiment, columns: list[Column]) -> dict[str, Any]:
    savings = monthly_savings(experiment, [column.outcome.saving for column in columns])
    for column, monthly in zip(columns, savings, strict=True):
        column.monthly = monthly
    valid = [column for column in columns[1:] if not column.outcome.errors] or columns[1:]
    firsts = [step.fix for column in columns for step, _ in column.steps[:1] if isinstance(step, FixStep)]
    return {
        "columns": columns,
        "best": min(valid, key=lambda column: column.outcome.cost or 0, default=None),
        "tried": [one.fix for one in columns[0].outcome.remaining if _is_among(one.fix, firsts)],
        "has_room": len(columns) <= len(traffic.VARIANT_NAMES),
        "keeps_alive": any(isinstance(step, KeepAliveStep) for column in columns for step, _ in column.steps),
        "layouts": [(option, _spelled(option.fix or option.fixes)) for option in layouts_of(experiment)],
        "layout_base": steps.decode(experiment.layout_base or b""),
        "no_pings": NO_PINGS,
        "projection_rule": PROJECTION_RULE,
        "runs": recent_runs(experiment),
    }


def _is_among(fix: Fix | None, applied: list[Fix]) -> bool:
    return fix is not None and any(one.covers(fix) for one in applied)


def _spelled(fix: Fix | list[Fix] | None) -> str:
    return msgspec.json.encode(fix).decode() if fix else ""


@needs(Permission.EDIT)
@require_POST
def change(request: HttpRequest, project: Project, experiment: int) -> HttpResponse:
    found = experiment_in(project, experiment, kind=Experiment.Kind.TRAFFIC)
    url = f"{found.get_absolute_url()}?conversation={number_in(request.POST, 'conversation')}"
    try:
        with transaction.atomic():
            _change(found, request)
            note_editor(found, user_of(request))
            traffic.simulate_later(found)
    except variants.ConflictError:
        return go_to(request, url, CONFLICT)
    except EditError as error:
        return go_to(request, url, error)
    return go_to(request, url)


def _change(experiment: Experiment, request: HttpRequest) -> None:
    """The form names a variant, or none for the original, and its button says what to do."""
    fields, seen = request.POST, number_in(request.POST, "version")
    variant = experiment.variants.defer("rewritten", "outcome").filter(pk=number_in(fields, "variant")).first()
    if "variant" in fields and (variant is None or variant.version != seen):
        raise variants.ConflictError
    its_steps = variants.steps_of(variant) if variant else []
    base = steps.decode(experiment.layout_base or b"")
    if "layouts" in fields:
        traffic.search_layouts(experiment, its_steps)
    elif "layout" in fields:
        traffic.add_variant(experiment, [*base, *_fixes(fields["layout"])])
    elif "keep_alive" in fields:
        traffic.add_variant(experiment, [*base, *traffic.keep_alive_steps(number_in(fields, "keep_alive"))])
    elif "fix" in fields and variant:
        variants.save_steps(variant, seen, [*its_steps, *_fixes(fields["fix"])])
    elif "fix" in fields or "copy" in fields:
        traffic.add_variant(experiment, its_steps if variant else _fixes(fields.get("fix")))
    elif "undo" in fields and variant:
        variants.undo(variant, seen, number_in(fields, "undo"))
    elif "remove" in fields and variant:
        variant.delete()


def _fixes(spelled: object) -> list[Step]:
    """The best layout is a fix for each application."""
    try:
        found = msgspec.json.decode(str(spelled), type=Fix | list[Fix])
    except msgspec.DecodeError:
        raise EditError("There is no such fix.") from None
    return list(map(FixStep, found if isinstance(found, list) else [found]))
