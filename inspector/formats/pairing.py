"""Join requests and responses that an application logged as separate records.

Halves are joined by an id that only the two share, by file names that differ only in "request" and "response", or else
by order. A response that could answer several requests is skipped, so that no call counts twice. A native log may hold
lone halves on purpose, so its lines are joined only if two of each kind come among the first twelve, before any whole
call, or after a home-made half.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from inspector.engine.calls.call import Call, Loss
from inspector.formats.containers import base_name
from inspector.formats.labels import joined
from inspector.formats.reader import Outcome, Skipped
from inspector.formats.times import between

CLAUDE_CODE_BODY = re.compile(r"([0-9a-f-]{36}\.request|req_\w+\.response)\.json(\.gz)?$")
_SIDE_IN_NAME = re.compile(r"(?i)(?<![a-z])(requests?|req|responses?|resp|res|input|output)(?![a-z])")
_MOST_OPEN = 200  # Requests that a response is compared with, unless an id names its own.
_UNCLEAR = "This response is left out, since it is unclear which request it answers. Log the same id with both."
_NO_INDEX = "This response is left out, since only Claude Code's index.jsonl tells which request it answers."

Ids = dict[str, str]


@dataclass(eq=False)
class Entry:
    """A record's call, which may be only a half of one."""

    call: Call
    ids: Ids = field(default_factory=dict)

    @property
    def is_request(self) -> bool:
        return self.call.response is None and self.call.status is None

    @property
    def is_response(self) -> bool:
        return self.call.request is None


class Halves:
    """Holds a file's calls from its first half on, so that they leave in the order of their requests."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._one_sided: defaultdict[str, list[Entry]] = defaultdict(list)
        self.waiting_files: set[str] = set()

    @property
    def is_holding(self) -> bool:
        return bool(self._entries)

    def add(self, entry: Entry) -> list[Outcome]:
        if not (self._entries or entry.is_request or entry.is_response):
            return [entry.call]
        self._entries.append(entry)
        return []

    def end_file(self) -> Iterator[Outcome]:
        """A file such as `7.request.json` or `requests.jsonl` waits for its counterpart."""
        entries, self._entries = self._entries, []
        if all(entry.is_request for entry in entries) or all(entry.is_response for entry in entries):
            for file in {entry.call.source.file for entry in entries}:
                if (stem := _SIDE_IN_NAME.sub("", CLAUDE_CODE_BODY.sub("", file))) != file:
                    self._one_sided[stem] += entries
                    self.waiting_files.add(file)
                    return iter(())
        return paired(entries)

    def end_upload(self) -> Iterator[Outcome]:
        for entries in self._one_sided.values():
            entries.sort(key=lambda entry: entry.is_response)
            if CLAUDE_CODE_BODY.search(entries[0].call.source.file) and entries[0].is_request:
                yield from (e.call if e.is_request else Skipped(*e.call.source, _NO_INDEX) for e in entries)
            else:
                yield from paired(entries)


def may_have_counterpart(file: str) -> bool:
    return bool(_SIDE_IN_NAME.search(base_name(file)) or CLAUDE_CODE_BODY.search(file))


def paired(entries: list[Entry]) -> Iterator[Outcome]:
    """By an id that only the two share, or else by order. A response that fits several requests is reported."""
    halves = [entry for entry in entries if entry.is_request or entry.is_response]
    answers = _by_id(halves)
    matched = {*answers, *answers.values()}
    # The names of the ids that have joined a pair, and so tell calls apart.
    telling = {name for sent, got in answers.items() for name, _ in sent.ids.items() & got.ids.items()}
    by_order, unclear = _by_order([half for half in halves if half not in matched], telling)
    answers |= by_order
    used = set(answers.values())
    for entry in entries:
        if entry in unclear:
            yield Skipped(*entry.call.source, _UNCLEAR)
        elif entry not in used:
            yield _joined(entry.call, answers[entry].call) if entry in answers else entry.call


def _by_id(halves: list[Entry]) -> dict[Entry, Entry]:
    holders: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
    for half in halves:
        for named in half.ids.items():
            holders[named].append(half)
    answers: dict[Entry, Entry] = {}
    used: set[Entry] = set()
    for group in holders.values():
        sent, got = sorted((group[0], group[-1]), key=lambda half: half.is_response)
        if len(group) == 2 and sent.is_request and got.is_response and sent not in answers and got not in used:
            answers[sent] = got
            used.add(got)
    return answers


def _by_order(halves: list[Entry], telling: set[str]) -> tuple[dict[Entry, Entry], set[Entry]]:
    """Each request's response, and the responses that could answer more than one."""
    if not halves:
        return {}, set()
    first, last = halves[0], halves[-1]
    if all(half.call.started for half in halves):
        is_newest_first = _time(first) > _time(last)
        halves = sorted(reversed(halves) if is_newest_first else halves, key=_time)
    elif first.is_response and last.is_request and not telling:  # Newest first, or cut at both ends?
        return {}, {half for half in halves if half.is_response}
    answers: dict[Entry, Entry] = {}
    unclear: set[Entry] = set()
    open_requests: list[Entry] = []
    for half in halves:
        if half.is_request:
            open_requests = [*open_requests[-_MOST_OPEN:], half]
        elif fitting := [sent for sent in open_requests if _may_answer(half, sent, telling)]:
            # After one unclear answer, any of those requests may be the one that is still open.
            if len(fitting) == 1 and fitting[0] not in unclear:
                answers[fitting[0]] = half
            else:
                unclear.update(fitting, [half])
            open_requests.remove(fitting[0])
        elif unclear and not telling:
            unclear.add(half)
    return answers, {half for half in unclear if half.is_response}


def _time(half: Entry) -> float:
    return half.call.started.timestamp() if half.call.started else 0


def _may_answer(got: Entry, sent: Entry, telling: set[str]) -> bool:
    """A plain `id` may only number the log's rows, unless it has joined other halves."""
    names = {name for name in got.ids.keys() & sent.ids.keys() if name != "id" or name in telling}
    return all(got.ids[name] == sent.ids[name] for name in names)


def _joined(sent: Call, got: Call) -> Call:
    timed = sent if sent.started else got
    told = {name: getattr(got, name) or getattr(sent, name) for name in ("request_id", "scope", "region")}
    told |= {name: getattr(sent, name) or getattr(got, name) for name in ("url", "session_id", "agent_id", "caller")}
    return replace(
        sent,
        response=got.response,
        status=got.status,
        cut_short=got.cut_short,
        started=timed.started,
        duration_ms=got.duration_ms or between(sent.started, got.started) or None,
        first_byte_ms=got.first_byte_ms,
        lost=sent.lost if sent.started else sent.lost | {Loss.TIMES},
        labels=joined(sent.labels, got.labels),
        **told,
    )
