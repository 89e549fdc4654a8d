"""Turn a variant of an experiment into what a revision holds, with the simulation and the proof that it already has."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from inspector.engine.calls.call import Call
from inspector.engine.calls.request import Request
from inspector.engine.edits import EditError
from inspector.engine.fixing import Saving, saving
from inspector.engine.layouts.prompt import PromptLayout, layout_of
from inspector.engine.layouts.survey import Version, survey
from inspector.engine.verdict import Verdict
from inspector.experiments import outcomes
from inspector.experiments.comparison import Comparison
from inspector.experiments.copies import originals_of
from inspector.experiments.models import Experiment, Variant
from inspector.experiments.proposals import proofs_of
from inspector.experiments.steps import keep_alive_among
from inspector.experiments.variant_calls import NOT_READY, calls_after, calls_before
from inspector.experiments.variants import steps_of
from inspector.experiments.writers import writers_of
from inspector.reviews.content import Content, Proof, figures_of
from inspector.reviews.errors import ReviewError
from inspector.reviews.proposals import Proposal
from inspector.reviews.quoting import as_sent_by
from inspector.reviews.rows import summary_of

_MOST_PROOFS = 5
_SAMPLE_CALLS = 200
_OF_THE_LAYOUT = ("model", "tools", "system", "cache_control")
_OTHER_LAYOUTS = "The calls have other layouts too. The diff shows the commonest change, and the cost covers them all."


@dataclass
class _Side:
    calls: list[Call]
    verdicts: list[Verdict]

    def look_up(self, index: int) -> tuple[Call, Verdict]:
        return self.calls[index], self.verdicts[index]

    def quote(self, version: Version) -> tuple[PromptLayout, Call]:
        """Its layout, and the call whose text that is."""
        first, last = self.calls[version.calls[0]], self.calls[version.calls[-1]]
        return (layout, last) if (layout := as_sent_by(version.layout, last)) else (version.layout, first)

    def versions(self, sample: list[int]) -> dict[int, Version]:
        """By call."""
        kinds = survey(map(self.look_up, sample), self.look_up)
        return {call: version for versions in kinds for version in versions for call in version.calls}


def from_variant(variant: Variant) -> Proposal:
    experiment, steps = variant.experiment, steps_of(variant)
    if not steps:
        raise ReviewError("This variant changes nothing yet.")
    try:
        old, new, money = _simulated(variant)
    except EditError as error:
        raise ReviewError(str(error)) from None
    sample = _sample(old, new)
    before, after, others = _changed_versions(old, new, sample)
    (old_layout, old_call), (new_layout, new_call) = old.quote(before), new.quote(after)
    content = Content(
        old_layout,
        new_layout,
        f"“{variant.name}”, from an experiment",
        experiment.get_absolute_url(),
        steps=tuple(step.label for step in steps),
        proofs=tuple(_proofs(variant)),
        notes=(_OTHER_LAYOUTS,) if others else (),
        goes_beyond=bool(keep_alive_among(steps))
        or any(_beyond_the_layout(old.calls[n]) != _beyond_the_layout(new.calls[n]) for n in sample),
    )
    figures = figures_of(old.verdicts, new.verdicts, money)
    ids, writers = experiment.call_ids, writers_of(experiment)
    starts = [call.started or experiment.logged_at for call in (old_call, new_call)]
    return Proposal(content, ids, ids, figures, co_writers=writers, logged_at=max(min(starts), experiment.logged_at))


def _simulated(variant: Variant) -> tuple[_Side, _Side, Saving]:
    experiment, edited = variant.experiment, calls_after(variant)
    if experiment.kind == Experiment.Kind.DRAFT:
        before = originals_of(experiment).simulated
        after = before.simulate(edited)
        return _Side(before.calls, before.verdicts), _Side(after.calls, after.verdicts), saving(before, after)
    old, new = outcomes.decode(experiment.outcome), outcomes.decode(variant.outcome)
    if not (old and new and new.saving):
        raise ReviewError(NOT_READY)
    return _Side(calls_before(experiment), old.verdicts), _Side(edited, new.verdicts), new.saving


def _changed_versions(old: _Side, new: _Side, sample: list[int]) -> tuple[Version, Version, bool]:
    """The commonest change of layout, and whether the fixed calls have other layouts besides."""
    before, after = old.versions(sample), new.versions(sample)
    pairs = Counter((before[n].calls[0], after[n].calls[0]) for n in before.keys() & after.keys())
    if not pairs:
        raise ReviewError("The log does not hold the tools and system prompt of these calls.")

    def rank(pair: tuple[int, int]) -> tuple[bool, int, tuple[int, int]]:
        return bool(summary_of(before[pair[0]].layout, after[pair[1]].layout)), pairs[pair], pair

    first, second = max(pairs, key=rank)
    return before[first], after[second], len({pair[1] for pair in pairs}) > 1


def _sample(old: _Side, new: _Side) -> list[int]:
    """The page waits for the diff, so it comes from some conversations, those with a changed layout first."""
    conversations, changed = defaultdict(list), set()
    for verdict, before, after in zip(old.verdicts, old.calls, new.calls, strict=True):
        conversations[verdict.conversation].append(verdict.call)
        if verdict.conversation not in changed and layout_of(before) != layout_of(after):
            changed.add(verdict.conversation)
    sample: list[int] = []
    for first in sorted(conversations, key=lambda first: (first not in changed, -first)):
        if len(sample) < _SAMPLE_CALLS:
            sample += conversations[first]
    return sorted(sample)


def _beyond_the_layout(call: Call) -> object:
    """Its messages and settings, without the model and the breakpoints."""
    request = call.request or Request({})
    settings = {name: value for name, value in request.settings.items() if name not in _OF_THE_LAYOUT}
    return settings, [(one.role, [block.key for block in one.blocks]) for one in request.messages]


def _proofs(variant: Variant) -> Iterator[Proof]:
    for proof in proofs_of(variant)[:_MOST_PROOFS]:
        run, totals = proof.run, proof.totals
        url, trials = run.get_absolute_url(), len(totals.costs) or run.plan.trials
        mispredicted = Comparison(run).mispredicted
        yield Proof(
            url, run.plan.calls_each, trials, totals.read, totals.before, totals.after, mispredicted, run.elsewhere
        )
