"""The tables of sums. Each is changed by adding some stored rows to it, or by taking them off."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django.db import connection
from django.db.models import Model, QuerySet, Sum

from inspector.conversations.models import (
    CallLabel,
    Conversation,
    ConversationSums,
    GroupSums,
    HourSums,
    LabelSums,
    StoredVerdict,
)
from inspector.conversations.storage.rows import listed
from inspector.engine.reports.sums import Sums
from inspector.projects.models import Project

SUMS = Sums.__struct_fields__
ADD, TAKE_OFF = 1, -1

_VERDICTS, _CONVERSATIONS, _PARTS = (model._meta.db_table for model in (StoredVerdict, Conversation, ConversationSums))
_BY_KIND: dict[type[Model], str] = {HourSums: "hour", ConversationSums: "conversation"}


def sums_named(names: Sequence[str], values: Sequence[Any]) -> Sums:
    """From a row of SQL sums, which PostgreSQL gives as decimals. Those that are not named stay 0."""
    return Sums(**dict(zip(names, map(int, values), strict=True)))


def summed_by(column: str, rows: QuerySet[Any], names: Sequence[str] = SUMS) -> dict[str, Sums]:
    """The sums of these rows for each value of a column."""
    grouped = rows.values_list(column).annotate(*[Sum(name) for name in names])
    return {key: sums_named(names, sums) for key, *sums in grouped}


def count_calls(call_ids: Collection[int], sign: int) -> None:
    """Add the stored verdicts of these calls to the sums by the hour and by conversation, or take them off."""
    if not call_ids:
        return
    rows = f"{_VERDICTS} AS part WHERE call_id IN ({listed(call_ids)})"
    for table, own in _BY_KIND.items():
        _count(table, _kind(own), rows, sign)


def count_hours(call_ids: Collection[int], sign: int) -> None:
    if call_ids:
        _count(HourSums, _kind("hour"), f"{_VERDICTS} AS part WHERE call_id IN ({listed(call_ids)})", sign)


def count_labels(condition: str, sign: int) -> None:
    """Add verdicts to the sums of their labels, for the rows of `CallLabel`, named `noted`, that meet a condition."""
    name = LabelSums._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            f"""UPDATE {name} SET {", ".join(f"{one} = {name}.{one} + {sign} * change.{one}" for one in SUMS)}
            FROM (
                SELECT label_id, {", ".join(f"SUM({one}) AS {one}" for one in SUMS)}
                FROM {CallLabel._meta.db_table} AS noted JOIN {_VERDICTS} ON call_id = noted.verdict_id
                WHERE {condition} GROUP BY label_id
            ) AS change WHERE id = change.label_id"""
        )


def join_sets(project: Project, successors: Mapping[int, Collection[int]]) -> None:
    """Move the sums and verdicts of some sets of labels to others. Each key takes over from its values."""
    among = f"project_id = {project.pk} AND labels IN ({listed(pk for old in successors.values() for pk in old)})"
    cases = " ".join(f"WHEN labels IN ({listed(old)}) THEN {new}" for new, old in successors.items())
    successor = f"CASE {cases} END"
    with connection.cursor() as cursor:
        for table, own in _BY_KIND.items():
            _count(table, _kind(own) | {"labels": successor}, f"{table._meta.db_table} AS part WHERE {among}", ADD)
            cursor.execute(f"DELETE FROM {table._meta.db_table} WHERE {among}")
        cursor.execute(f"UPDATE {_VERDICTS} SET labels = {successor} WHERE {among}")


def count_conversations(conversation_ids: Collection[int], sign: int) -> None:
    """Add these conversations to their groups: once as they are, and once more under each of their findings."""
    if not conversation_ids:
        return
    ids = listed(conversation_ids)
    rows = f"""(
        SELECT id AS conversation, '' AS finding FROM {_CONVERSATIONS} WHERE id IN ({ids})
        UNION SELECT conversation, finding FROM {_PARTS} WHERE conversation IN ({ids})
    ) AS under
    JOIN {_CONVERSATIONS} AS whole ON whole.id = under.conversation
    JOIN {_PARTS} AS part ON part.conversation = under.conversation
    WHERE whole.id IN ({ids}) AND part.conversation IN ({ids})"""
    key = {
        "project_id": "whole.project_id",
        "finding": "under.finding",
        "first_model": "whole.model",
        "has_misses": "whole.misses > 0",
        "has_errors": "whole.errors > 0",
        "has_several": "whole.calls > 1",
        "synthetic": "whole.synthetic",
        "model": "part.model",
    }
    once = "COUNT(DISTINCT CASE WHEN part.model = whole.model THEN whole.id END)"
    _count(GroupSums, key, rows, sign, conversations=once)


def drop_empty(project: Project, hours: Collection[int], conversation_ids: Collection[int]) -> None:
    """Delete the rows that taking off has left without a call."""
    empty = {
        HourSums: f"project_id = {project.pk} AND hour IN ({listed(hours)})",
        ConversationSums: f"conversation IN ({listed(conversation_ids)})",
    }
    with connection.cursor() as cursor:
        for table, among in empty.items():
            cursor.execute(f"DELETE FROM {table._meta.db_table} WHERE calls = 0 AND {among}")


def drop_empty_groups(project: Project) -> None:
    GroupSums.objects.filter(project=project, calls=0).delete()


def _kind(own: str) -> dict[str, str]:
    return {name: name for name in ("project_id", own, "model", "finding", "application", "labels")}


def _count(table: type[Model], key: Mapping[str, str], rows: str, sign: int, **more: str) -> None:
    """`key` and `more` give an expression for each of the table's own columns. `rows` names the summed rows `part`."""
    name, keys = table._meta.db_table, ", ".join(key.values())
    sums = {column: f"SUM(part.{column})" for column in SUMS} | more
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT INTO {name} ({", ".join([*key, *sums])})
            SELECT {keys}, {", ".join(f"{sign} * {one}" for one in sums.values())} FROM {rows} GROUP BY {keys}
            ON CONFLICT ({", ".join(key)}) DO UPDATE SET
            {", ".join(f"{column} = {name}.{column} + excluded.{column}" for column in sums)}"""
        )
