"""Misses with one cause at one place are one finding."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

from inspector.engine.explanation import Explanation, explain
from inspector.engine.verdict import Cause, How, Verdict

# For these the place is only where an entry happened to end.
_PLACELESS = {
    Cause.NO_BREAKPOINT,
    Cause.BELOW_MINIMUM,
    Cause.LOOKBACK_EXCEEDED,
    Cause.EXPIRED,
    Cause.TTL_DOWNGRADED,
    Cause.TTL_MIXED,
    Cause.CONCURRENT,
    Cause.UNEXPLAINED,
    Cause.TOOLS_REORDERED,
}


def finding_key(verdict: Verdict) -> str:
    """Equal for misses of one finding, such as `system_changed:system[0]`. Empty for a call without a cause."""
    if verdict.cause is None:
        return ""
    if verdict.cause in _PLACELESS or verdict.place is None:
        return verdict.cause.value
    place = "messages" if verdict.place.startswith("messages[") else verdict.place
    return f"{verdict.cause.value}:{place}"


@dataclass
class Finding:
    first: Verdict  # Its first occurrence, which serves as the evidence.
    calls: int = 0
    paid_again: int = 0
    avoidable: Decimal | None = None  # None if no call of it has prices.
    estimated: bool = False  # Some of its calls have no usage.
    within_conversations: bool = False  # Otherwise it strikes only at the start of a conversation.
    flips_back: bool = False
    conversations: set[int] = field(default_factory=set)

    @property
    def key(self) -> str:
        return finding_key(self.first)

    @property
    def explanation(self) -> Explanation:
        return explain(self.first, within_conversations=self.within_conversations, flips_back=self.flips_back)

    def add(self, verdict: Verdict) -> None:
        self.calls += 1
        self.paid_again += verdict.paid_again
        if verdict.avoidable is not None:
            self.avoidable = (self.avoidable or 0) + verdict.avoidable
        self.estimated |= verdict.observed is None
        self.within_conversations |= verdict.follows
        self.flips_back |= bool(verdict.change and verdict.change.how is How.RETURNED)
        self.conversations.add(verdict.conversation)


def findings(verdicts: Iterable[Verdict]) -> list[Finding]:
    """The dearest first."""
    found: dict[str, Finding] = {}
    for verdict in verdicts:
        if key := finding_key(verdict):
            found.setdefault(key, Finding(verdict)).add(verdict)
    return sorted(found.values(), key=lambda finding: (-(finding.avoidable or 0), -finding.paid_again))
