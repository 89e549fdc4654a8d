"""Save and remove verdicts. Nothing else writes to their table, to conversations or to the sums.

Call both within a transaction and under the project's lock, with batches of up to a few thousand calls.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from msgspec import structs

from inspector.conversations.models import NO_TIME, StoredVerdict
from inspector.conversations.outcomes import outcome_of
from inspector.conversations.search.forgetting import forget_calls
from inspector.conversations.storage import rows, sums
from inspector.conversations.storage.labels import NewLabels, drop_unused_sets, forget_labels
from inspector.conversations.storage.store import Store
from inspector.conversations.storage.summaries import TURN, Summaries, Turn, model_name
from inspector.conversations.storage.verdict_blobs import encode_verdict
from inspector.engine.calls.call import Call
from inspector.engine.catalog import Catalog, catalog
from inspector.engine.reports.finding_keys import finding_key
from inspector.engine.reports.monthly import hour_of
from inspector.engine.reports.sums import sums_of
from inspector.engine.verdict import Verdict

_COLUMNS = (*TURN, "project_id", "hour", "finding", "application", "labels", "events", *sums.SUMS, "data")


def save_verdicts(store: Store, judged: Sequence[tuple[Verdict, Call]]) -> None:
    """New verdicts, and replacements for stored ones. Their calls must be stored already."""
    project, facts = store.project.pk, catalog()
    calls = {verdict.call: call for verdict, call in judged}
    labels = NewLabels(store.project, {pk: call.all_labels for pk, call in calls.items()})
    new = {verdict.call: _row(project, verdict, labels.sets[verdict.call], facts) for verdict, _ in judged}
    _replace(store, new, list(new.values()), calls)
    labels.save({hour_of(row[0]) for row in new.values()})


def remove_verdicts(store: Store, call_ids: Collection[int]) -> None:
    """Before these calls are deleted. Those without a verdict are passed over."""
    _replace(store, call_ids, [], {})


def reword_verdict(verdict: Verdict) -> None:
    """For a change to what it quotes, which no column and no sum depends on."""
    StoredVerdict.objects.filter(pk=verdict.call).update(data=encode_verdict(verdict))


def _replace(store: Store, call_ids: Collection[int], new: list[tuple[Any, ...]], calls: Mapping[int, Call]) -> None:
    """What leaves is taken off the sums as it was stored, whatever today's prices and rules would make of it."""
    found = rows.select(StoredVerdict, (*TURN, "labels", "project_id"), "call_id", call_ids)
    found = [row for row in found if row[-1] == store.project.pk]
    gone: list[Turn] = [row[: len(TURN)] for row in found]
    gone_ids = [turn[1] for turn in gone]
    conversations = {row[1]: row[len(TURN) - 1] for row in new}
    forget_calls(store.project, [turn[1] for turn in gone if conversations.get(turn[1]) != turn[-1]])
    summaries = Summaries(store, gone, [row[: len(TURN)] for row in new])

    sums.count_conversations(summaries.stored, sums.TAKE_OFF)
    sums.count_calls(gone_ids, sums.TAKE_OFF)
    forget_labels(gone_ids)
    rows.delete(StoredVerdict, gone_ids)
    rows.insert(StoredVerdict, _COLUMNS, new)
    sums.count_calls(calls.keys(), sums.ADD)
    if gone:
        sums.drop_empty(store.project, {hour_of(turn[0]) for turn in gone}, summaries.stored)
        drop_unused_sets(row[-2] for row in found)
    sums.count_conversations(summaries.save(calls), sums.ADD)
    if summaries.stored:
        sums.drop_empty_groups(store.project)


def _row(project: int, verdict: Verdict, labels: int, facts: Catalog) -> tuple[Any, ...]:
    started = NO_TIME if verdict.started is None else verdict.started
    return (
        started,
        verdict.call,
        str(outcome_of(verdict)),
        model_name(verdict.model),
        verdict.conversation,
        project,
        hour_of(started),
        finding_key(verdict),
        verdict.application,
        labels,
        " ".join(verdict.events),
        *structs.astuple(sums_of(verdict, facts)),
        encode_verdict(verdict),
    )
