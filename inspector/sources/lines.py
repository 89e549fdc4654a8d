"""Batches of native-log lines."""

import codecs
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from inspector.engine.calls.call import APP_LABEL, Call, Source
from inspector.engine.jsondata import as_dict
from inspector.formats.identity import Fingerprints
from inspector.formats.native import Native
from inspector.formats.reader import BAD_RECORD, Outcome, Upload, attempt
from inspector.formats.records import Record
from inspector.sources import limits
from inspector.sources.limits import Refused
from inspector.sources.receiving import Share

Line = tuple[int, bytes]  # With its number in the batch.

_LOG = "batch"  # The same for all, so that a call which is sent again is known as a record of this log.


def divide(body: bytes, source: str) -> list[Share]:
    """Without a `source`, a line goes by its `app` label, and one that is no call goes with the line before it."""
    if body.count(b"\n") > limits.BATCH_LINES:
        raise Refused(413, f"a batch may hold at most {limits.BATCH_LINES:,} lines.")
    numbered = enumerate(body.removeprefix(codecs.BOM_UTF8).split(b"\n"), 1)
    lines = [(number, line) for number, line in numbered if line.strip()]
    names = [source or _app_of(line) for _, line in lines]
    latest = next((name for name in names if name is not None), source)
    by_name: defaultdict[str, list[Line]] = defaultdict(list, {latest: []})
    for line, name in zip(lines, names, strict=True):
        latest = latest if name is None else name
        by_name[latest].append(line)
    return [Share(name, len(own), msgspec.msgpack.encode(own) if own else b"") for name, own in by_name.items()]


def _app_of(line: bytes) -> str | None:
    with suppress(*BAD_RECORD):
        record = Record(line, Source("", 0))
        if record.has("request") or record.has("response"):
            app = as_dict(record.get("labels")).get(APP_LABEL)
            return str(app) if isinstance(app, str | int | float) else ""
    return None


def read(data: bytes, upload: Upload) -> Iterator[tuple[bytes, Outcome]]:
    """Each call with its fingerprint. Equal lines are separate calls, as in a file, unless they have an id."""
    reader, numbering = Native(upload), Fingerprints()

    def outcome_of(line: bytes, source: Source) -> Outcome:
        return next(iter(reader.read(Record(line, source))))

    for number, line in msgspec.msgpack.decode(data, type=list[Line]):
        call = attempt(source := Source(_LOG, number), outcome_of, line, source)
        if isinstance(call, Call):
            yield (Fingerprints() if call.message_id or call.request_id else numbering).of(call), call
        else:
            yield b"", call
