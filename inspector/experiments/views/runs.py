"""Starting a run, confirming a live one, and reading its comparison."""

from decimal import ROUND_UP, Decimal
from typing import Any

from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from inspector.conversations.models import from_nano
from inspector.conversations.pages.prefix_map import prefix_map, scale_of
from inspector.engine.calls.platforms import CLAUDE_API
from inspector.engine.edits import EditError
from inspector.experiments import outcomes
from inspector.experiments.comparison import Comparison
from inspector.experiments.drafts import Draft
from inspector.experiments.forms import ConfirmationForm, LiveForm, RangeForm
from inspector.experiments.live import confirmation
from inspector.experiments.live.choosing import chosen_calls
from inspector.experiments.live.planning import plan_run
from inspector.experiments.live.results import import_result
from inspector.experiments.live.script import script_of
from inspector.experiments.live.sending import why_outdated
from inspector.experiments.live.spending import left_this_month, past_its_cap
from inspector.experiments.models import Attempt, Experiment, Run
from inspector.experiments.plan import BEDROCK, FOUNDRY, MANTLE, VERTEX
from inspector.experiments.resending import resend_simulated
from inspector.experiments.variant_calls import NOT_READY, calls_by_variant
from inspector.experiments.views.lookup import as_seen, cleaned, draft_in, experiment_in, go_to, run_in
from inspector.jobs import lifecycle
from inspector.jobs.models import worker_alive
from inspector.projects.access import Permission, needs, user_of
from inspector.projects.models import Project
from inspector.projects.views.fields import number_in

_TO_SET = {
    CLAUDE_API: ("anthropic", "ANTHROPIC_API_KEY=…"),
    BEDROCK: ("'anthropic[bedrock]'", "AWS_REGION=…"),
    MANTLE: ("'anthropic[bedrock]'", "AWS_REGION=…"),
    VERTEX: ("'anthropic[vertex]'", "CLOUD_ML_REGION=… ANTHROPIC_VERTEX_PROJECT_ID=…"),
    FOUNDRY: ("anthropic", "ANTHROPIC_FOUNDRY_RESOURCE=… ANTHROPIC_FOUNDRY_API_KEY=…"),
}


def recent_runs(experiment: Experiment) -> QuerySet[Run]:
    started = experiment.runs.filter(Q(job__isnull=False) | Q(elsewhere=True)).select_related("job")
    return started.defer("calls", "predictions", "stored_plan")


@needs(Permission.EDIT)
@require_POST
def simulate(request: HttpRequest, project: Project, experiment: int) -> HttpResponse:
    draft = draft_in(project, experiment)
    try:
        run = resend_simulated(draft.experiment, as_seen(draft, request).variant)
    except EditError as error:
        return go_to(request, draft.experiment.get_absolute_url(), error)
    return go_to(request, run.get_absolute_url())


@needs(Permission.SEND_LIVE)
@require_POST
def prepare(request: HttpRequest, project: Project, experiment: int) -> HttpResponse:
    return _prepare(request, experiment_in(project, experiment), elsewhere=False)


@needs(Permission.EDIT)
@require_POST
def prepare_script(request: HttpRequest, project: Project, experiment: int) -> HttpResponse:
    """It spends none of the project's money, so it needs no right to send live."""
    return _prepare(request, experiment_in(project, experiment), elsewhere=True)


def _prepare(request: HttpRequest, experiment: Experiment, *, elsewhere: bool) -> HttpResponse:
    try:
        return go_to(request, _planned(experiment, request, elsewhere).get_absolute_url())
    except EditError as error:
        return go_to(request, experiment.get_absolute_url(), error)


def _planned(experiment: Experiment, request: HttpRequest, elsewhere: bool) -> Run:
    options, variants = cleaned(LiveForm(request.POST)), list(experiment.variants.defer("rewritten", "outcome"))
    if experiment.kind == Experiment.Kind.DRAFT:
        indexes, refusal = [0, 1], as_seen(Draft(experiment, variants[0]), request).refusal
    else:
        indexes, refusal = _chosen_range(experiment, request), ""
    ids, calls = [experiment.call_ids[index] for index in indexes], calls_by_variant(experiment, variants, indexes)
    options["trials"] = options["trials"] or 1
    return plan_run(experiment, ids, calls, refusal=refusal, elsewhere=elsewhere, **options)


def _chosen_range(experiment: Experiment, request: HttpRequest) -> list[int]:
    if (outcome := outcomes.decode(experiment.outcome)) is None:
        raise EditError(NOT_READY)
    chosen = cleaned(RangeForm(request.POST))
    return chosen_calls(outcome, chosen["conversation"], chosen["first"], chosen["last"])


