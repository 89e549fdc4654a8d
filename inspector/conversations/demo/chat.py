"""Write a conversation as a client would send it. Its usage comes from our own cache model, not from the API."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from inspector.conversations.demo import shop
from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Call
from inspector.engine.calls.request import Request
from inspector.engine.jsondata import Json, dumps
from inspector.formats import native

_MODEL = "claude-opus-5-5"
_MARK = {"cache_control": {"type": "ephemeral"}}


class Chat:
    """A well-built client. A scenario changes its attributes to go wrong."""

    def __init__(self, order: str, now: datetime) -> None:
        self.order, self.now = order, now
        self.prompt, self.status = shop.POLICY, shop.STATUSES[0]
        self.tools = list(shop.TOOLS)
        self.shows_the_time = False
        self.has_breakpoints = True
        self.labels: dict[str, str] = {}
        self.caller = ""
        self.headers = {"anthropic-version": "2026-10-21"}
        self.calls: list[Call] = []
        self._history: list[Json] = []

    def ask(self, question: str, *system_messages: Json) -> "Chat":
        self.now += timedelta(seconds=19 + len(question) % 23)
        self._history += [{"role": "user", "content": [text_block(question)]}, *system_messages]
        return self

    def use(self, tool: str, result: str, **arguments: str) -> "Chat":
        use = {"type": "tool_use", "id": f"toolu_demo_{self.order}_{len(self.calls)}", "name": tool, "input": arguments}
        self._call([use], "tool_use")
        self._history.append(
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": use["id"], "content": result}]}
        )
        return self

    def look_up(self) -> "Chat":
        return self.use("lookup_order", shop.order_record(self.order), order_id=self.order)

    def track(self) -> "Chat":
        return self.use("track_parcel", shop.parcel_scans(self.order), order_id=self.order)

    def answer(self, text: str) -> None:
        self._call([text_block(text)], "end_turn")

    def _call(self, reply: list[Json], stop_reason: str) -> None:
        clock = f" as of {self.now:%H:%M:%S}" if self.shows_the_time else ""
        mark = _MARK if self.has_breakpoints else {}
        # The breakpoint goes on the newest message that can carry one.
        last = max(index for index, message in enumerate(self._history) if message["content"])
        messages = list(self._history)
        *blocks, final = messages[last]["content"]
        messages[last] = messages[last] | {"content": [*blocks, final | mark]}
        offered = [tool for tool in self.tools if not tool.get("defer_loading")]
        body = {
            "model": _MODEL,
            "max_tokens": 1024,
            **({"tools": [tool | mark if tool is offered[-1] else tool for tool in self.tools]} if offered else {}),
            "system": [text_block(self.prompt), text_block(f"Store status{clock}: {self.status}") | mark],
            "messages": messages,
        }
        response = {"id": f"msg_demo_{self.order}_{len(self.calls)}", "type": "message", "role": "assistant"}
        response_body = response | {"model": _MODEL, "content": reply, "stop_reason": stop_reason}
        call = Call(Request.from_json(body), response_body, 200, self.now, duration_ms=2400, headers=self.headers)
        self.calls.append(replace(call, labels=self.labels, caller=self.caller))
        self._history.append({"role": "assistant", "content": reply})
        self.now += timedelta(seconds=4)


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def as_log(calls: Iterable[Call]) -> bytes:
    return b"".join(map(native.write, _with_usage(Analysis(calls))))


def _with_usage(analysis: Analysis) -> Iterator[Call]:
    for call, verdict in zip(analysis.calls, analysis.verdicts, strict=True):
        usage = {
            "input_tokens": verdict.billed.uncached,
            "cache_read_input_tokens": verdict.billed.read,
            "cache_creation_input_tokens": verdict.billed.written,
            "output_tokens": len(dumps(call.reply["content"])) // 3,
        }
        yield replace(call, response=call.reply | {"usage": usage})
