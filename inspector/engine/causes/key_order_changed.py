from inspector.engine.examples import Example, call, tool
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Wording
from inspector.engine.misses.content import ContentCause


class KeyOrderChanged(ContentCause):
    name = "key_order_changed"
    label = "key order"
    wording = Wording(
        "Equal data came with its keys in another order.",
        advice.ORDER_OF_KEYS,
    )
    for_example = "A schema lists `code, town` in one call and `town, code` in the next."

    def example(self) -> Example:
        return [call(3), call(4, tools=[tool("track", ("town", "code")), tool("weigh")])]
