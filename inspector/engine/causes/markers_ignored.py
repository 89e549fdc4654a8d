from inspector.engine.examples import Example, call
from inspector.engine.misses.cause import Cause, Order, Wording, check
from inspector.engine.misses.evidence import Evidence, Miss
from inspector.engine.verdict import Verdict


class MarkersIgnored(Cause):
    name = "markers_ignored"
    wording = Wording(
        "The breakpoints are valid, yet nothing was read or written.",
        "Something after this log drops `cache_control`, or hides the cache counts. Send one such request straight "
        "to the API: if `cache_creation_input_tokens` is above 0 there, mend or bypass the gateway or adapter.",
    )
    for_example = "A gateway strips `cache_control` from every request."
    why_no_fix = "The request is right. What has to change is whatever drops its markers on the way to the API."

    @check(Order.BREAKPOINTS - 10)  # No breakpoint would have worked, wherever it stood.
    def nothing_cached(self, evidence: Evidence) -> Miss | None:
        """Also on the first call that gets through, which finds nothing of what the call before it had marked."""
        earlier, prompts = evidence.earlier, evidence.prompts
        # An entry from before the trouble began may match too, but it holds less and may have expired.
        if (
            earlier
            and earlier.markers_ignored
            and prompts
            and (prefix := prompts.never_cached)
            and not prefix.too_short
        ):
            return evidence.miss(prefix.tokens, prefix.place)
        return evidence.shortfall if evidence.lookup and evidence.lookup.markers_ignored else None

    def detail(self, verdict: Verdict) -> str:
        if not verdict.markers_ignored:
            return (
                f"The call before this one marked {verdict.paid_again:,} of its tokens, and none of them were cached."
            )
        return (
            f"All {verdict.billed.prompt:,} tokens were billed as plain input, where {verdict.paid_again:,} could have "
            f"been read, through `{verdict.place}`."
        )

    def example(self) -> Example:
        return [call(turn, usage={"input_tokens": tokens}) for turn, tokens in ((3, 8000), (4, 9000))]
