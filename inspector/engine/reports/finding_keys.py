"""What makes two misses the same fault."""

from hashlib import sha256

from inspector.engine.applications.names import id_of
from inspector.engine.cache.lookup import LIFETIME
from inspector.engine.causes.expired import Expired
from inspector.engine.causes.unread_write import UnreadWrite
from inspector.engine.diff.volatile import URL_SIGNATURE
from inspector.engine.misses.cause import all_causes
from inspector.engine.verdict import ChangeKind, How, Verdict

# A clock shows as a date at midnight, and an id as a counter when it happens to have no letter.
_VALUES = {"date": "time", "counter": "id", URL_SIGNATURE: "signature"}
_COME_AND_GO = (How.ADDED, How.REMOVED, How.RETURNED, How.MOVED)


def finding_key(verdict: Verdict) -> str:
    """Such as `system_changed:system[0]/time/04c9…`, ending with the application. Empty for a call without a cause."""
    if verdict.cause is None:
        return ""
    fault = verdict.cause
    if fault == UnreadWrite.name and verdict.first_write and not (verdict.place or "").startswith("messages["):
        # With the input in its system prompt, each call may pass for an application of its own.
        return f"{fault}/prompt/{id_of(verdict.first_write.key)}"
    if verdict.place is not None and all_causes()[verdict.cause].split_by_place:
        fault += f":{'messages' if verdict.place.startswith('messages[') else verdict.place}"
    return "/".join(filter(None, (fault, _kind(verdict), id_of(verdict.application))))


def finding_id(key: str) -> str:
    """A finding's key, for addresses."""
    return sha256(key.encode()).hexdigest()[:16]


def expiry_key(application: int) -> str:
    """Of its expiries that a longer TTL would have bridged."""
    return f"{Expired.name}/{id_of(application)}"


def cause_and_place(key: str) -> tuple[str, str]:
    """The place is empty for a cause whose findings are not told apart by it."""
    cause, _, place = key.partition("/")[0].partition(":")
    return cause, place


def is_among(key: str, asked: str) -> bool:
    """The beginning of a key, such as `system_changed:system[0]`, stands for all findings that have it."""
    return f"{key}/".startswith(f"{asked}/")


def _kind(verdict: Verdict) -> str:
    if verdict.cause == Expired.name:
        return "over_an_hour" if (verdict.idle or 0) > LIFETIME["1h"] else ""
    if (change := verdict.blamed_change) is None:
        return ""
    if change.how is How.VOLATILE:
        return _VALUES.get(change.subject, change.subject)
    if change.cause is ChangeKind.TOOLS_CHANGED and change.how in _COME_AND_GO:
        return "offer"
    # A system prompt that grows within a conversation is an edited one at the start of the next.
    is_edit = change.cause is ChangeKind.SYSTEM_CHANGED and change.how in (How.GREW, *_COME_AND_GO)
    return "" if is_edit or change.how is How.EDITED else change.how
