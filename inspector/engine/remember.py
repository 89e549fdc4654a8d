"""Work out a fact about a shared part or block once, however many calls resend it."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

Shared = TypeVar("Shared")
Fact = TypeVar("Fact")


def remembered(work_out: Callable[[Shared], Fact]) -> Callable[[Shared], Fact]:
    """Keep each answer for as long as its argument lives. An answer must not hold its argument, or neither is freed."""
    answers: WeakKeyDictionary[Shared, Fact] = WeakKeyDictionary()

    @wraps(work_out)
    def recall(shared: Shared) -> Fact:
        try:
            return answers[shared]
        except KeyError:
            answer = answers[shared] = work_out(shared)
            return answer

    return recall
