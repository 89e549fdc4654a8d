from inspector.engine.cache.lookup import LIFETIME, Obstacle
from inspector.engine.examples import Example, call
from inspector.engine.figures import dollars, duration
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Cause, Order, Pattern, Wording, check
from inspector.engine.misses.evidence import Evidence, Miss
from inspector.engine.verdict import Verdict

_IF_IT_PAYS = "A 1h TTL pays only if gaps like this one are common, since its writes cost more."
_AFTER_A_LONG_BREAK = (
    "No TTL bridges a gap of over an hour. It is cheaper to summarise a long history while its cache is warm, "
    "or to start a new conversation after the break."
)


class Expired(Cause):
    name = "expired"
    wording = Wording("The cache entry had expired.", f"{_IF_IT_PAYS} {advice.HOUR_THROUGHOUT}")
    for_example = "A customer answers after ten minutes, but the entry lasted five."
    about_timing = True

    @check(Order.ENTRY + 10)
    def too_late(self, evidence: Evidence) -> Miss | None:
        return evidence.shortfall if evidence.usage_only and evidence.too_late else evidence.lost_to(Obstacle.EXPIRED)

    def word(self, verdict: Verdict, pattern: Pattern) -> Wording:
        if (verdict.idle or 0) > LIFETIME["1h"]:
            return self.wording._replace(advice=_AFTER_A_LONG_BREAK)
        if verdict.predicted and not verdict.follows:
            return self.wording._replace(advice=f"{_IF_IT_PAYS} {advice.HOUR_ON_SHARED}")
        return self.wording

    def detail(self, verdict: Verdict) -> str:
        if verdict.idle is None or not verdict.cold_cost:
            return ""
        return (
            f"The call began {duration(verdict.idle)} after the entry was last used. The cold restart cost "
            f"{'' if verdict.observed else 'about '}{dollars(verdict.cold_cost)} more than a warm cache would have."
        )

    def example(self) -> Example:
        return [call(3, at=0), call(4, at=600)]
