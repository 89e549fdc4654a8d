from inspector.engine.cache.lookup import LIFETIME, Obstacle
from inspector.engine.examples import HOUR, LONG, Example, call, history, text, written
from inspector.engine.misses.cause import Cause, Order, Wording, check
from inspector.engine.misses.evidence import Evidence, Miss


class TtlDowngraded(Cause):
    name = "ttl_downgraded"
    label = "TTL downgraded"
    wording = Wording(
        "An hour was asked for, five minutes were billed, and the entry expired.",
        "Something between you and the API drops `ttl`. Check what leaves your gateway.",
    )
    for_example = "You ask for an hour, but usage shows only `ephemeral_5m_input_tokens`."
    why_no_fix = "The request already asks for an hour. Something on the way to the API drops it."
    about_timing = True

    @check(Order.ENTRY)
    def expired_within_the_hour(self, evidence: Evidence) -> Miss | None:
        unread = evidence.unread
        if unread and unread.entry.downgraded and unread.idle <= LIFETIME["1h"]:
            return evidence.lost_to(Obstacle.EXPIRED)
        return None

    def example(self) -> Example:
        return [
            call(turn, at=at, usage=written(tokens), system=[text(LONG) | HOUR], messages=history(turn, HOUR))
            for turn, at, tokens in ((3, 0, 8000), (4, 600, 9000))
        ]
