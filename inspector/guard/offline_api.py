"""Answers the SDK's requests within the process, as the Messages API would, and keeps them."""

import threading
import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import httpx2

from inspector.engine.cache.prefix import Prefix
from inspector.engine.calls.call import Call
from inspector.engine.calls.splitter import Splitter
from inspector.engine.calls.usage import Usage
from inspector.engine.jsondata import Json, dumps, loads
from inspector.engine.replay import Replay
from inspector.engine.replay_state import whole_call
from inspector.engine.validation import Problem, validate
from inspector.engine.verdict import Verdict
from inspector.guard.caller import calling_line
from inspector.guard.replies import Replies
from inspector.guard.streaming import event_stream

_MESSAGES, _COUNT = "/v1/messages", "/v1/messages/count_tokens"
_KEPT_HEADERS = ("anthropic-version", "anthropic-beta")


class Sent(NamedTuple):
    call: Call  # Without a start time: a test's pace says nothing about expiry or overlap in real traffic.
    at: float  # By the test's clock, which may be frozen.


class Refusal(NamedTuple):
    caller: str
    problem: Problem


class OfflineApi:
    def __init__(self) -> None:
        self.replies = Replies()
        self.sent: list[Sent] = []
        self.refusals: list[Refusal] = []
        self._verdicts: list[Verdict] = []
        self._replay = Replay(partial(whole_call, self))
        self._splitter = Splitter()
        self._lock = threading.Lock()

    @property
    def received(self) -> int:
        return len(self.sent) + len(self.refusals)

    def call(self, call_id: int) -> Call:
        return self.sent[call_id].call

    def verdict(self, call_id: int) -> Verdict:
        return self._verdicts[call_id]

    def answer(self, request: httpx2.Request) -> httpx2.Response:
        path = request.url.path
        if request.method != "POST" or not path.endswith((_MESSAGES, _COUNT)):
            return _error(404, "not_found_error", f"prompt_cache answers only {_MESSAGES} and {_COUNT}, not {path}.")
        headers = {name: request.headers[name] for name in _KEPT_HEADERS if name in request.headers}
        with self._lock:
            call = Call(self._splitter.parse(request.content), headers=headers, caller=calling_line())
            only_counts = path.endswith(_COUNT)
            problems = [one for one in validate(call) if not (only_counts and one.path == "max_tokens")]
            if errors := [problem for problem in problems if problem.severity == "error"]:
                self.refusals += [Refusal(call.caller, problem) for problem in errors]
                return _error(400, "invalid_request_error", f"{errors[0].path}: {errors[0].message}")
            if only_counts:
                return httpx2.Response(200, json={"input_tokens": Prefix(call).estimate})
            message = self._message(call, loads(request.content))
        if call.settings.get("stream"):
            return httpx2.Response(200, content=event_stream(message), headers={"content-type": "text/event-stream"})
        return httpx2.Response(200, content=dumps(message), headers={"content-type": "application/json"})

    def _message(self, call: Call, body: Json) -> Json:
        number = len(self.sent)
        message = self.replies.next(body, number + 1)
        self.sent.append(Sent(replace(call, response=message), time.time()))
        [step] = self._replay.steps([(number, self.call(number))])
        self._verdicts.append(step.verdict)
        return message | {"usage": _usage(step.verdict.billed, output=len(dumps(message["content"])) // 4)}


def _usage(usage: Usage, output: int) -> Json:
    return {
        "input_tokens": usage.uncached,
        "cache_read_input_tokens": usage.read,
        "cache_creation_input_tokens": usage.written,
        "cache_creation": {
            "ephemeral_5m_input_tokens": usage.written - usage.written_1h,
            "ephemeral_1h_input_tokens": usage.written_1h,
        },
        "output_tokens": output,
    }


def _error(status: int, kind: str, message: str) -> httpx2.Response:
    return httpx2.Response(status, json={"type": "error", "error": {"type": kind, "message": message}})
