from collections.abc import Iterator

from inspector.engine.cache.lookup import LIFETIME
from inspector.engine.calls.call import Loss
from inspector.engine.diff.shared_text import text_of
from inspector.engine.examples import LONG, Example, call, history
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Cause, Order, Pattern, Wording, check
from inspector.engine.misses.evidence import Evidence, Judged, Miss
from inspector.engine.misses.marking import how_to_mark
from inspector.engine.misses.prompts import LONG_BLOCK, WORTH_MARKING, Prompts
from inspector.engine.misses.shared_start import is_after_long_start, shared_start
from inspector.engine.verdict import ChangeKind, How, Revision, Verdict


class NoBreakpoint(Cause):
    name = "no_breakpoint"
    wording = Wording(
        "Repeated content has no breakpoint after it.",
        advice.MARK_WHAT_LASTS,
    )
    for_example = "Only `system` is marked, so the growing history is never cached."

    @check(Order.BREAKPOINTS + 10)
    def repeats_past_the_last_breakpoint(self, evidence: Evidence) -> Miss | None:
        prompts = evidence.prompts
        if not prompts or not prompts.markers_known or prompts.unrelated:
            return None
        change, later = prompts.change, prompts.later
        # A one-off under another model or prompt, such as a title call, is best left unmarked.
        if change and (change.cause is ChangeKind.MODEL_CHANGED or change.how is How.FORKED):
            return None
        marked_to = later.breakpoints[-1].slot if later.breakpoints else -1
        repeated, last = prompts.equal_tokens, max(0, prompts.equal_slots - 1)
        if marked_to < prompts.equal_slots and (inside := _shared_inside(prompts, evidence.earlier)):
            repeated, last = repeated + inside, prompts.equal_slots
        elif marked_to < 0 and change and (prompts.follows or prompts.is_accidental(change)):
            repeated = prompts.comparison.returning_tokens(prompts.sizes, prompts.earlier.lasting - 1)
        elif marked_to >= prompts.equal_slots - 1:
            return None
        unmarked = repeated - max(prompts.sizes.through(marked_to), evidence.usage.read)
        if unmarked < WORTH_MARKING or repeated < prompts.lookup.minimum:
            return None
        place = later.slots[last].path
        return Miss(unmarked if prompts.lookup.breakpoints else repeated, place, evidence.idle, evidence.too_late)

    @check(Order.BREAKPOINTS + 10)
    def grows_uncached(self, evidence: Evidence) -> Miss | None:
        """Without bodies: a growing prompt of cacheable length, with nothing read and nothing written."""
        earlier, usage, model = evidence.earlier, evidence.usage, evidence.call.model
        if not (evidence.usage_only and earlier) or usage.cached or earlier.billed.cached or model.id != earlier.model:
            return None
        if Loss.WRITES in evidence.call.lost:
            return None
        repeated, minimum = earlier.billed.prompt, model.min_cacheable_tokens
        return evidence.miss(repeated) if minimum and minimum <= repeated < usage.prompt else None

    def revise(self, judged: Judged) -> Iterator[Revision]:
        """The third call that begins with a text shows that the second could have read it too."""
        verdict, second = judged.verdict, judged.reference and judged.reference.verdict
        if verdict.cause != self.name or not second or second.cause or second.held_back:
            return
        change, before = shared_start(verdict), shared_start(second)
        if not (change and before and change.path == before.path == verdict.place):
            return
        alike = second.billed.read == verdict.billed.read and (before.character or 0) >= 0.9 * (change.character or 0)
        if alike and second.cost and (second.idle or 0) <= LIFETIME[second.ttl]:
            yield Revision(second.call, verdict.avoidable, min(verdict.paid_again, second.billed.uncached), change.path)

    def word(self, verdict: Verdict, pattern: Pattern) -> Wording:
        return self.wording._replace(advice=how_to_mark(verdict, self.wording.advice))

    def detail(self, verdict: Verdict) -> str:
        if not (change := shared_start(verdict)):
            return ""
        if change.hashed:
            return f"`{change.path}` is the same in other calls as far as {change.position} (text not kept)."
        return f"The first {change.character:,} characters of `{change.path}` are the same in other calls."

    def example(self) -> Example:
        return [call(turn, system=LONG, messages=history(turn, marker={})) for turn in (3, 4)]


def _shared_inside(prompts: Prompts, earlier: Verdict | None) -> int:
    """Tokens at the start of the first message block that differs. It takes three calls: two are a corrected draft."""
    change, before = prompts.change, shared_start(earlier) if earlier else None
    if prompts.follows or not (change and before and is_after_long_start(change) and change.path == before.path):
        return 0
    if change.cause is not ChangeKind.MESSAGES_CHANGED or not (text := text_of(prompts.later.slots[change.slot])):
        return 0
    tokens = round(prompts.lookup.sizes.of(change.slot) * (change.character or 0) / len(text))
    return tokens if tokens >= LONG_BLOCK else 0
