from inspector.engine.cache.lookup import Obstacle
from inspector.engine.calls.call import Loss
from inspector.engine.examples import Example, call
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Cause, Order, Wording, check
from inspector.engine.misses.evidence import Evidence, Miss


class LookbackExceeded(Cause):
    name = "lookback_exceeded"
    label = "out of reach"
    wording = Wording(
        "The entry lay more than 20 blocks before the next breakpoint.",
        advice.MARK_PREVIOUS_END,
    )
    for_example = "One turn appends 30 blocks, and only the last is marked."

    @check(Order.ENTRY)
    def out_of_reach(self, evidence: Evidence) -> Miss | None:
        return None if Loss.MARKERS in evidence.call.lost else evidence.lost_to(Obstacle.OUT_OF_REACH)

    def example(self) -> Example:
        return [call(3), call(13, at=120)]
