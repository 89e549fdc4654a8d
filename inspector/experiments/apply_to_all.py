"""Carry a draft's edits over to many calls."""

from django.db import transaction

from inspector.conversations.models import StoredVerdict
from inspector.conversations.storage.store import Store
from inspector.engine.edits import EditError
from inspector.experiments import traffic, variants
from inspector.experiments.drafts import Draft
from inspector.experiments.models import Experiment
from inspector.experiments.writers import writers_of

_RECENT_EXPERIMENTS = 10


def destinations(draft: Draft) -> dict[str, str]:
    """Where the edits can go, as a key and its name. A key is a scope, or `EXPERIMENT:VARIANT` by their ids."""
    found = {}
    if verdict := _verdict(draft):
        found["conversation"] = "This conversation"
        if verdict.finding:
            found["finding"] = "All conversations with this finding"
        found["project"] = "All conversations"
    recent = draft.experiment.project.experiments.filter(kind=Experiment.Kind.TRAFFIC, after_expiry=None).order_by(
        "-pk"
    )
    for experiment in recent.only("project", "name", "call_ids")[:_RECENT_EXPERIMENTS]:
        if draft.experiment.call_ids[-1] in experiment.call_ids:
            named = dict(experiment.variants.values_list("pk", "name"))
            found |= {f"{experiment.pk}:{pk}": f"{name} of “{experiment.name}”" for pk, name in named.items()}
            if len(named) < len(traffic.VARIANT_NAMES):
                found[f"{experiment.pk}:"] = f"A new variant of “{experiment.name}”"
    return found


@transaction.atomic
def apply_edits(draft: Draft, destination: str, author: str) -> Experiment:
    if not draft.edits:
        raise EditError("Make an edit first.")
    if destination not in destinations(draft):
        raise EditError("Those calls are no longer there. Choose others.")
    experiment_id, is_known, variant_id = destination.partition(":")
    experiment = Experiment.objects.get(pk=int(experiment_id)) if is_known else _start(draft, destination, author)
    if variant_id:
        variant = experiment.variants.select_for_update().get(pk=int(variant_id))
        variants.save_steps(variant, variant.version, [*variants.steps_of(variant), *draft.edits])
    else:
        traffic.add_variant(experiment, draft.edits)
    newer = Experiment.objects.filter(pk=experiment.pk, logged_at__gt=draft.experiment.logged_at)
    newer.update(logged_at=draft.experiment.logged_at)  # The edits quote the draft's calls.
    experiment.editors.add(*writers_of(draft.experiment))
    if is_known:
        traffic.simulate_later(experiment)
    return experiment


def _start(draft: Draft, scope: str, author: str) -> Experiment:
    project, verdict = draft.experiment.project, _verdict(draft)
    if verdict is None or scope == "project":
        return traffic.start(project, "Edits on all traffic", None, author)
    rows = Store(project).verdict_rows()
    alike = rows.filter(finding=verdict.finding) if scope == "finding" else rows.filter(pk=verdict.pk)
    chosen = set(alike.values_list("conversation", flat=True))
    subject = traffic.title_of(project, verdict.conversation) if len(chosen) == 1 else f"{len(chosen)} conversations"
    return traffic.start(project, f"Edits on {subject}", chosen, author, verdict.finding)


def _verdict(draft: Draft) -> StoredVerdict | None:
    return Store(draft.experiment.project).verdict_rows().filter(pk=draft.experiment.call_ids[-1]).first()
