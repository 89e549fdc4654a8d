from inspector.engine.cache.lookup import Obstacle
from inspector.engine.examples import HOUR, LONG, Example, call, history, text
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Cause, Order, Wording, check
from inspector.engine.misses.evidence import Evidence, Miss


class TtlMixed(Cause):
    name = "ttl_mixed"
    label = "TTLs mixed"
    wording = Wording(
        "A 5m entry was passed over because a later 1h breakpoint missed.",
        f"Use one TTL for the same content. {advice.HOUR_THROUGHOUT}",
    )
    for_example = "A conversation starts with five-minute breakpoints and switches to an hour."

    @check(Order.ENTRY)
    def passed_over(self, evidence: Evidence) -> Miss | None:
        return evidence.lost_to(Obstacle.OUTRANKED)

    def example(self) -> Example:
        return [call(3), call(4, system=[text(LONG) | HOUR], messages=history(4, HOUR))]
