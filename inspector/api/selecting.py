"""The query parameters that select calls, as pages have them."""

from ninja.errors import HttpError
from pydantic import Field

from inspector.api.paging import Paging
from inspector.engine.reports.selection import Selection, SelectionError


class SelectionQuery(Paging):
    since: str = Field("", description="A date, a time (UTC without a zone), or `24h` or `7d` for that long ago.")
    until: str = Field("", description="Spelled like `since`. A date includes that day; a time is not included.")
    application: str = Field("", description="An `app` label, or an application's id.")
    model: str = ""
    where: list[str] = Field([], description="A label, as in `release=1.4.0`. Repeat it for more.")

    @property
    def selection(self) -> Selection:
        try:
            return Selection.parse(self.since, self.until, self.application, self.model, self.where)
        except SelectionError as error:
            raise HttpError(400, f"{error.field}: {error}") from None
