from inspector.engine.examples import Example, call, tool
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Wording
from inspector.engine.misses.content import ContentCause


class ToolsReordered(ContentCause):
    name = "tools_reordered"
    wording = Wording("The same tools came in another order.", advice.ORDER_OF_TOOLS)
    for_example = "The tools come from a `set`, so each process orders them differently."
    split_by_place = False

    def example(self) -> Example:
        return [call(3), call(4, tools=[tool("weigh"), tool("track")])]
