from inspector.engine.cache.lookup import SETTLING_SECONDS, Obstacle
from inspector.engine.examples import Example, call
from inspector.engine.misses.cause import Cause, Order, Wording, check
from inspector.engine.misses.evidence import Evidence, Miss


class Concurrent(Cause):
    name = "concurrent"
    wording = Wording(
        "The call began before the call that wrote its prefix had answered.",
        "Send one call, wait for its first token, and then fan out.",
    )
    for_example = "Ten calls with the same prompt start at once, and all ten write it."
    why_no_fix = "The requests are right. What has to change is when they are sent."
    about_timing = True

    @check(Order.ENTRY)
    def too_early(self, evidence: Evidence) -> Miss | None:
        unread = evidence.unread
        just_written = unread and 0 < unread.entry.used <= unread.entry.readable and unread.idle < SETTLING_SECONDS
        return evidence.lost_to(Obstacle.PENDING) or (evidence.lost_to(None) if just_written else None)

    def example(self) -> Example:
        return [call(3, at=0) | {"duration_ms": 9000}, call(4, at=1)]
