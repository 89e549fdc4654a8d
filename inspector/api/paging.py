"""Every list comes a page at a time."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from django.core.paginator import Paginator
from ninja import Schema
from pydantic import BaseModel, Field

from inspector.engine.jsondata import Json

T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    items: list[T]
    count: int = Field(description="On all pages together.")
    next_page: int | None


class Paging(Schema):
    page: int = Field(1, ge=1, description="From 1.")
    page_size: int = Field(100, ge=1, le=500, description="At most 500.")

    def of(self, found: Any, rows: Callable[[Any], Iterable[Json]] = list) -> Json:
        """`found` is a list or a query set. A page past the last is empty."""
        pages = Paginator(found, self.page_size)
        items = list(rows(pages.page(self.page).object_list)) if self.page <= pages.num_pages else []
        return {
            "items": items,
            "count": pages.count,
            "next_page": self.page + 1 if self.page < pages.num_pages else None,
        }
