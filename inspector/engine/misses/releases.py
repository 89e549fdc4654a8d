"""Tell a release from a prompt that keeps differing between conversations.

Both begin with a new conversation whose prompt was edited. So such a miss is held back, and is blamed only once edits
prove a habit. If a second conversation then begins with the same text, that was a release after all, or another
application.
"""

from msgspec import structs

from inspector.engine.calls.call import Call
from inspector.engine.diff.changes import Reference
from inspector.engine.jsondata import key_of
from inspector.engine.misses.evidence import Miss
from inspector.engine.pricing.costs import charge
from inspector.engine.replay_state import ReplayState
from inspector.engine.verdict import Change, ChangeKind, How, Revision, Verdict

_IN_A_ROW = 6 * 3600  # Seconds. Edits that lie further apart have nothing to do with each other.
# More versions than this are no releases or applications, even if each recurs: they are tenants or users.
_MOST_VERSIONS = 8
_MARKED_BLOCK_LEFT = "breakpoint_on_changing_block"


def weigh_edit(
    verdict: Verdict, call: Call, miss: Miss | None, reference: Reference, state: ReplayState
) -> tuple[Miss | None, list[int]]:
    """For the first call of a conversation. Returns its miss unless that is held back, and the keys that it leaves."""
    change = next(iter(reference.changes), None)
    verdict.revises += _withdrawn(verdict, reference.verdict, change)
    if not (miss and change and miss.place == change.path and miss.cause in (change.cause, _MARKED_BLOCK_LEFT)):
        return miss, []
    key = key_of(["edits", call.compared_within, verdict.application, miss.cause, change.how is How.VOLATILE])
    last = state.seek([key]).get(key)
    if last and (verdict.started or 0) - (last.started or 0) > _IN_A_ROW:
        last = None
    verdict.edits = min(last.edits + 1, _MOST_VERSIONS + 1) if last else 1
    is_unintended, was_settled = _is_unintended(miss, change), _begins_alike(reference.verdict, change)
    # Three edits make a habit. Fewer do if nobody edits so on purpose, or if the old text was itself used only once.
    is_habit = verdict.edits >= 3 - is_unintended - (not was_settled)
    if is_habit and last and last.held_back:
        verdict.revises += (structs.replace(last.held_back, by=verdict.order),)
    if is_habit and (is_unintended or verdict.edits > _MOST_VERSIONS):
        return miss, [key]
    verdict.held_back = _as_revision(verdict, call, miss, reference.verdict)
    if is_habit:
        verdict.revises += (verdict.held_back,)  # As a revision, it can still be withdrawn.
    verdict.may_be_release = not is_unintended
    return None, [key]


def _withdrawn(verdict: Verdict, earlier: Verdict, change: Change | None) -> tuple[Revision, ...]:
    if not (earlier.may_be_release and earlier.held_back) or (change and change.slot <= earlier.changes[0].slot):
        return ()
    return (Revision(earlier.call, cause=earlier.held_back.cause, by=verdict.order, withdraws=True),)


def _is_unintended(miss: Miss, change: Change) -> bool:
    if change.how is How.VOLATILE and change.subject not in ("date", "counter"):
        return True
    return miss.cause in (ChangeKind.TOOLS_REORDERED, ChangeKind.KEY_ORDER_CHANGED, _MARKED_BLOCK_LEFT)


def _begins_alike(earlier: Verdict, change: Change) -> bool:
    """Whether the earlier call shared the text that has now changed with a conversation before its own."""
    return earlier.reference is not None and all(one.slot > change.slot for one in earlier.changes[:1])


def _as_revision(verdict: Verdict, call: Call, miss: Miss, earlier: Verdict) -> Revision:
    charge(blamed := structs.replace(verdict), call, miss, earlier)
    return Revision(verdict.call, blamed.avoidable, miss.tokens, miss.place, cause=miss.cause, by=verdict.order)
