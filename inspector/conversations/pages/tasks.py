"""The task of a stored finding."""

from functools import partial

from inspector.conversations.pages.findings import finding_key_of, listed_findings
from inspector.conversations.storage.remaining import fullest_call
from inspector.conversations.storage.store import Store
from inspector.engine.calls.call import Call
from inspector.engine.reports.selection import EVERYTHING, Selection
from inspector.engine.tasks.task import task


def stored_task(store: Store, finding_id: str, selection: Selection) -> str | None:
    """For the selected calls, or for all if it has none of those. None if there is no such finding, or it expired."""
    key = finding_key_of(store.project, finding_id)
    for tried in dict.fromkeys((selection, EVERYTHING)) if key else ():
        if finding := next((one.finding for one in listed_findings(store, tried) if one.key == key), None):
            return task(finding, partial(remaining_call, store))
    return None


def remaining_call(store: Store, call_id: int) -> Call | None:
    return next((fullest_call(store, verdict) for verdict in store.verdicts(pk=call_id)), None)
