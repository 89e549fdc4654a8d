"""Labels and a conversation's id for a block of code. They follow it into its asyncio tasks."""

import inspect
from collections.abc import AsyncGenerator, Callable, Generator, Mapping
from contextlib import aclosing, closing
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

from prefix_capture.problems import contained

Function = TypeVar("Function", bound=Callable[..., Any])

_entered: ContextVar[tuple["Block", ...]] = ContextVar("prefix_capture", default=())


def labels(given: Mapping[str, object] | None = None, /, **named: object) -> "Block":
    """Label the calls of a `with` block or a decorated function. The innermost wins, and None removes a label."""
    return Block({**(given or {}), **named}, "")


def conversation(conversation_id: object, /) -> "Block":
    """Say which conversation the calls of a `with` block belong to. Sampling then goes by this id."""
    return Block({}, _text(conversation_id) or "")


def current_labels(defaults: Mapping[str, object]) -> dict[str, str]:
    merged = dict(defaults)
    for block in _entered.get():
        merged |= block.labels
    return {str(name): text for name, value in merged.items() if (text := _text(value)) is not None}


def _text(value: object) -> str | None:
    if value is None:
        return None
    with contained("make text of a label or a conversation's id"):
        return str(value)
    return None


def current_conversation() -> str:
    return next((block.conversation for block in reversed(_entered.get()) if block.conversation), "")


class Block:
    """It keeps no token of its own, so several threads and tasks may be inside it at once."""

    def __init__(self, labels: Mapping[str, object], conversation: str) -> None:
        self.labels, self.conversation = labels, conversation

    def __enter__(self) -> None:
        _entered.set((*_entered.get(), self))

    def __exit__(self, *exception: object) -> None:
        # Generators leave their blocks out of order, and sometimes in another context.
        blocks = _entered.get()
        if self in blocks:
            last = len(blocks) - 1 - blocks[::-1].index(self)
            _entered.set(blocks[:last] + blocks[last + 1 :])

    def __call__(self, function: Function) -> Function:
        """A generator is inside the block while it runs, and its consumer is not."""

        def plain(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            with self:
                return await function(*args, **kwargs)

        def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            with closing(function(*args, **kwargs)) as inner:
                resume, value = inner.send, None
                while True:
                    try:
                        with self:
                            item = resume(value)
                    except StopIteration as end:
                        return end.value
                    try:
                        resume, value = inner.send, (yield item)
                    except BaseException as error:
                        resume, value = inner.throw, error

        async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
            async with aclosing(function(*args, **kwargs)) as inner:
                resume, value = inner.asend, None
                while True:
                    try:
                        with self:
                            item = await resume(value)
                    except StopAsyncIteration:
                        return
                    try:
                        resume, value = inner.asend, (yield item)
                    except BaseException as error:
                        resume, value = inner.athrow, error

        if inspect.isasyncgenfunction(function):
            return cast(Function, wraps(function)(async_generator))
        if inspect.isgeneratorfunction(function):
            return cast(Function, wraps(function)(generator))
        return cast(Function, wraps(function)(coroutine if inspect.iscoroutinefunction(function) else plain))
