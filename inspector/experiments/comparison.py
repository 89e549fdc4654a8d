"""A run's results: each call on each side, and what they add up to."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from statistics import mean

import msgspec

from inspector.conversations.records import decode_verdict
from inspector.engine.block import Block
from inspector.engine.call import Call
from inspector.engine.explanation import Explanation, explain
from inspector.engine.jsondata import as_list, dumps, loads
from inspector.engine.readable import words_of
from inspector.engine.validation import Problem
from inspector.engine.verdict import Verdict
from inspector.experiments.models import Attempt, Run
from inspector.experiments.plan import Send, Side

# A smaller share of the cost is no difference: the sides' fresh prefixes alone can differ by a few tokens.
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
    def errors(self) -> list[Problem]:
        return [problem for problem in self.verdict.problems if problem.severity == "error"][:3] if self.verdict else []

    @property
    def reply(self) -> str:
        blocks = [Block(dumps(value)) for value in as_list(self.answer.reply.get("content"))]
        spoken = [f"{b.name}({dumps(b.value.get('input')).decode()})" if b.name else words_of(b) for b in blocks]
        return "\n\n".join(filter(None, spoken))


@dataclass
class Tally:
    """A side beside the original, over the calls after the warming one that both completed. Means of the trials."""

    side: Side
    read: tuple[int, int]  # Tokens on the original's side, and on this one.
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

    def of(self, trial: int, side: int) -> list[Result]:
        return [result for result in self.results if (result.send.trial, result.send.side) == (trial, side)]

    @cached_property
    def tallies(self) -> list[Tally]:
        return list(filter(None, map(self._tally, range(1, len(self.plan.sides)))))

    @property
    def best(self) -> Tally | None:
        return max(self.tallies, key=lambda tally: (tally.saved or 0, tally.read[1]), default=None)

    @property
    def mispredicted(self) -> int:
        return sum(result.verdict.mispredicted for result in self.results if result.verdict)

    def _tally(self, side: int) -> Tally | None:
        trials = []
        for trial in range(self.plan.trials):
            pairs = [(a.verdict, b.verdict) for a, b in zip(self.of(trial, 0), self.of(trial, side), strict=True)]
            done = [(a, b) for a, b in pairs if a and b]
            if len(done) == len(pairs):  # After a gap, the two sides no longer meet the same cache.
                trials.append(done[1:])
        if not trials:
            return None
        before, after = (round(mean(sum(pair[i].billed.read for pair in trial) for trial in trials)) for i in (0, 1))
        priced = all(verdict.input_cost is not None for pair in trials[0] for verdict in pair)
        costs = [(_cost(trial, 0), _cost(trial, 1)) for trial in trials] if priced else []
        return Tally(self.plan.sides[side], (before, after), costs)


def _cost(pairs: list[tuple[Verdict, Verdict]], side: int) -> Decimal:
    return sum((pair[side].input_cost or Decimal(0) for pair in pairs), Decimal(0))
