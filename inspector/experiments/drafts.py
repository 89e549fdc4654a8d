"""A draft: one call, the call that warms the cache for it, and a list of edits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from itertools import accumulate

from django.db import transaction

from inspector.conversations.storage.ages import oldest
from inspector.conversations.storage.remaining import fullest_call, references_of
from inspector.conversations.storage.store import Store
from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Call
from inspector.engine.calls.hashed import NO_PROMPTS
from inspector.engine.calls.readable import one_line, title_of
from inspector.engine.calls.request import Request
from inspector.engine.edits import Edit, EditError
from inspector.engine.edits.body import SetBetas
from inspector.engine.edits.matching import Match, next_match
from inspector.engine.jsondata import printable
from inspector.engine.replay import without_usage
from inspector.engine.rewrite.settings import with_betas, with_shared_betas
from inspector.engine.validation import Problem
from inspector.engine.validation.thinking import binding_problems
from inspector.engine.verdict import Verdict
from inspector.experiments import variants
from inspector.experiments.copies import Originals, originals_of
from inspector.experiments.models import Copy, Experiment, Variant
from inspector.experiments.packing import pack
from inspector.experiments.steps import edits_among
from inspector.projects.models import Project


@transaction.atomic
def open_draft(project: Project, call_id: int, author: str) -> Experiment:
    """Raises `StoredVerdict.DoesNotExist`, or `EditError` where the log does not hold the request."""
    store = Store(project)
    verdict = store.verdict(call_id)
    if (call := _whole(store, verdict)) is None:
        raise EditError("The log does not hold this call's whole request, so there is nothing to edit.")
    if call.hashed_with:
        raise EditError(f"This call cannot be edited. {NO_PROMPTS}")
    before = _whole(store, reference) if (reference := next(references_of(store, verdict), None)) else None
    ids = [reference.call if reference and before else call_id, call_id]
    untouched = project.experiments.filter(kind=Experiment.Kind.DRAFT, author=author, variants__version=1)
    if opened := next((draft for draft in untouched if draft.call_ids == ids), None):
        return opened
    name = f"Call {verdict.turn + 1} of “{one_line(title_of(call), 50)}”"
    experiment = project.experiments.create(
        kind=Experiment.Kind.DRAFT, name=name, author=author, call_ids=ids, logged_at=oldest(project, ids)
    )
    Copy.objects.create(experiment=experiment, calls=pack([before or _sent_earlier(call), call]))
    experiment.variants.create(name="Edited")
    return experiment


def _whole(store: Store, verdict: Verdict) -> Call | None:
    call = fullest_call(store, verdict)
    if call.request is None or call.request.continues:
        return None
    return replace(call, response=None, status=None) if call.failed else call


def _sent_earlier(call: Call) -> Call:
    started = call.started - timedelta(seconds=10) if call.started else None
    return replace(call, started=started, duration_ms=None, first_byte_ms=None)


@dataclass
class Draft:
    experiment: Experiment
    variant: Variant

    @property
    def originals(self) -> Originals:
        return originals_of(self.experiment)

    @property
    def has_no_predecessor(self) -> bool:
        return len(set(self.experiment.call_ids)) == 1

    @cached_property
    def edits(self) -> list[Edit]:
        return edits_among(variants.steps_of(self.variant))

    @cached_property
    def stages(self) -> list[Call]:
        """The call as logged, and then after each edit."""
        return _stages(without_usage(self.originals.calls[1]), self.edits)

    @property
    def call(self) -> Call:
        return self.stages[-1]

    @cached_property
    def calls(self) -> list[Call]:
        """The call that warms the cache, and the edited one."""
        warming = self.originals.calls[0]
        if self.variant.all_along:
            return with_shared_betas(self.originals.calls, [_stages(warming, self.edits)[-1], self.call])
        # A beta that was typed for this call alone is the change being tried. One that an edit needs is not.
        typed = {beta for edit in self.edits if isinstance(edit, SetBetas) for beta in edit.added}
        needed = (self.call.betas or frozenset()).difference(self.stages[0].betas or (), warming.betas or (), typed)
        return [with_betas(warming, needed) if needed else warming, self.call]

    @cached_property
    def prediction(self) -> Analysis:
        return self.originals.logged.simulate(self.calls)

    @cached_property
    def problems(self) -> list[Problem]:
        """What the edits bring. Anything that the API put up with in the logged call is left out."""
        logged = self.originals.calls[1]
        found = [*self.prediction.verdicts[1].problems, *binding_problems(logged, self.call)]
        tolerated = self.originals.simulated.verdicts[1].problems if logged.usage else ()
        distinct = {(problem.code, problem.path): problem for problem in found if problem not in tolerated}
        return sorted(distinct.values(), key=lambda problem: problem.severity != "error")

    @property
    def refusal(self) -> str:
        return next((refusal_of(problem) for problem in self.problems if problem.severity == "error"), "")

    @cached_property
    def match(self) -> Match:
        return next_match(self.call.request or Request({}), self.calls[0].request or Request({}))

    def change(self, seen: int, make: Callable[[Call], Sequence[Edit]], box: str = "") -> "Draft":
        """Add the edits that `make` gives for the call. Those from one box replace what was typed there just before."""
        if self.variant.version != seen:
            raise variants.ConflictError
        start = self.variant.box_start if box and box == self.variant.box else len(self.edits)
        kept = self.edits[:start]
        call = _stages(self.originals.calls[1], kept)[-1]
        for edit in make(call):
            if (edited := edit.apply(call)) is not call:
                kept, call = [*kept, edit], edited
        if kept != self.edits:
            variants.save_steps(self.variant, seen, kept, box=box, box_start=start)
        return Draft(self.experiment, self.variant)


def refusal_of(problem: Problem) -> str:
    place = f", at `{problem.path}`" if problem.path else ""
    return printable(f"The API would refuse this{place}: {problem.message}")


def _stages(call: Call, edits: Sequence[Edit]) -> list[Call]:
    return list(accumulate(edits, lambda edited, edit: edit.apply(edited), initial=call))