@needs(Permission.READ)
@require_safe
@never_cache
def show(request: HttpRequest, project: Project, run: int) -> HttpResponse:
    found = run_in(project, run)
    context: dict[str, Any] = {"run": found, "experiment": found.experiment, "plan": found.plan}
    if found.elsewhere and not found.confirmed_at:
        package, variables = _TO_SET[found.plan.place.platform]
        commands = f"pip install --upgrade {package}\nexport {variables}\npython before_and_after_{found.pk}.py"
        return render(request, "experiments/script.html", context | {"commands": commands})
    if found.live and not found.confirmed_at:
        most = found.plan.most_cost
        cap = found.plan.most_tokens if most is None else most.quantize(Decimal("0.01"), ROUND_UP)
        context |= {"cap": cap, "blocker": confirmation.blocker(found), "left": left_this_month(project)}
        return render(request, "experiments/confirm.html", context)
    trial = min(max(number_in(request.GET, "trial", 1), 1), found.plan.trials)
    return render(request, "experiments/run.html", context | _results(found, trial))


def _results(run: Run, trial: int) -> dict[str, Any]:
    comparison = Comparison(run)
    shown = [comparison.of(trial - 1, variant) for variant in range(len(run.plan.variants))]
    verdicts = [[result.verdict for result in results if result.verdict] for results in shown]
    scale = scale_of([verdict for own in verdicts for verdict in own])
    maps = [prefix_map(own, scale=scale) for own in verdicts]
    last = comparison.attempts[-1] if comparison.attempts else None
    undecided = last if last and last.state == Attempt.State.UNSURE and not last.skipped else None
    return {
        "comparison": comparison,
        "variants": list(zip(run.plan.variants, shown, maps, strict=True)),
        "trial": trial,
        "trials": range(1, run.plan.trials + 1),
        "about": "" if run.live else "≈ ",
        "spent": from_nano(sum(attempt.cost_nano for attempt in comparison.attempts)),
        "unsure": sum(attempt.state == Attempt.State.UNSURE for attempt in comparison.attempts),
        "cap": from_nano(run.cap_nano),
        "can_go_on": _has_stopped_short(run) and (undecided or _has_room(run)),
        "undecided": undecided,
        "no_worker": run.is_active and not worker_alive("live"),
    }


def _has_stopped_short(run: Run) -> bool:
    return bool(run.live and run.job and confirmation.can_go_on(run.job) and not why_outdated(run))


def _has_room(run: Run) -> bool:
    """For the call at which it stopped."""
    return bool(run.job and not past_its_cap(run, run.plan.sends[run.job.done]))


@needs(Permission.SEND_LIVE)
@require_POST
def confirm(request: HttpRequest, project: Project, run: int) -> HttpResponse:
    found = run_in(project, run)
    try:
        if found.live and not found.elsewhere and not confirmation.blocker(found):
            confirmation.confirm(found, user_of(request), **cleaned(ConfirmationForm(request.POST)))
    except EditError as error:
        return go_to(request, found.get_absolute_url(), error)
    return go_to(request, found.get_absolute_url())


@needs(Permission.EDIT)
@require_POST
def cancel(request: HttpRequest, project: Project, run: int) -> HttpResponse:
    found = run_in(project, run)
    if found.job:
        lifecycle.cancel(found.job)
    return go_to(request, found.get_absolute_url())


@needs(Permission.SEND_LIVE)
@require_POST
def go_on(request: HttpRequest, project: Project, run: int) -> HttpResponse:
    found = run_in(project, run)
    confirmation.go_on(found, user_of(request), number_in(request.POST, "job"), skip="skip" in request.POST)
    return go_to(request, found.get_absolute_url())


@needs(Permission.READ)
@require_safe
@never_cache
def script(request: HttpRequest, project: Project, run: int) -> HttpResponse:
    found = _run_elsewhere(project, run)
    headers = {"Content-Disposition": f'attachment; filename="before_and_after_{found.pk}.py"'}
    return HttpResponse(script_of(found), content_type="text/plain; charset=utf-8", headers=headers)


@needs(Permission.EDIT)
@require_POST
def take_result(request: HttpRequest, project: Project, run: int) -> HttpResponse:
    found = _run_elsewhere(project, run)
    if not (files := request.FILES.getlist("result")):
        return go_to(request, found.get_absolute_url(), "Choose the file that the script wrote.")
    try:
        import_result(found, files[0], user_of(request))
    except EditError as error:
        return go_to(request, found.get_absolute_url(), error)
    return go_to(request, found.get_absolute_url())


def _run_elsewhere(project: Project, pk: int) -> Run:
    run = run_in(project, pk)
    if not run.elsewhere or run.experiment.has_expired:
        raise Http404
    return run
