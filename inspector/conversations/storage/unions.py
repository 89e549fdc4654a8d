"""A UNION that can still be filtered and grouped, which Django's own cannot."""

from typing import Any

from django.db.models import QuerySet
from django.db.models.sql.datastructures import BaseTable


def rows_of_both(first: QuerySet[Any, Any], *others: QuerySet[Any, Any]) -> QuerySet[Any]:
    """Each gives the values of all columns of the first one's model. Their union takes the place of its table."""
    found: QuerySet[Any] = first.model._default_manager.all()
    alias = found.query.get_initial_alias()
    found.query.alias_map[alias] = _Union(first.model._meta.db_table, alias, first.union(*others, all=True))
    return found


class _Union(BaseTable):
    def __init__(self, table_name: str, alias: str, rows: QuerySet[Any, Any]) -> None:
        super().__init__(table_name, alias)
        self._rows = rows

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        sql, parameters = self._rows.query.clone().get_compiler(connection=connection).as_sql()
        return f"({sql}) {compiler.quote_name_unless_alias(self.table_alias)}", tuple(parameters)

    def relabeled_clone(self, change_map: dict[Any, str]) -> "_Union":
        return _Union(self.table_name, change_map.get(self.table_alias, str(self.table_alias)), self._rows)
