from inspector.engine.examples import LONG, MARKER, Example, call, message, text
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Cause, Order, Pattern, Wording, check
from inspector.engine.misses.evidence import Evidence, Miss
from inspector.engine.misses.marking import how_to_mark
from inspector.engine.misses.prompts import LONG_BLOCK, NOISE, WORTH_MARKING, Prompts
from inspector.engine.misses.quoting import describe
from inspector.engine.verdict import Change, Verdict


class BreakpointOnChangingBlock(Cause):
    name = "breakpoint_on_changing_block"
    label = "marked block left"
    wording = Wording(
        "The breakpoint sat on content that did not come back.",
        f"Put what changes last, in a block of its own without `cache_control`. {advice.MARK_WHAT_LASTS}",
    )
    for_example = "The only `cache_control` is on retrieved passages, which the next call replaces."
    split_by_place = True

    @check(Order.BREAKPOINTS)
    def no_entry_before_the_change(self, evidence: Evidence) -> Miss | None:
        prompts = evidence.prompts
        if not (prompts and prompts.markers_known and (change := prompts.cached_change)):
            return None
        if not prompts.only_the_end_differs(change):
            return None
        # The passing text may also stand before, or inside, a long block that does return.
        reusable = prompts.comparison.returning_tokens(prompts.sizes, prompts.cached_to)
        if reusable - prompts.equal_tokens < LONG_BLOCK:
            reusable = prompts.equal_tokens if _worth_another_breakpoint(prompts, change) else 0
        return evidence.miss(reusable, change.path) if reusable >= prompts.lookup.minimum else None

    def word(self, verdict: Verdict, pattern: Pattern) -> Wording:
        return self.wording._replace(advice=how_to_mark(verdict, self.wording.advice))

    def detail(self, verdict: Verdict) -> str:
        return f"{describe(verdict.changes[0])} No breakpoint covered the unchanged part before it."

    def example(self) -> Example:
        questions = [message("user", text(f"Where is {it}?") | MARKER) for it in ("it", "mine")]
        return [call(turn, system=LONG, messages=[question]) for turn, question in enumerate(questions, 1)]


def _worth_another_breakpoint(prompts: Prompts, change: Change) -> bool:
    lookup, usage = prompts.lookup, prompts.lookup.usage
    covered = max([lookup.read_to, *lookup.entries])
    lost = prompts.equal_tokens - max(usage.read, lookup.sizes.through(covered))
    if not prompts.follows:
        return lost >= max(WORTH_MARKING, min(LONG_BLOCK, (usage.prompt - usage.read) / 2))
    # One entry on lasting history nearby, in the user turn before, is enough.
    turns = [start for start in prompts.user_turns if start <= change.slot]
    return (len(turns) < 2 or covered < turns[-2]) and lost > 2 * NOISE
