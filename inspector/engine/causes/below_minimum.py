from inspector.engine.catalog import catalog
from inspector.engine.examples import LONG, MARKER, Example, call, message, text
from inspector.engine.misses.cause import Cause, Order, Wording, check
from inspector.engine.misses.evidence import Evidence, Miss
from inspector.engine.misses.prompts import WORTH_MARKING
from inspector.engine.verdict import Verdict


class BelowMinimum(Cause):
    name = "below_minimum"
    label = "too short"
    wording = Wording(
        "The marked prefix is too short to cache.",
        "Move the breakpoint later once the prompt is long enough, or accept it: short prompts cost little.",
    )
    for_example = "You mark a 200-token prompt, far below the model's minimum."
    why_no_fix = "The API caches nothing this short, wherever the breakpoint is."
    is_fault = False

    @check(Order.ENTRY)
    def left_no_entry(self, evidence: Evidence) -> Miss | None:
        prompts = evidence.prompts
        if evidence.shortfall or not (prompts and (prefix := prompts.never_cached) and prefix.too_short):
            return None
        grows = prompts.follows and len(prompts.later.slots) > len(prompts.earlier.slots)
        return Miss(prefix.tokens, prefix.place) if grows or prefix.tokens >= WORTH_MARKING else None

    def detail(self, verdict: Verdict) -> str:
        if minimum := catalog().find(verdict.model).min_cacheable_tokens:
            return f"It holds about {verdict.paid_again:,} tokens, and this model caches from {minimum:,}."
        return ""

    def example(self) -> Example:
        short = [text(LONG[:1000]) | MARKER]
        return [call(turn, tools=[], system=short, messages=[message("user", "Hi")]) for turn in (1, 2)]
