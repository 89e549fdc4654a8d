"""A verdict without anything that it quotes from a call."""

from msgspec import structs

from inspector.engine.validation import Problem
from inspector.engine.verdict import Verdict

# A list of what stays, so that a field that is added later goes.
_KEPT = (
    *("call", "conversation", "turn", "started", "model", "failed", "error", "reference", "follows", "notes", "ttl"),
    *("observed", "predicted", "billed", "read_through", "cause", "paid_again", "idle"),
    *("cost", "input_cost", "predicted_input_cost", "avoidable", "hour_offset"),
)


def figures_only(verdict: Verdict) -> Verdict:
    """Enough to draw its row of the prefix map, and to add it up."""
    return Verdict(
        **{name: getattr(verdict, name) for name in _KEPT},
        positions=structs.replace(verdict.positions, events=()),
        problems=tuple(map(without_quotes, verdict.problems)),
    )


def without_quotes(problem: Problem) -> Problem:
    return Problem(problem.severity, problem.code, problem.path.partition(".input")[0], f"`{problem.code}`")
