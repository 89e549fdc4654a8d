"""Show the matcher the stored calls that some records could belong to."""

from collections.abc import Collection, Iterable, Mapping
from operator import attrgetter
from zlib import crc32

from inspector.conversations.models import OtherStart, SourceRecord, StoredCall
from inspector.conversations.storage import rows
from inspector.conversations.storage.records import read_record
from inspector.conversations.storage.store import IDS_A_QUERY, Store, batches
from inspector.engine.calls.call import Call
from inspector.engine.jsondata import Json, dumps
from inspector.formats.identity import LATE_FIELDS, Keys, keys_of, with_late_fields
from inspector.formats.labels import labelled
from inspector.formats.matching import Match, Matcher
from inspector.projects.models import Project

Log = tuple[int, int]  # An upload's id and a `file_number`.
_late_fields = attrgetter(*LATE_FIELDS)


def file_number(call: Call) -> int:
    """Tells the files of one upload apart, and is the same when an import is run again."""
    return crc32(dumps(call.source.file)) >> 1


def _brings_more(repeat: Call, given: Mapping[str, str], record: Json) -> bool:
    labels = record.get("labels", {})
    has_all_labels = repeat.labels.keys() <= labels.keys() and given.items() <= labels.items()
    return not has_all_labels or any(getattr(repeat, name) for name in LATE_FIELDS - record.keys())


class KnownCalls:
    """For one batch. The place of a stored call's match is its id."""

    def __init__(self, project: Project) -> None:
        self.matcher = Matcher()
        self.matches: dict[int, Match] = {}
        self.as_stored: dict[int, Call] = {}
        self.records: set[tuple[bytes, Log]] = set()
        self._project = project

    def load_repeats(self, fingerprints: Collection[bytes]) -> None:
        found = rows.with_digest(SourceRecord, "call_id", self._project.pk, "fingerprint", list(fingerprints))
        self.load_logs(pk for (pk,) in found)

    def load_candidates(self, keys: Collection[Keys], logs: set[Log]) -> None:
        """Calls that all of `logs` already hold cannot match, and are not read."""
        message, request, start = (list({key for key in column if key}) for column in zip(*keys, strict=True))
        ids = {pk for pk, _ in self._matched("match_key", message) + self._matched("start_key", start)}
        ids.update(pk for (pk,) in rows.with_digest(OtherStart, "call_id", self._project.pk, "start_key", start))
        firsts = {bytes(key): pk for pk, key in sorted(self._matched("request_key", request), reverse=True)}
        ids.update(firsts.values())
        self.load_logs(ids)
        open_ids = sorted(pk for pk in ids - self.as_stored.keys() if not (logs and logs <= self.matches[pk].logs))
        for batch in batches(open_ids, IDS_A_QUERY):
            for pk, started in OtherStart.objects.filter(call__in=batch).values_list("call", "started"):
                self.matches[pk].other_starts |= {started}
        for pk, call in Store(self._project).calls(open_ids):
            self.as_stored[pk] = call
            self.matcher.describe(self.matches[pk], call, keys_of(call))

    def save_other_starts(self, new_ids: Mapping[Match, int]) -> None:
        starts = [
            OtherStart(project=self._project, call_id=pk, started=started, start_key=key)
            for match, pk in [*new_ids.items(), *((match, pk) for pk, match in self.matches.items())]
            if match.other_starts and not match.joined
            for started, key in match.other_start_keys().items()
        ]
        OtherStart.objects.bulk_create(starts, ignore_conflicts=True)

    def add_late_fields(self, repeats: Iterable[tuple[Match, Call]], given: Mapping[str, str]) -> None:
        """Give calls the events or labels that their repeats bring. Only a call that lacks them is read whole.

        The labels `given` to the upload also replace those of the same name, so that a mistake can be put right.
        """
        told = [(match.survivor, call) for match, call in repeats if any(_late_fields(call))]
        unread = {match.place: call for match, call in told if not hasattr(match, "call")}
        lacking = [
            pk
            for pk, data in StoredCall.objects.filter(pk__in=list(unread)).values_list("pk", "record")
            if _brings_more(unread[pk], given, read_record(data))
        ]
        for pk, call in Store(self._project).calls(lacking):
            self.as_stored[pk] = self.matches[pk].call = call
        for match, call in told:
            if hasattr(match, "call"):
                match.call = labelled(with_late_fields(match.call, call), given)

    def _matched(self, column: str, keys: list[bytes]) -> list[tuple[int, bytes]]:
        """Calls of 0.1.0 without a start key have yet to be matched themselves."""
        found = rows.with_digest(StoredCall, f"id, {column}, start_key", self._project.pk, column, keys)
        return [(pk, key) for pk, key, start_key in found if start_key is not None]

    def load_logs(self, call_ids: Iterable[int]) -> None:
        for batch in batches(sorted(set(call_ids) - self.matches.keys()), IDS_A_QUERY):
            self.matches |= {pk: Match(pk) for pk in batch}
            records = SourceRecord.objects.filter(call__in=batch).order_by("call")
            for pk, fingerprint, upload, file in records.values_list("call", "fingerprint", "upload", "file"):
                self.records.add((bytes(fingerprint), (upload, file)))
                self.matcher.remember(self.matches[pk], bytes(fingerprint), (upload, file))
