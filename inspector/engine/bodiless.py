"""Calls that were logged without their request. Usage shows when the cache broke and by how much, seldom why."""

from inspector.engine.cache import LIFETIME, same_size
from inspector.engine.call import Call
from inspector.engine.causes import WORTH_MARKING, Miss
from inspector.engine.jsondata import key_of
from inspector.engine.trail import Trail
from inspector.engine.usage import Usage
from inspector.engine.verdict import Cause, Verdict

_BY_DIAGNOSIS = {
    cause.value: cause
    for cause in (Cause.MODEL_CHANGED, Cause.SYSTEM_CHANGED, Cause.TOOLS_CHANGED, Cause.MESSAGES_CHANGED)
}


def session_mark(call: Call) -> int:
    return key_of(["session", call.timeline, call.session_id, call.agent_id])


def size_mark(call: Call, tokens: int) -> int:
    return key_of(["size", call.timeline, call.model.id, tokens])


def predecessor(call: Call, usage: Usage, trail: Trail) -> Verdict | None:
    """The session's last call. Without a session: the call whose cached size this one read, or the last that fits."""
    session, size = session_mark(call), size_mark(call, usage.read)
    found = trail.find([session, size])
    last = found.get(session)
    if call.session_id:
        return None if last and is_side_call(call, usage, last) else last
    if size in found:
        return found[size]
    if last and last.model == call.model.id and last.billed.prompt <= usage.prompt <= 1.5 * last.billed.prompt:
        return last if usage.read < last.billed.read else None
    return None


def is_side_call(call: Call, usage: Usage, last: Verdict) -> bool:
    """A title or a quota check: in the session, but on another model and with little of its history."""
    return call.usage is not None and call.model.id != last.model and _shrank(usage, last) and not call.after_compaction


def is_compaction(call: Call, usage: Usage, earlier: Verdict) -> bool:
    return call.after_compaction or _shrank(usage, earlier)


def _shrank(usage: Usage, earlier: Verdict) -> bool:
    return usage.prompt < earlier.billed.prompt / 2


def find_miss(call: Call, usage: Usage, earlier: Verdict) -> Miss | None:
    expected = min(earlier.billed.cached, usage.prompt)
    if expected - usage.read < WORTH_MARKING or same_size(usage.read, expected) or is_compaction(call, usage, earlier):
        return None
    idle = call.started.timestamp() - earlier.started if call.started and earlier.started else None
    too_late = (idle or 0) > LIFETIME[earlier.ttl]
    if call.model.id != earlier.model:
        return Miss(Cause.MODEL_CHANGED, expected - usage.read, "model", idle, too_late)
    cause = _BY_DIAGNOSIS.get(call.diagnosis) or (Cause.EXPIRED if too_late else Cause.UNEXPLAINED)
    return Miss(cause, expected - usage.read, None, idle, too_late)
