"""Tell when two records are one call. `matching.py` applies this to whole logs.

A record that is imported again has the same fingerprint. Records from different logs share one of their keys, pass
`same_call`, and are `merged`. Equal bodies alone prove nothing, because people do resend the same request.
The digests of masked secrets never count, since they differ between installations.
"""

from collections import Counter
from dataclasses import fields, replace
from datetime import timedelta
from typing import NamedTuple

from inspector.engine.calls.call import Call, Loss
from inspector.engine.calls.masked import part_without_digests, without_digests
from inspector.engine.calls.request import SECTIONS, Part, Request
from inspector.engine.jsondata import Json, as_list, as_text, digest, dumps
from inspector.engine.remember import for_each, remembered
from inspector.formats.labels import joined
from inspector.formats.usage import with_details

FOLDER_TIMELINE = "folder-"  # Begins the name of a timeline whose calls each came in a file of their own.
_CLOCK_SLACK = timedelta(seconds=2)
_SAME_START = timedelta(milliseconds=1)  # Some logs keep microseconds, and some do not.
_LONGEST_CALL = timedelta(minutes=10)
_ABOUT_TIME = frozenset({Loss.TIMES})
_ABOUT_WRITES = frozenset({Loss.WRITES, Loss.EXACT_WRITES})
_LABELS = ("url", "request_id", "session_id", "agent_id", "logged_model", "scope", "region")
# Fingerprints leave these out, since 0.1.0 did not read them. So a repeat may bring them.
LATE_FIELDS = ("events", "client", "labels", "caller", "said")
_GAPS = (*_LABELS, "title", "status", "batch", "after_compaction", "sample", "dropped_until", *LATE_FIELDS)


def content_digest(call: Call) -> bytes:
    # A folder's timeline depends on which files came along, and a call must not.
    timeline = FOLDER_TIMELINE if call.timeline.startswith(FOLDER_TIMELINE) else call.timeline
    facts = [call.started and call.started.timestamp(), call.duration_ms, call.status, timeline, call.response]
    labels = [getattr(call, name) for name in _LABELS]
    told = without_digests(dumps([*facts, *labels, sorted(call.headers.items())]))
    return digest(told + (request_digest(call.request) if call.request else b""))


def request_digest(request: Request) -> bytes:
    settings = without_digests(dumps([request.settings, len(request.tools), len(request.system)]))
    return digest(settings + b"".join(for_each(_part_digest, request.parts)))


@remembered
def _part_digest(part: Part) -> bytes:
    return part_without_digests(part).digest


@remembered
def _part_key(part: Part) -> int:
    return part_without_digests(part).key


class Fingerprints:
    """One instance serves one upload."""

    def __init__(self) -> None:
        self._seen: Counter[bytes] = Counter()

    def of(self, call: Call) -> bytes:
        """Ask once for each call: a record that its file or folder repeats is numbered, and so stays a call."""
        content = content_digest(call)
        in_file = content if call.timeline.startswith(FOLDER_TIMELINE) else digest(content + dumps(call.source.file))
        self._seen[in_file] += 1
        return digest(content + b"%d" % self._seen[in_file])


class Keys(NamedTuple):
    """Records of one call share at least one of these. Each is cheap: none reads the whole body."""

    message: bytes | None  # Without output tokens, since some logs note them before the reply ends.
    request: bytes | None  # For logs that lack the message id or the usage. Only its first call counts: ids get reused.
    start: bytes | None  # For logs without ids.


def keys_of(call: Call) -> Keys:
    model, provider_id = _model(call), call.message_id or call.request_id
    return Keys(
        digest(dumps([provider_id, model, _input_counts(call)])) if provider_id else None,
        digest(dumps(["request", call.request_id, model])) if call.request_id else None,
        digest(dumps([int(call.started.timestamp()), model, _ending(call)])) if call.started else None,
    )


def _ending(call: Call) -> object:
    """Tells apart calls that start in the same second."""
    return [_part_key(part) for part in call.request.messages[-1:]] if call.request else _input_counts(call)


def _model(call: Call) -> str:
    return call.model.id if call.model.known else as_text(call.reply.get("model")) or call.model_name


def _input_counts(call: Call) -> tuple[int, int, int] | None:
    return (call.usage.uncached, call.usage.read, call.usage.written) if call.usage else None


def _counts_but_writes(call: Call) -> tuple[int, int] | None:
    return (call.usage.prompt, call.usage.read) if call.usage else None


def same_call(a: Call, b: Call) -> bool:
    """For records of different logs. A recorder's placeholder id is caught by the rest."""
    counts = _counts_but_writes if (a.lost | b.lost) & _ABOUT_WRITES else _input_counts
    if _conflict(*((call.request_id, call.message_id, counts(call)) for call in (a, b))):
        return False
    if a.failed != b.failed and (b if a.failed else a).usage:
        return False
    if _share_an_id(a, b):
        return _times_agree(a, b) and _bodies_agree(a, b)
    return _same_start(a, b) and _model(a) == _model(b) and _same_facts(a, b) and _same_body(a, b)


def likeness(a: Call, b: Call) -> int:
    """Pairs off calls that were sent together with one body, of which `same_call` would accept any two."""
    same_reply = a.reply.get("content") == b.reply.get("content")
    return 4 * _share_an_id(a, b) + 2 * same_reply + (a.duration_ms == b.duration_ms)


