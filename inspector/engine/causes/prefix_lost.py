from inspector.engine.examples import Example, usage_only
from inspector.engine.misses.cause import Cause, Order, Wording, check
from inspector.engine.misses.evidence import Evidence, Miss
from inspector.engine.verdict import Verdict


class PrefixLost(Cause):
    name = "prefix_lost"
    wording = Wording(
        "The whole prompt was lost from the cache.",
        "Look for changing tools, a time or an id in the system prompt, or a gateway that switches accounts.",
    )
    for_example = "In a log without requests, a turn reads nothing a minute after the last."
    why_no_fix = "The log does not hold the requests, so there is nothing to rewrite."

    @check(Order.INFERRED + 50)
    def read_nothing(self, evidence: Evidence) -> Miss | None:
        return evidence.shortfall if evidence.usage_only and not evidence.usage.read else None

    def detail(self, verdict: Verdict) -> str:
        if not verdict.follows:
            return (
                "Call after call wrote a prompt of like or growing size, and none read. This one wrote "
                f"{verdict.billed.written:,} tokens, of which {verdict.paid_again:,} were probably cached already."
            )
        return f"Not even tools and system were read, though an entry of {verdict.paid_again:,} tokens was alive."

    def example(self) -> Example:
        return [usage_only(1, 0, 8000), usage_only(2, 8000, 900), usage_only(3, 0, 9500)]
