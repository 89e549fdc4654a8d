"""Delete calls, and every trace of their text."""

from collections.abc import Callable, Iterable

from django.db import connection, transaction
from django.db.models import QuerySet

from inspector.conversations.ingest.analysing import analyse
from inspector.conversations.models import Deletion, FormerCall, SourceRecord, StoredCall, Upload
from inspector.conversations.storage import blocks, sources
from inspector.conversations.storage.dependents import settle_successors, withdraw
from inspector.conversations.storage.expiring import drop_demo_sums, forget_quotes, keep_hourly_sums
from inspector.conversations.storage.revisions import with_revisions
from inspector.conversations.storage.store import CALLS_A_QUERY, IDS_A_QUERY, Store, batches
from inspector.conversations.storage.verdicts import remove_verdicts, save_verdicts
from inspector.conversations.storage.write_lock import WriteLock
from inspector.conversations.storage.writing import rewrite_calls
from inspector.jobs.lifecycle import cancel, enqueue
from inspector.projects.models import Project


@transaction.atomic
def queue_deletion(project: Project, *, upload: Upload | None = None, call_ids: Iterable[int] = ()) -> Deletion:
    if upload and upload.job:
        cancel(upload.job)
    return Deletion.objects.create(job=enqueue(project, "delete"), upload=upload, call_ids=list(call_ids))


def delete_calls(project: Project, call_ids: Iterable[int], upload: Upload | None = None) -> None:
    """Delete these calls and what only the upload holds, and judge the rest as if they had never been logged."""
    lock = WriteLock(project)
    _delete_all(lock, project.calls.all(), list(call_ids))
    if upload:
        doomed = sources.only_in(upload)
        _delete_all(lock, doomed, list(doomed.values_list("pk", flat=True)))
        with lock.held():  # An import may have gone on meanwhile.
            _delete_all(lock, doomed, list(doomed.values_list("pk", flat=True)))
            _delete_upload(lock, upload)
    analyse(project)
    empty_the_log()


def _delete_all(lock: WriteLock, doomed: QuerySet[StoredCall], call_ids: list[int]) -> None:
    """The latest first, so that no call is marked that is about to go itself."""
    for batch in batches(sorted(call_ids, reverse=True), IDS_A_QUERY):
        with lock.held(), transaction.atomic():
            calls = doomed.filter(pk__in=batch)
            still_doomed = list(calls.values_list("pk", flat=True))
            sources.count_as_deleted(lock.project.calls.filter(pk__in=still_doomed))
            withdraw(Store(lock.project), still_doomed)
            _delete(lock, still_doomed)


def expire_calls(
    project: Project, expired: Callable[[], QuerySet[StoredCall]], keep: Callable[[list[int]], None] | None = None
) -> int:
    """For retention: delete calls, and let their hourly sums and the verdicts of the rest stand.

    `expired` is asked again for each batch, and `keep` may take what else would go with it.
    """
    lock, deleted = WriteLock(project), 0
    for batch in batches(list(expired().order_by("started", "pk").values_list("pk", flat=True)), IDS_A_QUERY):
        with lock.held(), transaction.atomic():
            call_ids = list(expired().filter(pk__in=batch).values_list("pk", flat=True))
            sources.count_as_deleted(project.calls.filter(pk__in=call_ids))
            settle_successors(Store(project), call_ids)
            keep_hourly_sums(project, call_ids)
            if keep:
                keep(call_ids)
            _delete(lock, call_ids, take_back_revisions=False)
            deleted += len(call_ids)
    with lock.held(), transaction.atomic():
        forget_quotes(Store(project))
    empty_the_log()
    return deleted


def empty_the_log() -> None:
    """SQLite's write-ahead log still holds the old pages."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _delete_upload(lock: WriteLock, upload: Upload) -> None:
    """Other uploads hold all its remaining calls. They keep them, without any text that only it told."""
    store = Store(upload.project)
    for batch in batches(list(sources.losing_text(upload).values_list("pk", flat=True)), CALLS_A_QUERY):
        others = SourceRecord.objects.filter(call__in=batch).exclude(upload=upload)
        requests, replies, said = (
            set(others.filter(**{told: True}).values_list("call", flat=True)) for told in sources.TEXT_COLUMNS
        )
        calls = {
            pk: sources.without_text(call, request=pk not in requests, reply=pk not in replies, said=pk not in said)
            for pk, call in store.calls(batch)
        }
        with transaction.atomic():
            rewrite_calls(lock, calls)
    with transaction.atomic():
        holders = list(sources.other_holders(upload).values_list("pk", flat=True))
        sources.hand_over(upload)
        upload.delete()
        sources.recount(holders)
        drop_demo_sums(lock.project)


def join_calls(lock: WriteLock, survivors: dict[int, int]) -> None:
    """Each key turned out to be the call that is its value, which takes over its records, comments and addresses."""
    holders = SourceRecord.objects.filter(call__in=[*survivors, *survivors.values()])
    uploads = set(holders.values_list("upload", flat=True))
    for call in lock.project.calls.filter(pk__in=survivors).only("pk"):
        for rows in (call.records, call.threads, call.former_ids):
            rows.update(call=survivors[call.pk])
    FormerCall.objects.bulk_create(FormerCall(pk=pk, call_id=survivor) for pk, survivor in survivors.items())
    withdraw(Store(lock.project), survivors)
    _delete(lock, list(survivors))
    sources.recount(uploads)


def _delete(lock: WriteLock, call_ids: list[int], *, take_back_revisions: bool = True) -> None:
    store = Store(lock.project)
    if take_back_revisions:
        revisers = {verdict.call: verdict for verdict in store.verdicts(pk__in=call_ids) if verdict.revises}
        save_verdicts(store, with_revisions(store, [], revisers, gone=call_ids))
    remove_verdicts(store, call_ids)
    blocks.release(call_ids)
    lock.project.calls.filter(pk__in=call_ids).only("pk").delete()
    lock.interrupt()
