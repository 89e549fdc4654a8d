"""Verdicts written by hand, which are far quicker to make than calls are to judge."""

from datetime import UTC, datetime
from decimal import Decimal
from itertools import count

from inspector.engine.calls.usage import Usage
from inspector.engine.regressions.find import regressions_in
from inspector.engine.regressions.logged import LoggedTraffic
from inspector.engine.verdict import Verdict

HOUR = 3600
START = datetime(2026, 12, 1, tzinfo=UTC).timestamp()
WORKING_HOURS = range(8, 18)


def hours_in(moment):
    return moment and (moment.timestamp() - START) / HOUR


class Log:
    """Times are in hours from its start."""

    def __init__(self):
        self._calls, self._ids = [], count()

    def chat(self, at, cause=None, *, turns=4, missing=range(1, 999), prompt=1, gap=40, app="shop", **labels):
        """With a cause, the turns in `missing` miss."""
        first = None
        for turn in range(turns):
            call, missed = next(self._ids), cause and turn in missing
            first = call if first is None else first
            verdict = Verdict(call, first, turn, START + at * HOUR + gap * turn, "claude-opus-5-5", follows=turn > 0)
            verdict.app, verdict.prompt, verdict.idle = app, prompt, gap if turn else None
            verdict.billed = Usage(3, 0, 3000) if missed or not turn else Usage(3, 2800, 200)
            verdict.cost, verdict.avoidable = Decimal("0.02"), Decimal("0.01" if missed else 0)
            if missed:
                verdict.cause, verdict.place = cause, "system[0]"
            self._calls.append((verdict, labels | ({"app": app} if app else {}), "shop/chat.py:88"))
        return self

    def days(self, first, last, cause=None, *, an_hour=2, hours=WORKING_HOURS, **how):
        """From the start of one day to that of another."""
        for day in range(first, last):
            for hour in hours:
                for place in range(an_hour):
                    self.chat(24 * day + hour + 0.9 * place / an_hour, cause, **how)
        return self

    def arriving(self):
        traffic = LoggedTraffic()
        for call in sorted(self._calls, key=lambda call: call[0].order):
            traffic.add(*call)
            yield call[0], traffic

    def regressions(self):
        *_, (_, traffic) = self.arriving()
        return regressions_in(traffic)
