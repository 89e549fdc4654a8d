from inspector.engine.examples import Example, call, written
from inspector.engine.misses.cause import Cause, Order, Wording, check
from inspector.engine.misses.evidence import Evidence, Miss


class Unexplained(Cause):
    name = "unexplained"
    wording = Wording(
        "Less was read than expected, and the log does not say why.",
        "Check that calls reach one workspace and region and that no gateway rewrites them. Turn on cache diagnostics.",
    )
    for_example = "An identical request reads nothing 30 seconds later."
    why_no_fix = "The log does not show a cause, so there is nothing to rewrite."

    @check(Order.LAST)
    def whatever_is_left(self, evidence: Evidence) -> Miss | None:
        return evidence.shortfall

    def example(self) -> Example:
        return [call(3, usage=written(8000)), call(4, usage=written(9000))]
