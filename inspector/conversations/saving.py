"""Write calls to the database: each distinct block once, and each call once however often it is logged."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from django.db import transaction

from inspector.conversations import records
from inspector.conversations.models import Sighting, StoredBlock, StoredCall, Upload
from inspector.conversations.store import IDS_A_QUERY, Store, batches
from inspector.engine.block import Block
from inspector.engine.call import Call
from inspector.engine.request import Part
from inspector.formats.identity import Fingerprints, match_key, merged, same_call


@dataclass
class _Row:
    """A call on its way in, or a stored one that a new record may add to."""

    call: Call
    stored: StoredCall
    changed: bool = True


class CallWriter:
    """Saves one upload's calls in batches, and counts them on the upload. Hold the project's lock meanwhile."""

    def __init__(self, upload: Upload) -> None:
        self._upload, self._project = upload, upload.project
        self._fingerprints = Fingerprints()
        self._stored_forms: WeakKeyDictionary[Part, list[Any]] = WeakKeyDictionary()

    def save(self, calls: Sequence[Call]) -> None:
        """A batch is saved whole or not at all. It takes at most `IDS_A_QUERY` calls."""
        records_by_fingerprint = {self._fingerprints.of(call): call for call in calls}
        self._upload.repeated += len(calls) - len(records_by_fingerprint)
        seen = Sighting.objects.filter(project=self._project, fingerprint__in=list(records_by_fingerprint))
        for fingerprint in seen.values_list("fingerprint", flat=True):
            del records_by_fingerprint[bytes(fingerprint)]
            self._upload.repeated += 1
        rows, sightings = self._match(records_by_fingerprint)
        with transaction.atomic():
            self._write([row for row in rows if row.changed])
            Sighting.objects.bulk_create(sightings)
            self._upload.save(update_fields=["added", "merged", "repeated"])

    def _match(self, calls: dict[bytes, Call]) -> tuple[list[_Row], list[Sighting]]:
        keys = {fingerprint: match_key(call) for fingerprint, call in calls.items()}
        candidates = self._stored_candidates(filter(None, keys.values()))
        rows = [row for group in candidates.values() for row in group]
        sightings = []
        for fingerprint, call in calls.items():
            key = keys[fingerprint]
            row = next((row for row in candidates[key] if same_call(row.call, call)), None) if key else None
            if row is None:
                row, contributed = (
                    _Row(call, StoredCall(project=self._project, upload=self._upload, match_key=key)),
                    True,
                )
                rows.append(row)
                candidates[key].append(row)
                self._upload.added += 1
            else:
                fuller = merged(row.call, call)
                contributed = fuller is not row.call
                row.call, row.changed = fuller, row.changed or contributed
                self._upload.merged += 1
            sightings.append(
                Sighting(
                    project=self._project,
                    fingerprint=fingerprint,
                    call=row.stored,
                    upload=self._upload,
                    contributed=contributed,
                )
            )
        return rows, sightings

    def _stored_candidates(self, keys: Iterable[bytes]) -> defaultdict[bytes | None, list[_Row]]:
        stored = self._project.calls.filter(match_key__in=list(keys)).defer("record").in_bulk()
        candidates: defaultdict[bytes | None, list[_Row]] = defaultdict(list)
        for pk, call in Store(self._project).calls(sorted(stored)):
            candidates[bytes(stored[pk].match_key or b"")].append(_Row(call, stored[pk], changed=False))
        return candidates

    def _write(self, rows: list[_Row]) -> None:
        replies = [records.reply_of(row.call) for row in rows]
        self._save_blocks([row.call for row in rows], filter(None, replies))
        for row, reply in zip(rows, replies, strict=True):
            row.stored.record = records.encode_call(row.call, reply, self._stored_forms.__getitem__)
            row.stored.started, row.stored.timeline, row.stored.analysed = row.call.started, row.call.timeline, False
        known = [row.stored for row in rows if row.stored.pk]
        StoredCall.objects.bulk_create([row.stored for row in rows if not row.stored.pk])
        StoredCall.objects.bulk_update(known, ["record", "started", "timeline", "analysed"])

    def _save_blocks(self, calls: list[Call], replies: Iterable[Part]) -> None:
        """Afterwards every part of these calls has its stored form."""
        requests = [call.request for call in calls if call.request]
        layout = {part: False for request in requests for part in (*request.tools, *request.system)}
        history = dict.fromkeys([*(part for request in requests for part in request.messages), *replies], True)
        parts = {part: searchable for part, searchable in (layout | history).items() if part not in self._stored_forms}
        blocks: dict[bytes, tuple[Block, bool]] = {}
        for part, searchable in parts.items():
            blocks.update((block.digest, (block, searchable)) for block in part.blocks)
            if part.envelope:
                blocks[part.envelope.digest] = part.envelope, False
        ids = self._block_ids(blocks)
        for part in parts:
            self._stored_forms[part] = records.stored_form(part, lambda block: ids[block.digest])

    def _block_ids(self, blocks: dict[bytes, tuple[Block, bool]]) -> dict[bytes, int]:
        ids: dict[bytes, int] = {}
        for batch in batches(blocks, IDS_A_QUERY):
            known = StoredBlock.objects.filter(project=self._project, digest__in=batch).values_list("digest", "pk")
            ids.update((bytes(digest), pk) for digest, pk in known)
        new = []
        for digest, (block, searchable) in blocks.items():
            if digest not in ids:
                data, text = records.encode_block(block, searchable=searchable)
                new.append(StoredBlock(project_id=self._project.pk, digest=digest, data=data, text=text))
        return ids | {bytes(row.digest): row.pk for row in StoredBlock.objects.bulk_create(new)}
