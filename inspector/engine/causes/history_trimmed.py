from inspector.engine.examples import Example, call, history
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Wording
from inspector.engine.misses.content import ContentCause


class HistoryTrimmed(ContentCause):
    name = "history_trimmed"
    wording = Wording(
        "The oldest turns were dropped, which shifts all the rest.",
        advice.TRIM_IN_STEPS,
    )
    for_example = "You send `history[-20:]`, so every call starts with another message."

    def example(self) -> Example:
        return [call(3), call(4, messages=history(4)[2:])]
