from inspector.engine.examples import MARKER, Example, call, message
from inspector.engine.jsondata import Json
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Pattern, Wording
from inspector.engine.misses.content import ContentCause
from inspector.engine.verdict import Verdict

_RESULTS = Wording(
    "Parallel tool results came back in another order.",
    advice.ORDER_OF_RESULTS,
)


class MessagesReordered(ContentCause):
    name = "messages_reordered"
    label = "history reordered"
    wording = Wording(
        "Blocks of the history came back in another order.", "Store what was sent, and send it again in that order."
    )
    for_example = "Parallel tool results are reloaded from a database in another order."
    split_by_place = False

    def word(self, verdict: Verdict, pattern: Pattern) -> Wording:
        return _RESULTS if (change := verdict.blamed_change) and change.subject == "tool_result" else self.wording

    def example(self) -> Example:
        uses: list[Json] = [{"type": "tool_use", "id": it, "name": it, "input": {}} for it in ("track", "weigh")]
        track, weigh = ({"type": "tool_result", "tool_use_id": use["id"], "content": "Done. " * 200} for use in uses)
        asked = [message("user", "Where is it, and how heavy?"), message("assistant", *uses)]
        later = [message("assistant", "In Leeds."), message("user", {"type": "text", "text": "Thanks."} | MARKER)]
        return [
            call(1, messages=[*asked, message("user", weigh, track | MARKER)]),
            call(2, messages=[*asked, message("user", track, weigh), *later]),
        ]
