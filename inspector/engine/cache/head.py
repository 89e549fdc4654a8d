"""What precedes a prompt's messages: its tools and system prompt, under its model and settings."""

from inspector.engine.cache.breakpoints import Breakpoint, marked_ttl
from inspector.engine.cache.conditions import conditions
from inspector.engine.cache.context import chained, head_slots
from inspector.engine.cache.history import History
from inspector.engine.calls.call import Call
from inspector.engine.calls.request import Request
from inspector.engine.jsondata import key_of
from inspector.engine.tokens.estimate import overhead, tokens_of_each


class Head:
    """The calls of an application mostly share one, so it is worked out once for all of them."""

    def __init__(self, call: Call, request: Request, history: History) -> None:
        self._settings, self._facts = request.settings, _facts(call, request, history)
        self.model = call.model.id
        tools, system = head_slots(call, request)
        self.slots = tools + system
        self.system_start = len(tools)
        self.blocks = [slot.block for slot in self.slots]
        self.contents = [slot.content_key(history.ordered) for slot in self.slots]
        self.weights = tokens_of_each(self.blocks, call.model)
        self.overhead = overhead(request, call.model, citations=history.has_citations)
        self.conditions = conditions(call, has_images=history.has_images, has_citations=history.has_citations)
        self.breakpoints = [
            Breakpoint(number, ttl)
            for number, slot in enumerate(self.slots)
            if (part := request.section(slot.section)[slot.index]).markers and (ttl := marked_ttl(part, 0))
        ]
        key = key_of([call.compared_within, self.conditions["tools"]])
        self.keys = [key := chained(key, content) for content in self.contents[: len(tools)]]
        key = chained(key, key_of(self.conditions["system"]))
        self.keys += [key := chained(key, content) for content in self.contents[len(tools) :]]
        self.key = chained(key, key_of(self.conditions["messages"]))  # Of all that the messages are read after.

    def serves(self, call: Call, request: Request, history: History) -> bool:
        """Settings are compared by identity, as their key order counts. Readers and the store share equal ones."""
        return self._settings is request.settings and self._facts == _facts(call, request, history)


def _facts(call: Call, request: Request, history: History) -> tuple[object, ...]:
    where = call.model.id, call.platform, call.scope, call.compared_within
    return request.tools, request.system, where, history.ordered, history.has_images, history.has_citations
