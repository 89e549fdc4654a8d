"""Save each call once, however often it is logged, with a record of every log that holds it."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction
from django.dispatch import Signal

from inspector.conversations.ingest.corrections import Corrections
from inspector.conversations.ingest.earlier_masking import StoredTimelines, masked_otherwise, renew_fingerprints
from inspector.conversations.ingest.known_calls import KnownCalls, Log, file_number
from inspector.conversations.models import SourceRecord, StoredCall, Upload
from inspector.conversations.storage.blocks import SavedParts
from inspector.conversations.storage.deleting import join_calls
from inspector.conversations.storage.rows import insert
from inspector.conversations.storage.sources import TEXT_COLUMNS, text_in
from inspector.conversations.storage.store import Store, batches
from inspector.conversations.storage.write_lock import WriteLock
from inspector.conversations.storage.writing import KEY_COLUMNS, add_calls, key_columns, rewrite_calls
from inspector.engine.calls.call import Call
from inspector.formats.identity import Fingerprints, keys_of
from inspector.formats.labels import labelled
from inspector.formats.matching import Match
from inspector.formats.rereading import record_key

_COUNTS = ["added", "merged", "repeated"]
_OLD_CALLS_A_COMMIT = 200

calls_saved = Signal()  # With `upload` and `calls`, in their transaction.


class _Record(NamedTuple):
    call: Call
    fingerprint: bytes
    log: Log


class CallWriter:
    """Saves one upload's calls in batches, and counts them on the upload."""

    def __init__(self, upload: Upload, lock: WriteLock) -> None:
        self._upload, self._project, self._lock = upload, upload.project, lock
        self._fingerprints = Fingerprints()
        self._timelines = StoredTimelines(self._project)
        self._parts, self._interruptions = SavedParts(self._project), -1
        match_old_calls(lock)
        self._corrections = Corrections(self._project)

    def save(self, calls: Sequence[Call], fingerprints: Sequence[bytes] = ()) -> dict[int, Call]:
        """Hold the lock. A batch of `IDS_A_QUERY` at most is saved whole or not at all, and again it changes nothing.

        Returns the calls that are new, by id. One who gives only some of a file's calls gives their fingerprints too.
        """
        upload, known = self._upload, KnownCalls(self._project)
        if self._interruptions != self._lock.interruptions:
            self._parts, self._interruptions = SavedParts(self._project), self._lock.interruptions
            upload.refresh_from_db(fields=_COUNTS)
        calls = [labelled(call, upload.labels) for call in self._timelines.place(calls)]
        records = [
            _Record(call, fingerprint, (upload.pk, file_number(call)))
            for call, fingerprint in zip(calls, fingerprints or map(self._fingerprints.of, calls), strict=True)
        ]
        known.load_repeats([record.fingerprint for record in records])
        records = [record for record in records if (record.fingerprint, record.log) not in known.records]
        seen = {fingerprint for fingerprint, _ in known.records}
        self._corrections.apply({one.fingerprint: one.call for one in records if one.fingerprint not in seen}, known)
        matches = self._match(records, known)
        new = [match for match in known.matcher.new if not match.joined]
        with transaction.atomic():
            new_ids = add_calls(upload, self._parts, [(match.call, match.keys) for match in new])
            id_of = dict(zip(new, new_ids, strict=True))
            rewrite_calls(self._lock, _changed_calls(known))
            known.save_other_starts(id_of)
            ids = [id_of.get(match, match.place) for match in matches]
            insert(
                SourceRecord,
                ("project_id", "call_id", "fingerprint", "upload_id", "file", *TEXT_COLUMNS),
                [
                    (self._project.pk, pk, fingerprint, *log, *text_in(call))
                    for pk, (call, fingerprint, log) in zip(ids, records, strict=True)
                ],
            )
            upload.added += len(new)
            upload.merged += len(known.matcher.new) - len(new)
            upload.repeated += len(records) - len(known.matcher.new)
            upload.save(update_fields=_COUNTS)
            calls_saved.send(Upload, upload=upload, calls=[record.call for record in records])
            if joined := _joined(known):
                join_calls(self._lock, joined)
                upload.refresh_from_db(fields=_COUNTS)
        return {pk: match.call for match, pk in id_of.items()}

    def _match(self, records: list[_Record], known: KnownCalls) -> list[Match]:
        """Repeats go first, since they need no keys and no stored call."""
        matcher = known.matcher
        repeats = [matcher.repeat(record.fingerprint, record.log) for record in records]
        keys = {record: keys_of(record.call) for record, repeat in zip(records, repeats, strict=True) if not repeat}
        if keys:
            known.load_candidates(keys.values(), {record.log for record in keys})
        matches = [
            repeat
            or matcher.repeat(record.fingerprint, record.log)
            or matcher.add(record.call, keys[record], record.fingerprint, record.log)
            for record, repeat in zip(records, repeats, strict=True)
        ]
        known.add_late_fields(zip(matches, (record.call for record in records), strict=True), self._upload.labels)
        return [match.survivor for match in matches]


def match_old_calls(lock: WriteLock) -> None:
    """Give the calls of 0.1.0 their keys, and join those that it stored twice."""
    project, fingerprints = lock.project, Fingerprints()
    old = project.calls.filter(start_key=None).order_by("pk").values_list("pk", flat=True)
    store = Store(project)
    for batch in batches(list(old), _OLD_CALLS_A_COMMIT):
        with lock.held():
            if calls := dict(store.calls(old.filter(pk__in=batch))):
                renew_fingerprints(masked_otherwise(project, calls), fingerprints)
                _match_old(lock, calls)


@transaction.atomic
def _match_old(lock: WriteLock, calls: dict[int, Call]) -> None:
    project = lock.project
    rows = project.calls.only("upload").in_bulk(calls)
    by_log: dict[Log, list[int]] = {}
    for pk, call in calls.items():
        by_log.setdefault((rows[pk].upload_id, file_number(call)), []).append(pk)
    for (upload, file), ids in by_log.items():
        SourceRecord.objects.filter(call__in=ids, upload=upload).update(file=file)
    keys = {pk: keys_of(call) for pk, call in calls.items()}
    known = KnownCalls(project)
    known.load_logs(calls)
    known.load_candidates(keys.values(), set(by_log))
    known.as_stored |= calls
    for pk, call in calls.items():
        # An upload that repeated two logs is not itself one log, though its records all have file 0.
        known.matches[pk].logs = {(rows[pk].upload_id, file_number(call))}
        known.matcher.settle(known.matches[pk], call, keys[pk])
        vars(rows[pk]).update(zip(KEY_COLUMNS, key_columns(keys[pk]), strict=True))
        rows[pk].record_key = record_key(call)
    StoredCall.objects.bulk_update(rows.values(), [*KEY_COLUMNS, "record_key"])
    rewrite_calls(lock, _changed_calls(known))
    known.save_other_starts({})
    if joined := _joined(known):
        join_calls(lock, joined)


def _changed_calls(known: KnownCalls) -> dict[int, Call]:
    """The stored calls that gained something."""
    matches = [known.matches[pk] for pk, call in known.as_stored.items() if known.matches[pk].call is not call]
    return {match.place: match.call for match in matches if not match.joined}


def _joined(known: KnownCalls) -> dict[int, int]:
    return {pk: match.survivor.place for pk, match in known.matches.items() if match.joined}
