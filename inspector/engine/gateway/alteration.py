"""The ways in which a gateway alters a call, and the words for each."""

from enum import StrEnum, auto
from typing import NamedTuple

from msgspec import Struct


class Kind(StrEnum):
    """In the order of a report. The values are stored."""

    MARKERS_DROPPED = auto()
    TTL_SHORTENED = auto()
    SYSTEM_HOISTED = auto()
    BILLING_LINE_MOVED = auto()
    MARKERS_MOVED = auto()
    MODEL_CHANGED = auto()
    TOOLS_CHANGED = auto()
    TOOLS_REORDERED = auto()
    KEYS_REORDERED = auto()
    SYSTEM_CHANGED = auto()
    SYSTEM_MESSAGE_DROPPED = auto()
    MESSAGES_MOVED = auto()
    MESSAGES_CHANGED = auto()
    THINKING_DROPPED = auto()
    SETTING_DROPPED = auto()
    SETTING_CHANGED = auto()
    BETAS_DROPPED = auto()
    BETAS_ADDED = auto()
    TTL_LENGTHENED = auto()
    MARKERS_ADDED = auto()
    SYSTEM_AS_USER = auto()


class Wording(NamedTuple):
    summary: str
    advice: str
    breaks_cache: bool = False  # Even when every call is treated alike.


class Alteration(Struct, frozen=True):
    kind: Kind
    path: str
    before: str  # As the client has it,
    after: str  # and as the outgoing log has it.

    @property
    def wording(self) -> Wording:
        wording = _WORDING[self.kind]
        return wording._replace(summary=wording.summary.format(path=self.path))


_IF_IT_VARIES = "The cache misses whenever the result differs from one call to the next. "

_WORDING = {
    Kind.MARKERS_DROPPED: Wording(
        "Cache markers are dropped",
        "No entry is written where a marker is gone. Have the gateway pass `cache_control` on, or use a route that "
        "forwards the body untouched.",
        breaks_cache=True,
    ),
    Kind.TTL_SHORTENED: Wording(
        "A 1h TTL leaves as 5m",
        "Entries expire after five idle minutes. Have the gateway keep `ttl` inside `cache_control`.",
        breaks_cache=True,
    ),
    Kind.SYSTEM_HOISTED: Wording(
        "System messages are hoisted into `system`",
        "Each new one changes `system`, so the whole history is paid for again. Have the gateway leave them in place, "
        "or send them as user text.",
        breaks_cache=True,
    ),
    Kind.BILLING_LINE_MOVED: Wording(
        "Claude Code's billing line is no longer a first block of its own",
        "Elsewhere the API caches it as text, so conversations share no system prompt, and text joined to it in the "
        "first block is lost. Have the gateway pass `system` on as it is.",
        breaks_cache=True,
    ),
    Kind.MARKERS_MOVED: Wording(
        "Cache markers are moved to other blocks",
        "Entries end where the gateway chose. Turn its own placing of markers off, or check that it marks blocks that "
        "the next call repeats.",
    ),
    Kind.MODEL_CHANGED: Wording(
        "Another model is asked for",
        "Models share no cache. An alias is harmless, but a router must keep each conversation on one model.",
    ),
    Kind.TOOLS_CHANGED: Wording(
        "Tools are added, removed or edited", _IF_IT_VARIES + "Have the gateway send one fixed list."
    ),
    Kind.TOOLS_REORDERED: Wording(
        "Tools leave in another order", _IF_IT_VARIES + "Have the gateway keep the order, or always sort them."
    ),
    Kind.KEYS_REORDERED: Wording(
        "Keys in a schema or a tool input are reordered",
        _IF_IT_VARIES + "Sorting is harmless, and a hash map's order is not. Check too that no logger sorted them.",
    ),
    Kind.SYSTEM_CHANGED: Wording(
        "The system prompt is rewritten",
        _IF_IT_VARIES + "Keep times, ids and names out of whatever the gateway adds.",
    ),
    Kind.SYSTEM_MESSAGE_DROPPED: Wording(
        "System messages, or their fields, are dropped",
        "The model never gets that instruction, effort level or tool change. Have the gateway pass system messages on.",
    ),
    Kind.MESSAGES_MOVED: Wording(
        "Messages are moved", _IF_IT_VARIES + "Have the gateway keep their order and their roles."
    ),
    Kind.MESSAGES_CHANGED: Wording(
        "Messages are edited, added or removed",
        _IF_IT_VARIES + "Turn off trimming and compression, and text that is added to the last turn only.",
    ),
    Kind.THINKING_DROPPED: Wording(
        "Thinking blocks are dropped", _IF_IT_VARIES + "Have the gateway send them back untouched."
    ),
    Kind.SETTING_DROPPED: Wording(
        "`{path}` is dropped", "The model runs with the default. Have the gateway pass on fields that it does not know."
    ),
    Kind.SETTING_CHANGED: Wording("`{path}` is set by the gateway", _IF_IT_VARIES + "Hold it steady."),
    Kind.BETAS_DROPPED: Wording(
        "Betas are dropped", "What they turn on is refused or ignored. Have the gateway forward `anthropic-beta`."
    ),
    Kind.BETAS_ADDED: Wording("Betas are added", "A beta can change the prompt. Have every call get the same ones."),
    Kind.TTL_LENGTHENED: Wording(
        "A 5m TTL leaves as 1h", "Writes cost more. That pays only if calls often come over five minutes apart."
    ),
    Kind.MARKERS_ADDED: Wording(
        "Cache markers are added", "This helps if later calls repeat what they mark. The API refuses more than four."
    ),
    Kind.SYSTEM_AS_USER: Wording(
        "System messages become user text, in place",
        "This keeps the cache, but the model no longer takes the text as the operator's.",
    ),
}
