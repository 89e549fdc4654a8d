"""What validation reports."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from inspector.engine.calls.call import Call
from inspector.engine.calls.hashed import without_hashed
from inspector.engine.jsondata import printable

_LONGEST_QUOTE = 80
# What the log or the model facts leave open. The API's acceptance settles them.
_OPEN_QUESTIONS = frozenset({"beta_unconfirmed", "support_unconfirmed"})


class Problem(Struct, frozen=True):
    severity: Literal["error", "warning"]  # An error means that the API would refuse the call.
    code: str
    path: str  # Empty for the request as a whole.
    message: str

    def under(self, path: str) -> "Problem":
        """Place a problem whose path starts from a part or a block."""
        return replace(self, path=path + self.path)


def error(code: str, path: str, message: str, *, sure: bool = True) -> Problem:
    """A refusal. One that rests on a doubtful fact is only a warning."""
    if not sure:
        return warning(code, path, f"{message} This is not confirmed for this model and platform.")
    return Problem("error", code, _shown(path), _shown(message))


def warning(code: str, path: str, message: str) -> Problem:
    return Problem("warning", code, _shown(path), _shown(message))


def _shown(text: str) -> str:
    return printable(without_hashed(text))


def quoted(value: Any) -> str:
    """A value from the request, short enough for a sentence."""
    text = "{…}" if isinstance(value, dict) else "[…]" if isinstance(value, list) else without_hashed(str(value))
    return f"`{text[:_LONGEST_QUOTE]}{'…' * (len(text) > _LONGEST_QUOTE)}`"


def in_hindsight(problems: list[Problem], call: Call) -> list[Problem]:
    """What the API did outranks what its rules say."""
    if not problems or call.usage is None:
        return problems
    accepted = "The API accepted this call all the same, so the rule has changed or the log is not what was sent."
    return [
        warning(problem.code, problem.path, f"{problem.message} {accepted}") if problem.severity == "error" else problem
        for problem in problems
        if problem.code not in _OPEN_QUESTIONS
    ]
