"""A run's results: each call of each variant, and what they add up to."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from statistics import mean

import msgspec

from inspector.conversations.storage.verdict_blobs import decode_verdict
from inspector.engine.cache.lookup import LIFETIME
from inspector.engine.calls.block import Block
from inspector.engine.calls.call import Call
from inspector.engine.calls.readable import words_of
from inspector.engine.figures import duration
from inspector.engine.jsondata import as_list, dumps, loads
from inspector.engine.misses.cause import all_causes
from inspector.engine.misses.explanation import Explanation, explain
from inspector.engine.validation import Problem
from inspector.engine.verdict import Verdict
from inspector.experiments.models import Attempt, Run
from inspector.experiments.plan import RunVariant, Send

# A smaller share of the cost is no difference: the variants' fresh prefixes alone can differ by a few tokens.
EVEN = Decimal("0.005")


@dataclass
class Result:
    """One planned call, and what became of it."""

    send: Send
    verdict: Verdict | None = None
    attempt: Attempt | None = None  # The latest.

    @cached_property
    def answer(self) -> Call:
        stored = self.attempt.response if self.attempt else None
        return Call(response=loads(bytes(stored)) if stored else None)

    @property
    def explanation(self) -> Explanation | None:
        return explain(self.verdict) if self.verdict and self.verdict.cause else None

    @property
    def cause(self) -> str:
        return all_causes()[self.verdict.cause].label if self.verdict and self.verdict.cause else ""

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.verdict.problems if problem.severity == "error"][:3] if self.verdict else []

    @property
    def reply(self) -> str:
        blocks = [Block(dumps(value)) for value in as_list(self.answer.reply.get("content"))]
        spoken = [f"{b.name}({dumps(b.value.get('input')).decode()})" if b.name else words_of(b) for b in blocks]
        return "\n\n".join(filter(None, spoken))


@dataclass
class Totals:
    """A variant beside the original, over all their calls, the warming one too. Means of the complete trials."""

    variant: RunVariant
    read: tuple[int, int]  # Tokens, by the original and by this variant.
    costs: list[tuple[Decimal, Decimal]]  # Of input, likewise, for each trial. Empty without prices.

    @property
    def before(self) -> Decimal | None:
        return mean(before for before, _ in self.costs) if self.costs else None

    @property
    def after(self) -> Decimal | None:
        return mean(after for _, after in self.costs) if self.costs else None

    @property
    def saved(self) -> Decimal | None:
        return mean(self.savings) if self.costs else None

    @property
    def savings(self) -> list[Decimal]:
        return sorted(before - after for before, after in self.costs)

    @property
    def share(self) -> float:
        return float(self.saved / self.before) if self.saved and self.before else 0.0

    @property
    def is_even(self) -> bool:
        return abs(self.share) < EVEN

    @property
    def shows_a_gain(self) -> bool:
        return self.share >= EVEN if self.costs else self.read[1] > self.read[0] * (1 + EVEN)


class Comparison:
    def __init__(self, run: Run) -> None:
        self.plan = run.plan
        self.results = list(map(Result, self.plan.sends))
        self.attempts = list(run.attempts.all())
        if run.predictions:
            predicted = msgspec.msgpack.decode(run.predictions, type=list[Verdict])
            self.results = list(map(Result, self.plan.sends, predicted))
        for attempt in self.attempts:
            verdict = decode_verdict(attempt.verdict) if attempt.verdict else None
            self.results[attempt.position] = Result(self.plan.sends[attempt.position], verdict, attempt)

    def of(self, trial: int, variant: int) -> list[Result]:
        return [result for result in self.results if (result.send.trial, result.send.variant) == (trial, variant)]

    @cached_property
    def totals(self) -> list[Totals]:
        """Only what the run can speak for."""
        return [totals for totals in self._complete if totals.variant not in self.unproven]

    @cached_property
    def unproven(self) -> list[RunVariant]:
        """These gained nothing here, but would gain in a pause that the run did not make."""
        longer = [self.plan.variants[index] for index in self.plan.with_longer_ttl]
        longer += [variant for variant in self.plan.variants if variant.keeps_alive]
        return [totals.variant for totals in self._complete if totals.variant in longer and not totals.shows_a_gain]

    @cached_property
    def disturbed(self) -> dict[tuple[int, int], str]:
        """By trial and variant: how the run itself changed what a call found in the cache."""
        unsure = {attempt.position for attempt in self.attempts if attempt.state == Attempt.State.UNSURE}
        return {
            (result.send.trial, result.send.variant): reason
            for position, result in enumerate(self.results)
            if (reason := _why_not_comparable(self.results[position - 1], result, repeated=position in unsure))
        }

    @property
    def left_out(self) -> list[tuple[int, RunVariant, str]]:
        return [(trial + 1, self.plan.variants[variant], reason) for (trial, variant), reason in self.disturbed.items()]

    @property
    def best(self) -> Totals | None:
        return max(self.totals, key=lambda totals: (totals.saved or 0, totals.read[1]), default=None)

    @property
    def refused(self) -> tuple[RunVariant, Attempt] | None:
        """The first call that the API found fault with."""
        for result in self.results:
            if result.attempt and result.attempt.state == Attempt.State.REFUSED:
                return self.plan.variants[result.send.variant], result.attempt
        return None

    @property
    def mispredicted(self) -> int:
        return sum(result.verdict.mispredicted for result in self.results if result.verdict)

    @cached_property
    def _complete(self) -> list[Totals]:
        return list(filter(None, map(self._totals_of, range(1, len(self.plan.variants)))))

    def _totals_of(self, variant: int) -> Totals | None:
        trials = []
        for trial in range(self.plan.trials):
            pairs = [(a.verdict, b.verdict) for a, b in zip(self.of(trial, 0), self.of(trial, variant), strict=True)]
            done = [(a, b) for a, b in pairs if a and b]
            # After a gap or a disturbance, the two variants no longer meet the same cache.
            if len(done) == len(pairs) and self.disturbed.keys().isdisjoint([(trial, 0), (trial, variant)]):
                trials.append(done)
        if not trials:
            return None
        before, after = (round(mean(sum(pair[i].billed.read for pair in trial) for trial in trials)) for i in (0, 1))
        priced = all(verdict.input_cost is not None for pair in trials[0] for verdict in pair)
        costs = [(_cost(trial, 0), _cost(trial, 1)) for trial in trials] if priced else []
        return Totals(self.plan.variants[variant], (before, after), costs)


def _why_not_comparable(earlier: Result, later: Result, *, repeated: bool) -> str:
    if not (later.attempt and later.verdict):
        return ""
    number, usage = later.send.turn + 1, later.verdict.billed
    if repeated and usage.read and not usage.written:
        return f"call {number} was sent again, and read what its first attempt had written"
    if not (later.send.turn and earlier.attempt):
        return ""
    if (pause := (later.attempt.started - earlier.attempt.started).total_seconds()) > LIFETIME["5m"]:
        return f"call {number} began {duration(pause)} after the one before, so the cache may have expired"
    return ""


def _cost(pairs: list[tuple[Verdict, Verdict]], variant: int) -> Decimal:
    return sum((pair[variant].input_cost or Decimal(0) for pair in pairs), Decimal(0))
