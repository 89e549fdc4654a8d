"""What to know before logged calls are sent again, by a live run or by a snippet."""

from collections.abc import Iterator

from inspector.engine.calls.call import LOSSES, Call, Loss
from inspector.engine.calls.platforms import CLAUDE_API
from inspector.engine.edits import sendable
from inspector.engine.edits.server_work import server_work
from inspector.engine.jsondata import printable
from inspector.experiments.plan import PLATFORMS

_LOST_DETAIL = (Loss.MARKERS, Loss.SETTINGS, Loss.KEY_ORDER)


def resend_warnings(calls: list[Call]) -> Iterator[str]:
    """What may surprise."""
    if tools := sorted({name for call in calls for name in server_work(call)}):
        yield f"The API may run these on its side: {', '.join(tools)}. They act for real, and add to the bill."
    if lost := [LOSSES[loss] for loss in _LOST_DETAIL if any(loss in call.lost for call in calls)]:
        yield f"This is not exactly what the application sent, since the log does not keep: {', '.join(lost)}."
    if any(call.betas is None for call in calls):
        yield "The log does not show which betas were on, so none is sent beyond those that the edits need."


def resend_notes(calls: list[Call], to: str = CLAUDE_API) -> Iterator[str]:
    """What we change on the way."""
    if fields := sorted({field for call in calls for field in sendable.fields_left_out(call)}):
        named = ", ".join(f"`{field}`" for field in fields)
        yield f"Left out, so that no customer is billed and nothing of the logged session is touched: {named}."
    if any(Loss.THINKING in call.lost and sendable.has_bound_thinking(call) for call in calls):
        yield "The log does not keep the thinking text, so the thinking blocks are left out."
    moved = [call for call in calls if call.platform != to]
    for platform, model in sorted({(sendable.other_platform(call), call.model.id) for call in moved}):
        logged, name = platform or PLATFORMS[CLAUDE_API], f" as {model}" if to == CLAUDE_API else ""
        yield printable(f"Logged on {logged}, and sent to {PLATFORMS[to]}{name}. Their caches are separate.")
