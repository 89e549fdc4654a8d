"""What the causes share that blame a difference between two requests."""

from inspector.engine.misses.cause import Cause, Order, Pattern, check
from inspector.engine.misses.evidence import Evidence, Miss
from inspector.engine.misses.quoting import with_article
from inspector.engine.verdict import Change, Verdict

_VARYING = {"call": "changes from call to call", "conversation": "differs between conversations"}


class ContentCause(Cause):
    """It answers for the `ChangeKind` of its own name."""

    split_by_place = True
    in_diagnostics = False  # The API's cache diagnostics use the same name.

    @check(Order.CONTENT)
    def edited(self, evidence: Evidence) -> Miss | None:
        edit = evidence.prompts.edit if evidence.prompts else None
        return evidence.miss(edit.reusable, edit.change.path) if edit and edit.change.cause == self.name else None

    @check(Order.REPORTED)
    def diagnosed(self, evidence: Evidence) -> Miss | None:
        named = self.in_diagnostics and evidence.usage_only and evidence.call.diagnosis == self.name
        return evidence.shortfall if named else None


def volatile_summary(change: Change, where: str, verdict: Verdict, pattern: Pattern) -> str:
    """Such as "A time in the system prompt changes from call to call."."""
    varies_by = pattern.varies_by or (None if verdict.follows else "conversation")
    return f"{with_article(change.subject)} in {where} {_VARYING[varies_by] if varies_by else 'changed'}."
