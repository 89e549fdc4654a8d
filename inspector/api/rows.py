"""Stored things as plain data, for the JSON API and the CSV tables alike."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from django.db.models import Q, QuerySet, Sum

from inspector.conversations.models import (
    HAS_FINDING,
    IN_TIME_INDEX,
    Conversation,
    ExpiredHour,
    StoredVerdict,
    Upload,
)
from inspector.conversations.pages.findings import ListedFinding, listed_findings, with_who
from inspector.conversations.pages.group_table import Group, group_titles
from inspector.conversations.storage.expiring import hours_with_calls
from inspector.conversations.storage.labels import labels_of_calls
from inspector.conversations.storage.remaining import fullest_call
from inspector.conversations.storage.selected import selected_verdicts, summed_rows
from inspector.conversations.storage.store import CALLS_A_QUERY, IDS_A_QUERY, VERDICT_ORDER, Store, batches
from inspector.engine.jsondata import Json
from inspector.engine.reports.finding_keys import finding_key
from inspector.engine.reports.json_report import call_json, finding_json
from inspector.engine.reports.selection import EVERYTHING, Selection
from inspector.engine.reports.sums import Sums
from inspector.formats.reading import unread_warning
from inspector.jobs.models import Job
from inspector.projects.models import Project

GROUP_BY_WHAT = "Say what to group by: application, model, day or the name of a label."


def upload_row(upload: Upload) -> Json:
    """An upload without a job was stored by a command or by the recorder."""
    job = upload.job or Job(state=Job.State.DONE)
    stored: tuple[str, ...] = ("id", "name", "origin", "created_at", "added", "merged", "repeated", "deleted")
    stored += ("report_rows", "skipped_count", "skipped", "unread", "files")
    state = {"state": job.state, "percent": job.percent, "error": job.error or None}
    has_ended = job.state == Job.State.DONE and (upload.job or upload.files or upload.skipped)
    if has_ended and not (upload.calls_read or upload.deleted or upload.report_rows):
        state |= {"state": Job.State.FAILED, "error": "No calls to the Messages API could be read."}
    elif upload.unread and not job.error:
        state["error"] = unread_warning(len(upload.unread))
    return {name: getattr(upload, name) for name in stored} | state


def conversation_rows(conversations: Iterable[Conversation]) -> Iterator[Json]:
    for batch in batches(conversations, IDS_A_QUERY):
        labels = labels_of_calls([one.first_call_id for one in batch])
        yield from (_conversation_row(one) | {"labels": labels.get(one.first_call_id, {})} for one in batch)


def _conversation_row(conversation: Conversation) -> Json:
    stored = ("title", "model", "started", "ended", "calls", "misses", "prompt", "read", "paid_again", "estimated")
    return {name: getattr(conversation, name) for name in stored} | {
        "id": conversation.pk,
        "refused_calls": conversation.errors,
        "unpriced_calls": conversation.unpriced,
        "cost_usd": _dollars(conversation.cost),
        "avoidable_usd": _dollars(conversation.avoidable),
    }


def group_rows(project: Project, by: str, groups: Iterable[tuple[str, Sums]]) -> Iterator[Json]:
    by_key = dict(groups)
    for key, title in group_titles(project, by, list(by_key)).items():
        group = Group(title, sums := by_key[key])
        yield {name: getattr(sums, name) for name in ("calls", "misses", "uncached", "read", "written")} | {
            "value": key or None,
            "name": title,
            "hit_rate": sums.read / sums.prompt if sums.prompt else None,
            "cost_usd": _dollars(group.cost),
            "avoidable_usd": _dollars(group.avoidable),
            "estimated": bool(sums.estimated),
        }


def call_ids(store: Store, selection: Selection = EVERYTHING, **filters: object) -> QuerySet[StoredVerdict, int]:
    """In replay order. A call is listed once it is analysed."""
    # Only the whole project and a finding are many calls, and each has an index that is in order.
    indexed = {(): IN_TIME_INDEX, ("finding__in",): HAS_FINDING}.get(tuple(filters), Q())
    found = selected_verdicts(store.project, selection).filter(indexed, **filters)
    return found.order_by(*VERDICT_ORDER).values_list("pk", flat=True)


def call_count(store: Store, selection: Selection, **filters: object) -> int:
    """How many `call_ids` gives, from the sums where those have just these calls."""
    project = store.project
    if "conversation" in filters or (selection.narrows and ExpiredHour.objects.filter(project=project).exists()):
        return call_ids(store, selection, **filters).count()
    sums = summed_rows(project, selection) if selection.narrows else hours_with_calls(project)
    return int(sums.filter(**filters).aggregate(found=Sum("calls", default=0))["found"])


def call_rows(store: Store, ids: Iterable[int]) -> Iterator[Json]:
    for batch in batches(ids, CALLS_A_QUERY):
        verdicts = {verdict.call: verdict for verdict in store.verdicts(pk__in=batch)}
        for call_id, call in store.calls(verdicts):
            verdict = verdicts[call_id]
            whole = call if verdict.continues is None else fullest_call(store, verdict)
            yield call_json(whole, verdict, "") | {
                "id": call_id,
                "conversation": verdict.conversation,
                "reference": verdict.reference,
                "finding": finding_key(verdict) or None,
                "request_id": call.request_id or None,
                **{
                    name: getattr(call, name)
                    for name in ("started", "duration_ms", "first_byte_ms", "status", "cut_short")
                },
            }


def findings(store: Store, selection: Selection = EVERYTHING, state: str = "") -> list[ListedFinding]:
    """The dearest first. Those whose calls have all expired lack what a row must have."""
    return [one for one in listed_findings(store, selection) if one.finding and state in ("", one.state)]


def finding_rows(store: Store, selection: Selection, listed: Sequence[ListedFinding]) -> Iterator[Json]:
    for one in with_who(store.project, selection, listed):
        assert one.finding
        stop, acceptance = one.stop, one.acceptance
        yield finding_json(one.finding) | {
            "key": one.key,
            "id": one.id,
            "dearest_call": one.finding.dearest.call,
            "monthly_usd": _dollars(one.monthly),
            "state": one.state.value,
            "affected": [label.to_json() for label in one.who.labels],
            "sampled_labels": sorted(one.who.sampled),
            "caller": next(iter(one.callers), None),
            "calls_since": stop and stop.calls_since,
            "saved_usd": stop and _dollars(stop.saved),
            "monthly_saving_usd": stop and _dollars(stop.monthly_saving),
            "accepted_reason": acceptance and acceptance.reason,
            "accepted_by": (acceptance and acceptance.by) or None,
            "accepted_at": acceptance and acceptance.at,
        }


def _dollars(amount: Decimal | None) -> float | None:
    return None if amount is None else float(amount)
