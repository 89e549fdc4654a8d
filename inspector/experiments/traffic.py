"""Experiments on whole conversations: choosing their calls, and adding variants."""

from collections.abc import Iterable, Sequence
from functools import partial

from django.db import transaction
from django.db.models import Sum
from msgspec import structs

from inspector.conversations.models import HAS_FINDING
from inspector.conversations.pages.searching import ConversationFilter
from inspector.conversations.storage.ages import oldest
from inspector.conversations.storage.findings import keys_among
from inspector.conversations.storage.remaining import fullest_call
from inspector.conversations.storage.selected import selected_verdicts
from inspector.conversations.storage.store import REPLAY_ORDER, Store
from inspector.engine.calls.readable import one_line
from inspector.engine.edits import EditError
from inspector.engine.figures import counted
from inspector.engine.fixing import Fix, offer
from inspector.engine.policies.keep_alive import MOST_REPEATS
from inspector.engine.policies.search import USUAL
from inspector.engine.reports.findings import findings, named
from inspector.engine.reports.selection import EVERYTHING, Selection
from inspector.engine.verdict import Verdict
from inspector.experiments import steps
from inspector.experiments.models import Experiment, Variant
from inspector.experiments.steps import FixStep, KeepAliveStep, Step
from inspector.jobs.lifecycle import enqueue
from inspector.projects.models import Project

MOST_CALLS = 2000
VARIANT_NAMES = ("Variant A", "Variant B", "Variant C")
_MOST_MISSES = 5000


@transaction.atomic
def try_fix(
    project: Project, finding: str, conversation: int | None, author: str, selection: Selection = EVERYTHING
) -> Experiment:
    """On the conversations with selected misses of it, or on one. Without a fix on offer, the experiment says why."""
    store = Store(project)
    within = {} if conversation is None else {"conversation": conversation_of(project, conversation)}
    with_it = selected_verdicts(project, selection).filter(
        HAS_FINDING, finding__in=keys_among(project, finding), **within
    )
    latest = with_it.order_by("-started", "-pk")[:_MOST_MISSES]
    if not (finding and (misses := store.verdicts(pk__in=latest.values("pk")))):
        raise EditError("No call has this finding any more.")
    references = store.verdict_rows().filter(pk__in=_witnesses(store, misses))
    chosen = {miss.conversation for miss in misses}.union(references.values_list("conversation", flat=True))
    found = named(findings(misses), partial(fullest_call, store))[0]
    summary = found.explanation.summary
    experiment = start(project, summary.replace("`", "").removesuffix("."), chosen, author, finding=finding)
    if fix := next(filter(None, (offer(miss).fix for miss in misses)), None):
        add_variant(experiment, [FixStep(structs.replace(fix, application=str(found.application)))])
    return experiment


def _witnesses(store: Store, misses: Sequence[Verdict]) -> set[int]:
    """A first call's miss shows only beside the call that it should have reused, or those that proved it a habit."""
    firsts = [miss for miss in misses if not miss.follows]
    later = {one.by[1] for miss in firsts for one in miss.revised if not one.withdraws} - {miss.call for miss in misses}
    tallies = [one.first_write for one in store.verdicts(pk__in=later) if one.first_write]
    references = {miss.reference for miss in firsts if miss.reference is not None}
    return references | later | {write.call for tally in tallies for write in tally.unread}


@transaction.atomic
def find_best_layout(project: Project, conversation: int | None, author: str, among: ConversationFilter) -> Experiment:
    if conversation is not None:
        first = conversation_of(project, conversation)
        experiment = start(project, f"Best layout for {title_of(project, first)}", [first], author)
    elif among.narrows:
        chosen = among.conversations(project).values_list("pk", flat=True)
        experiment = start(project, f"Best layout for {counted(len(chosen), 'chosen conversation')}", chosen, author)
    else:
        experiment = start(project, "Best layout for all traffic", None, author)
    search_layouts(experiment, [])
    return experiment


def conversation_of(project: Project, call_id: int) -> int:
    found = Store(project).verdict_rows().filter(pk=call_id).values_list("conversation", flat=True).first()
    if found is None and not project.conversations.filter(pk=call_id).exists():  # It outlives its first call.
        raise EditError("That conversation is no longer in the project.")
    return found or call_id


def title_of(project: Project, conversation: int) -> str:
    return project.conversations.filter(pk=conversation).values_list("title", flat=True).first() or "a conversation"


def start(
    project: Project, name: str, conversations: Iterable[int] | None, author: str, finding: str = ""
) -> Experiment:
    """The latest of these conversations, or of all, as far as they fit. A worker copies and simulates their calls."""
    chosen, left_out = _latest(project, None if conversations is None else set(conversations))
    rows = Store(project).verdict_rows().filter(conversation__in=chosen).order_by(*REPLAY_ORDER)
    if not (ids := list(rows.values_list("pk", flat=True)[:MOST_CALLS])):
        raise EditError("There are no calls to try this on. Add a log first.")
    experiment = project.experiments.create(
        kind=Experiment.Kind.TRAFFIC,
        name=one_line(name, 200),
        author=author,
        call_ids=ids,
        logged_at=oldest(project, ids),
        left_out=left_out + rows.count() - len(ids),
        finding=finding,
    )
    simulate_later(experiment)
    return experiment


def _latest(project: Project, wanted: set[int] | None) -> tuple[list[int], int]:
    """The conversations that fit, and how many calls the others have."""
    chosen: list[int] = []
    latest = project.conversations.order_by("-started", "-pk").values_list("pk", "calls")
    if wanted is None:
        rows, total = list(latest[:MOST_CALLS]), project.conversations.aggregate(all=Sum("calls", default=0))["all"]
    else:
        rows = [row for row in latest.iterator() if row[0] in wanted]
        total = sum(calls for _, calls in rows)
    taken = 0
    for pk, calls in rows:
        if chosen and taken + calls > MOST_CALLS:
            break
        chosen.append(pk)
        taken += calls
    return chosen, total - taken


@transaction.atomic
def add_variant(experiment: Experiment, its_steps: Sequence[Step]) -> Variant:
    Experiment.objects.select_for_update().filter(pk=experiment.pk).exists()  # A lock, so that names stay unique.
    taken = set(experiment.variants.values_list("name", flat=True))
    if not (name := next((name for name in VARIANT_NAMES if name not in taken), "")):
        raise EditError("An experiment holds at most three variants. Remove one first.")
    return experiment.variants.create(name=name, steps=steps.encode(its_steps))


def search_layouts(experiment: Experiment, base: Sequence[Step]) -> None:
    """Ask for the table of layouts, as they would be after these steps."""
    kept = [step for step in base if not _is_among_layouts(step)]
    Experiment.objects.filter(pk=experiment.pk).update(layout_base=steps.encode(kept), layouts=None)


def _is_among_layouts(step: Step) -> bool:
    return isinstance(step, KeepAliveStep) or (isinstance(step, FixStep) and step.fix.kind == "layout")


def keep_alive_steps(repeats: int) -> list[Step]:
    """As the table of layouts prices it."""
    if not 1 <= repeats <= MOST_REPEATS:
        raise EditError(f"Keep-alive calls are sent 1 to {MOST_REPEATS} times in a row.")
    return [FixStep(Fix("layout", policy=USUAL)), KeepAliveStep(repeats)]


@transaction.atomic
def simulate_later(experiment: Experiment) -> None:
    experiment.job = enqueue(experiment.project, "simulate")
    experiment.save(update_fields=["job"])
