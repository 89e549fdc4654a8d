"""Rows in bulk, without the ORM. A model instance costs several times its own insert, so an import makes few."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from django.db import connection
from django.db.models import Model

_MOST_PARAMETERS = 900  # Older SQLite builds take 999.


def insert(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """For values that need no conversion: numbers, text and bytes."""
    if not rows:
        return
    target = f"{model._meta.db_table} ({', '.join(map(connection.ops.quote_name, columns))})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)


def select(model: type[Model], columns: Sequence[str], key: str, ids: Iterable[int]) -> list[Any]:
    """The rows whose `key` is among the ids, as the database's driver gives them."""
    if not (among := listed(ids)):
        return []
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(columns)} FROM {model._meta.db_table} WHERE {key} IN ({among})")
        return list(cursor.fetchall())


def update(model: type[Model], ids: Collection[int], **flags: bool) -> None:
    if ids:
        assignments = ", ".join(f"{name} = {flag}" for name, flag in flags.items())
        with connection.cursor() as cursor:
            cursor.execute(f"UPDATE {model._meta.db_table} SET {assignments} WHERE id IN ({listed(ids)})")


def new_ids(model: type[Model], count: int) -> Sequence[int]:
    """Ids that were never given out, for rows that this transaction inserts."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)", [table, count]
            )
            return [pk for (pk,) in cursor.fetchall()]
        cursor.execute("UPDATE sqlite_sequence SET seq = seq + %s WHERE name = %s", [count, table])
        if not cursor.rowcount:
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, count])
        cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        (last,) = cursor.fetchone()
        return range(last - count + 1, last + 1)


def with_digest(model: type[Model], columns: str, project: int, key: str, digests: Sequence[bytes]) -> list[Any]:
    """The project's rows whose `key` is one of the digests."""
    found: list[Any] = []
    select = f"SELECT {columns} FROM {model._meta.db_table} WHERE project_id = %s AND {key}"
    with connection.cursor() as cursor:
        for start in range(0, len(digests), _MOST_PARAMETERS):
            some = digests[start : start + _MOST_PARAMETERS]
            if connection.vendor == "postgresql":
                cursor.execute(f"{select} = ANY(%s)", [project, list(some)])
            else:
                cursor.execute(f"{select} IN ({', '.join(['%s'] * len(some))})", [project, *some])
            found += cursor.fetchall()
    return found


def delete(model: type[Model], ids: Collection[int], key: str = "") -> None:
    """By primary key, unless another is named. Rows that refer to these are left alone."""
    if ids:
        column = key or model._meta.pk.column
        with connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM {model._meta.db_table} WHERE {column} IN ({listed(ids)})")


def listed(numbers: Iterable[int]) -> str:
    """For an `IN (...)`. They are spelled out, since databases limit the number of parameters."""
    return ", ".join(map(int.__repr__, numbers))
