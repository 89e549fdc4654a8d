"""What a test holds as `prompt_cache`."""

import os
import warnings
from collections.abc import Collection
from functools import cached_property
from typing import Any, TypeVar
from unittest.mock import patch

import anthropic
import httpx2
import pytest

from inspector.engine.jsondata import Json
from inspector.engine.misses.cause import all_causes
from inspector.guard.judging import judge
from inspector.guard.offline_api import OfflineApi

_Client = TypeVar("_Client", anthropic.Anthropic, anthropic.AsyncAnthropic)


class PromptCacheWarning(UserWarning):
    """Something that may cost money, and does not fail the test."""


class PromptCacheFailure(pytest.fail.Exception, AssertionError):  # type: ignore[misc,name-defined]
    """An assertion that pytest shows without a traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.pytrace = False


class _StaysOpen(httpx2.Client):
    """An application may close its client after each request, and gets the same one for the next."""

    def close(self) -> None:
        pass


class _AsyncStaysOpen(httpx2.AsyncClient):
    async def aclose(self) -> None:
        pass


class PromptCache:
    def __init__(self) -> None:
        self._api = OfflineApi()
        self._checked = 0

    @cached_property
    def client(self) -> anthropic.Anthropic:
        return _offline(anthropic.Anthropic, _StaysOpen(transport=self._transport(), trust_env=False))

    @cached_property
    def async_client(self) -> anthropic.AsyncAnthropic:
        return _offline(anthropic.AsyncAnthropic, _AsyncStaysOpen(transport=self._transport(), trust_env=False))

    def reply(self, *blocks: str | Json, stop_reason: str | None = None) -> None:
        """Queue one reply. A string is a text block. Calls past the last queued reply get a default."""
        if not all(isinstance(block, str) or (isinstance(block, dict) and "type" in block) for block in blocks):
            raise TypeError("A reply is made of strings, tool_use(...), thinking(...) or content blocks as dicts.")
        self._api.replies.queue(blocks, stop_reason)

    @staticmethod
    def tool_use(name: str, input: Json | None = None) -> Json:
        return {"type": "tool_use", "name": name, "input": input or {}}

    @staticmethod
    def thinking(text: str) -> Json:
        return {"type": "thinking", "thinking": text}

    def check(self, *, allow: str | Collection[str] = ()) -> None:
        """Fail if the calls so far break the cache, or could not show it. `allow` names causes that are meant."""
        __tracebackhide__ = True
        allowed = {allow} if isinstance(allow, str) else set(allow)
        if unknown := sorted(allowed - all_causes().keys()):
            raise ValueError(f"{unknown[0]!r} is not a cause. Choose from: {', '.join(sorted(all_causes()))}.")
        self._checked = self._api.received
        judgement = judge(list(self._api.sent), list(self._api.refusals), allowed)
        if judgement.failure:
            raise PromptCacheFailure("\n\n".join([judgement.failure, *judgement.warnings]))
        for warning in judgement.warnings:
            warnings.warn(warning, PromptCacheWarning, stacklevel=2)

    @property
    def has_unchecked_calls(self) -> bool:
        return self._api.received > self._checked

    def _transport(self) -> httpx2.MockTransport:
        return httpx2.MockTransport(self._api.answer)


def _offline(kind: type[_Client], http_client: Any) -> _Client:
    """Even with a key given, the SDK would take headers and a webhook key from the environment."""
    with patch.dict(os.environ, {name: "" for name in os.environ if name.startswith("ANTHROPIC_")}):
        return kind(
            api_key="offline",
            base_url="https://prompt-cache.invalid",
            http_client=http_client,
            max_retries=0,
            open_telemetry=False,
        )
