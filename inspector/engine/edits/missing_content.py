"""Where a logged request is not what the application sent, so that it must not be sent again as if it were."""

from collections.abc import Iterator, Sequence

from inspector.engine.calls.block import Block
from inspector.engine.calls.call import LOSSES, Call, Loss
from inspector.engine.calls.hashed import NO_PROMPTS
from inspector.engine.edits.server_work import mcp_servers
from inspector.engine.jsondata import dumps
from inspector.engine.rewrite.blocks import blocks_in

_MASK = b"[masked:"
LOST_CONTENT = frozenset({Loss.TOOLS, Loss.TEXT, Loss.HASHED, Loss.MEDIA})
# Loggers' notes within text. A prompt may also quote one, so each counts only in a call that has its loss.
_NOTES = {Loss.TEXT: (b"litellm_truncated",), Loss.MEDIA: (b"[base64_data truncated", b"@@@langfuseMedia:")}
_MEDIA_IN_SPANS = ("blob", "uri", "file")


def why_unsendable(calls: Sequence[Call]) -> str:
    """Why these calls may never be sent or made into code. Empty if they may."""
    for call in calls:
        if Loss.HASHED in call.lost:
            return NO_PROMPTS
        if call.request is None or call.request.continues:
            return "The log does not hold the whole request."
        for place, block in blocks_in(call.request):
            if what := _replaced(block, call.lost):
                return f"The logger put a placeholder for {what} in `{place.path}`, and a placeholder is never resent."
    return ""


def has_masked_login(call: Call) -> bool:
    """The API would present the mask to another server, as if it were the credential."""
    return _MASK in dumps(mcp_servers(call))


def missing_content(calls: Sequence[Call]) -> Iterator[str]:
    """What the calls lack. They go out only if someone who has read this says so."""
    if any(map(_has_masks, calls)):
        yield "Credentials in these requests were masked, so `[masked:…]` stands in their place."
    losses = LOST_CONTENT.intersection(loss for call in calls for loss in call.lost)
    if lost := [words for loss, words in LOSSES.items() if loss in losses]:
        yield f"These requests are incomplete, since the log does not keep: {', '.join(lost)}."


def _replaced(block: Block, lost: frozenset[Loss]) -> str:
    def has_note(loss: Loss) -> bool:
        return loss in lost and any(note in block.data for note in _NOTES[loss])

    if block.has_placeholder or has_note(Loss.MEDIA) or (Loss.MEDIA in lost and block.type in _MEDIA_IN_SPANS):
        return "an image or a document"
    return "long text" if has_note(Loss.TEXT) else ""


def _has_masks(call: Call) -> bool:
    parts = call.request.parts if call.request else ()
    texts = [dumps(call.settings), *(block.data for part in parts for block in part.blocks)]
    return any(_MASK in text for text in texts)