def _conflict(facts: tuple[object, ...], others: tuple[object, ...]) -> bool:
    return any(one and other and one != other for one, other in zip(facts, others, strict=True))


def _share_an_id(a: Call, b: Call) -> bool:
    return bool(({a.message_id, a.request_id} & {b.message_id, b.request_id}) - {""})


def _same_start(a: Call, b: Call) -> bool:
    return bool(a.started and b.started and abs(a.started - b.started) < _SAME_START)


def _same_facts(a: Call, b: Call) -> bool:
    """What a log does not tell contradicts nothing."""
    if _conflict(*((call.status, call.session_id, call.agent_id, call.scope) for call in (a, b))):
        return False
    return not (a.usage and b.usage) or a.usage.output == b.usage.output


def _same_body(a: Call, b: Call) -> bool:
    if not (a.request and b.request):
        return not (a.request or b.request) and a.usage is not None and b.usage is not None
    if _ending(a) != _ending(b) or a.request.continues != b.request.continues:
        return False
    # What one log leaves out is no difference, and gateways turn streaming on and off.
    shared = (a.settings.keys() & b.settings.keys()) - {"model", "stream", *SECTIONS}
    return all(a.settings[name] == b.settings[name] for name in shared) and _bodies_agree(a, b)


def _times_agree(a: Call, b: Call) -> bool:
    if not (a.started and b.started):
        return True
    (first, start), (second, later) = sorted([(a, a.started), (b, b.started)], key=lambda pair: pair[1])
    # A log without the exact start notes some moment of the response.
    unknown_length = _LONGEST_CALL if Loss.TIMES in second.lost else timedelta()
    length = timedelta(milliseconds=first.duration_ms) if first.duration_ms else unknown_length
    return later - start <= length + _CLOCK_SLACK


def _bodies_agree(a: Call, b: Call) -> bool:
    lost = a.lost | b.lost
    if not (a.request and b.request) or lost & {Loss.TEXT, Loss.MARKERS, Loss.TOOLS, Loss.MEDIA}:
        return True  # A format that loses these has also reshaped the rest.
    if a.hashed_with != b.hashed_with:
        return True
    if a.request.continues != b.request.continues:
        return not (a.request.continues and b.request.continues)
    return _prompt(a.request) == _prompt(b.request)


def _prompt(request: Request) -> list[int]:
    return [_part_key(part) for part in request.parts if not _is_billing(part)]


def _is_billing(part: Part) -> bool:
    """Claude Code's transcripts leave this block out."""
    return any(as_text(block.value.get("text")).startswith("x-anthropic-billing-header:") for block in part.blocks[:1])


def merged(a: Call, b: Call) -> Call:
    """The fuller request, response and times, each with what goes with it. Gives `a` itself if `b` adds nothing."""
    full, other = (b, a) if _request_rank(b) > _request_rank(a) else (a, b)
    answered = max(a, b, key=_response_rank)
    response = _with_id(answered, a.message_id or b.message_id)
    timed = max(a, b, key=_time_rank)
    gaps: Json = {name: getattr(full, name) or getattr(other, name) for name in _GAPS}
    gaps["labels"] = joined(full.labels, other.labels)
    call = replace(
        full,
        response=response and with_details(response, a.reply.get("usage"), b.reply.get("usage")),
        cut_short=answered.cut_short,
        started=timed.started,
        duration_ms=timed.duration_ms,
        first_byte_ms=max(timed, a, b, key=lambda call: call.first_byte_ms is not None).first_byte_ms,
        timeline=timed.timeline,
        headers=other.headers | full.headers,
        lost=(full.lost - _ABOUT_TIME - _ABOUT_WRITES) | (timed.lost & _ABOUT_TIME) | (answered.lost & _ABOUT_WRITES),
        **gaps,
    )
    return a if all(getattr(call, field.name) == getattr(a, field.name) for field in fields(Call)) else call


def with_late_fields(call: Call, repeat: Call) -> Call:
    brought: Json = {name: new for name in LATE_FIELDS if (new := getattr(repeat, name)) and not getattr(call, name)}
    if not repeat.labels.keys() <= call.labels.keys() and (labels := joined(call.labels, repeat.labels)) != call.labels:
        brought["labels"] = labels
    return replace(call, **brought) if brought else call


def _with_id(call: Call, message_id: str) -> Json | None:
    return call.response if call.message_id or not message_id else call.reply | {"id": message_id}


def _request_rank(call: Call) -> tuple[int, ...]:
    request = call.request
    whole = request is not None, not call.hashed_with, -len(call.lost - _ABOUT_TIME)
    return *whole, bool(call.headers), len(request.system) if request else 0


def _response_rank(call: Call) -> tuple[int, ...]:
    content = as_list(call.reply.get("content"))
    output = call.usage.output if call.usage else 0
    writes = Loss.WRITES not in call.lost, Loss.EXACT_WRITES not in call.lost
    text = len(content), not call.hashed_with, Loss.THINKING not in call.lost
    return not call.cut_short, *text, output, *writes, len(call.reply)


def _time_rank(call: Call) -> tuple[bool, ...]:
    is_exact = Loss.TIMES not in call.lost
    return call.started is not None, is_exact, call.duration_ms is not None, call.first_byte_ms is not None
