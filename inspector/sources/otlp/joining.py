"""Make calls of a batch's parts and those that came before.

No call waits to be complete. It is stored as soon as its usage is known, and again whenever a part adds to it.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from inspector.conversations.storage.store import IDS_A_QUERY, batches
from inspector.engine.jsondata import digest, dumps
from inspector.formats.reader import Outcome, Skipped, Upload
from inspector.projects.sealing import SealError, pack, unpack
from inspector.sources.models import Parts, Source
from inspector.sources.otlp import claude_code, gen_ai
from inspector.sources.otlp.parts import Kind, Part, decode, encode, without_repeats

_MOST_BATCHES_JOINED = 400  # For one span or session. That is half an hour at Claude Code's pace.


def read(data: bytes, source: Source, upload: Upload) -> Iterator[tuple[bytes, Outcome]]:
    """Each call with a fingerprint that stays the same as it grows."""
    groups: defaultdict[str, list[Part]] = defaultdict(list)
    for part in decode(data):
        if part.kind == Kind.REJECTED:
            yield b"", Skipped("", None, part.fields["reason"])
        elif part.group:
            groups[digest(dumps(part.group)).hex()].append(part)
        else:
            yield from gen_ai.calls_of([part], upload)
    for keys in batches(groups, IDS_A_QUERY):
        known = set(source.parts.filter(key__in=keys).values_list("key", flat=True))
        for key in keys:
            new = groups[key]
            parts = list(without_repeats([*(_earlier(source, key) if key in known else ()), new]))
            if new[0].kind == Kind.CLAUDE_CODE:
                yield from claude_code.calls_of(parts, new, upload)
            else:
                yield from gen_ai.calls_of(parts, upload)
        _keep(source, {key: groups[key] for key in keys})


def _earlier(source: Source, key: str) -> Iterator[list[Part]]:
    latest = source.parts.filter(key=key).order_by("-pk").values_list("packed", flat=True)[:_MOST_BATCHES_JOINED]
    for packed in reversed(list(latest)):
        with suppress(SealError):
            yield decode(unpack(packed))


def _keep(source: Source, groups: dict[str, list[Part]]) -> None:
    Parts.objects.bulk_create(
        Parts(source=source, key=key, packed=pack(encode(kept)))
        for key, parts in groups.items()
        if (kept := [part for part in parts if part.kind == Kind.CLAUDE_CODE or gen_ai.may_be_completed(part)])
    )
