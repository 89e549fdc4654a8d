"""Long lists, for Django's paginator."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Model, QuerySet

Ids = Sequence[Any] | QuerySet[Any, int]


class Counted:
    """Sorted ids whose number is known, so that paging does not count them again."""

    def __init__(self, ids: Ids, number: int) -> None:
        self._ids, self._number = ids, number

    def __len__(self) -> int:
        return self._number

    def __getitem__(self, page: slice) -> Sequence[Any]:
        return list(self._ids[page])


class CountedRows(Counted):
    """Only the page's rows are fetched whole. Sorting them all whole takes several times as long."""

    def __init__(self, model: type[Model], ids: Ids, number: int) -> None:
        super().__init__(ids, number)
        self._model = model

    def __getitem__(self, page: slice) -> Sequence[Any]:
        ids = super().__getitem__(page)
        rows = self._model._default_manager.in_bulk(ids)
        return [rows[pk] for pk in ids if pk in rows]
