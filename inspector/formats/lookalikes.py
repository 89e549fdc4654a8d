"""Tell a call from what resembles one: saved chats and training data have `messages` too, and sums have usage.

Unless the log calls it a request, an object is one only if its messages have a role and no times of their own. It must
also have `max_tokens`, or else no usage in its messages and either a logged response, or a model, system prompt or
tools with a last turn that is not the assistant's. Counts with a date but no time, duration or id may be a day's sum.
"""

import re
from typing import Any

from inspector.engine.jsondata import Json, as_dict, as_list, as_text
from inspector.formats.counts import from_text, names, plain_name
from inspector.formats.times import has_only_a_date
from inspector.formats.usage import READ, WRITTEN, writes_by_ttl

_MODELS = ("model", "modelid", "loggedmodel")
_OF_THE_API = ("maxtokens", "anthropicversion", "inferenceconfig")
_OF_A_PROMPT = ("system", "tools", "toolconfig")
_TIMES = ("ts", "time", "timestamp", "createdat")
_COUNTS = ("usage", "usagemetadata", "tokens", "metrics", "cost")
_TOTALS = ("totals", "totalusage", "grandtotal")
_NUMBERS_OF_CALLS = ("requests", "numrequests", "nummodelrequests")
# A call's record may count its request's messages, or keep a running total. One that describes a session has more.
_OF_A_SESSION = (
    ("messagecount", "assistantmessagecount"),
    ("workingdir", "projectpath"),
    ("accumulatedinputtokens", "accumulatedtotaltokens", "accumulatedusage"),
)
_CACHED = re.compile(r"(?!un|no)[a-z]*cache[a-z]*(tokens?|tokencount|reads?|writes?|hits|input|written)|[a-z]*cached")
_OTHER_VENDOR = re.compile(r"(?:^|/)(?:gpt-|chatgpt-|o\d(?:-|$)|gemini-)", re.IGNORECASE)


def was_sent(body: Json, around: Json, *, is_answered: bool) -> bool:
    """For an object with `messages` that its log does not call a request. A faulty request must pass too."""
    fields = {name for name, value in (names(around) | names(body)).items() if value is not None}
    messages = list(map(as_dict, as_list(body.get("messages"))))
    noted = names(dict.fromkeys(name for message in messages for name in message)).keys()
    if not noted.isdisjoint(_TIMES) or (messages and "role" not in noted):
        return False
    if not fields.isdisjoint(_OF_THE_API):
        return True
    if "content" not in noted or not noted.isdisjoint(_COUNTS):
        return False
    awaits_reply = messages[-1].get("role") != "assistant"
    return is_answered or (awaits_reply and not fields.isdisjoint((*_MODELS, *_OF_A_PROMPT)))


def check_counts(counts: Json, usage: Json, record: Json) -> None:
    """For counts without a request or a message. Raises ValueError if `usage`, made of them, would be misleading."""
    own = names(counts)
    fields = names(record) | own
    is_total = any(fields.get(name) == counts for name in _TOTALS) or "modelbreakdowns" in fields
    is_agents_run = fields.get("type") == "turn.completed" or (
        fields.get("type") == "result" and _many(fields.get("numturns"))
    )
    is_session = sum(not fields.keys().isdisjoint(sign) for sign in _OF_A_SESSION) > 1
    if is_total or is_agents_run or is_session or any(_many(fields.get(n)) for n in _NUMBERS_OF_CALLS):
        raise ValueError("The record sums several calls. Add a log that has a record for each call.")
    has_id = (
        fields.get("requestid") or fields.get("messageid") or as_text(fields.get("id")).startswith(("msg_", "req_"))
    )
    if has_only_a_date(fields) and not has_id:
        raise ValueError(
            "The record has a date but no time, so it may sum a day's calls. Give each call its time or its request_id."
        )
    has_read = not own.keys().isdisjoint(READ) or usage.get("cache_read_input_tokens")
    has_written = not own.keys().isdisjoint(WRITTEN) or usage.get("cache_creation_input_tokens")
    if has_read and (has_written or writes_by_ttl(counts)):
        return
    for name, value in counts.items():
        plain = plain_name(name)[:100]
        if plain not in (*READ, *WRITTEN) and _CACHED.fullmatch(plain) and _many(value):
            raise ValueError(
                f"The count {name[:40]!r} is unclear. Call it cache_read_tokens or cache_write_tokens, "
                "and leave cached tokens out of input_tokens."
            )


def _many(value: Any) -> bool:
    number = from_text(value) if isinstance(value, str) else value
    return isinstance(number, int | float) and number > 1


def is_other_vendor(*models: Any) -> bool:
    """The first name that is given decides. An unknown one may be a deployment of Claude."""
    return bool(_OTHER_VENDOR.search(next(filter(None, map(as_text, models)), "")))
