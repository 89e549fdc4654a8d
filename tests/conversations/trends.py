"""Three days of a shop whose second release has a clock in its prompt."""

from dataclasses import replace

from inspector.conversations.pages.findings import listed_findings
from inspector.conversations.storage.store import Store
from inspector.engine.reports.selection import EVERYTHING
from tests.engine.applications.traffic import DAY, HOUR, fortnight
from tests.engine.traffic import START


def shop(*, fixed=True, app="shop"):
    """A chat every two hours. The clock runs from 2 Dec 09:00, and if it is fixed until 3 Dec 09:00."""
    calls = fortnight(DAY, 2 * DAY if fixed else 3 * DAY, days=3, every=2 * HOUR)

    def labels(number, call):
        day = min((call.started - START).days, 2 if fixed else 1)
        own = {"release": f"1.{day}", "customer": ("cedar", "<i>oak", "cedar")[number // 2 % 3]}
        return own | ({"app": app} if app else {})

    return [replace(call, labels=labels(n, call), caller="shop/chat.py:88") for n, call in enumerate(calls)]


def clock(project, selection=EVERYTHING):
    (found,) = (one for one in listed_findings(Store(project), selection) if "/time/" in one.key)
    return found
