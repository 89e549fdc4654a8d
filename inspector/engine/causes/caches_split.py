from collections.abc import Iterator

from inspector.engine.cache.lookup import same_size
from inspector.engine.calls.events import Event
from inspector.engine.causes.unexplained import Unexplained
from inspector.engine.examples import Example, call, written
from inspector.engine.misses.cause import Cause, Order, Wording, check
from inspector.engine.misses.evidence import Evidence, Judged, Miss
from inspector.engine.verdict import Revision, Verdict

# The most caches that can be recognised taking turns.
MOST_CACHES = 16


class CachesSplit(Cause):
    """One turn misses an entry for no reason, and a later turn reads that very entry and misses a newer one."""

    name = "caches_split"
    wording = Wording(
        "Several caches take turns serving one conversation.",
        "Each account, workspace, region and provider has its own cache. Have the gateway or key pool choose one when "
        "a conversation begins, and send all its calls there.",
    )
    for_example = "A gateway sends odd turns to one account and even turns to another."
    why_no_fix = "The requests are right. What has to change is where they are sent."

    @check(Order.INFERRED - 10)
    def reads_what_another_turn_missed(self, evidence: Evidence) -> Miss | None:
        miss, earlier, prompts = evidence.lost_to(None), evidence.earlier, evidence.prompts
        if evidence.lookup and evidence.lookup.held_back:
            return miss
        if not (miss and earlier and prompts and prompts.follows):
            return None
        read = evidence.usage.read
        # Then a gateway that alters each call's last message would give the same counts.
        if earlier.billed.read and any(same_size(read, entry.tokens) for entry in earlier.entries):
            return miss if earlier.has_split_caches else None
        was_missed = any(same_size(read, tokens) for tokens, _ in earlier.unexplained)
        in_history = prompts.lookup.read_to >= prompts.later.messages_start
        return miss if earlier.has_split_caches or (was_missed and in_history) else None

    @check(Order.INFERRED - 5)
    def moved_to_another_provider(self, evidence: Evidence) -> Miss | None:
        return evidence.shortfall if evidence.usage_only and Event.PROVIDER_CHANGE in evidence.call.events else None

    def revise(self, judged: Judged) -> Iterator[Revision]:
        """The first call to reach each cache could not be explained at the time."""
        verdict, earlier = judged.verdict, judged.turn_before
        if earlier is None:
            return
        verdict.has_split_caches, verdict.unexplained = earlier.has_split_caches, earlier.unexplained
        if verdict.cause == self.name:
            verdict.has_split_caches, verdict.unexplained = True, ()
            yield from (miss for _, miss in earlier.unexplained)
        elif verdict.cause == Unexplained.name:
            miss = Revision(verdict.call, verdict.avoidable, verdict.paid_again, verdict.place)
            verdict.unexplained = (*earlier.unexplained, (verdict.billed.read + miss.tokens, miss))[-MOST_CACHES:]

    def detail(self, verdict: Verdict) -> str:
        if Event.PROVIDER_CHANGE in verdict.events:
            return (
                f"Another provider served this call than the one that had cached {verdict.paid_again:,} of its tokens."
            )
        read, held = verdict.billed.read, verdict.billed.read + verdict.paid_again
        return (
            f"{read:,} tokens were read, though an earlier turn had cached {held:,}. "
            "Turns of this conversation read old entries that the turns between them had missed."
        )

    def example(self) -> Example:
        third = written(2000) | {"cache_read_input_tokens": 8000}
        return [call(3, usage=written(8000)), call(4, usage=written(9000)), call(5, usage=third)]
