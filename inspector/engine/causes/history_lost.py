from inspector.engine.examples import Example, usage_only
from inspector.engine.misses.cause import Cause, Order, Wording, check
from inspector.engine.misses.evidence import Evidence, Miss
from inspector.engine.verdict import Verdict


class HistoryLost(Cause):
    name = "history_lost"
    wording = Wording(
        "The history was lost from the cache.",
        "Look for something that edits earlier messages, the end of the system prompt, or a setting such as thinking.",
    )
    for_example = "In a log without requests, a turn reads 8,000 of its 50,000 cached tokens."
    why_no_fix = "The log does not hold the requests, so there is nothing to rewrite."

    @check(Order.INFERRED + 50)
    def read_an_early_entry(self, evidence: Evidence) -> Miss | None:
        return evidence.shortfall if evidence.usage_only and evidence.usage.read else None

    def detail(self, verdict: Verdict) -> str:
        read = verdict.billed.read
        counts = f"{read:,} tokens were read where {read + verdict.paid_again:,} could have been"
        if read < verdict.shortest_prompt:
            return f"{counts}. That is less than the conversation began with, so probably only tools and system."
        return f"{counts}, so an entry from an earlier turn was read."

    def example(self) -> Example:
        return [usage_only(1, 0, 8000), usage_only(2, 8000, 900), usage_only(3, 6000, 3500)]
