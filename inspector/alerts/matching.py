"""Tell which stored alert a regression is. Its start moves as calls arrive, and a rebuild can change its key."""

from collections.abc import Sequence
from datetime import timedelta

from inspector.alerts.models import Alert
from inspector.engine.regressions.regression import Regression

_SAME_START = timedelta(hours=6)


def matched(regressions: Sequence[Regression], alerts: Sequence[Alert]) -> dict[int, Alert]:
    """By the regression's index. The surest pairs are made first, and no alert serves twice."""
    pairs = [
        (doubt, alert.state != Alert.State.OPEN, abs(alert.started - regression.started), index, number)
        for index, regression in enumerate(regressions)
        for number, alert in enumerate(alerts)
        if _overlap(regression, alert) and (doubt := _doubt(regression, alert)) is not None
    ]
    found: dict[int, Alert] = {}
    taken = set()
    for *_, index, number in sorted(pairs):
        if index not in found and number not in taken:
            found[index] = alerts[number]
            taken.add(number)
    return found


def _overlap(regression: Regression, alert: Alert) -> bool:
    is_later = alert.state != Alert.State.OPEN and regression.started > (alert.ended or alert.last_miss)
    return not is_later and not (regression.ended and regression.ended < alert.started)


def _doubt(regression: Regression, alert: Alert) -> int | None:
    """None if they are not the same. Bodies that arrive late change the cause, and new labels the application."""
    if regression.finding == alert.finding:
        return 0
    same_cause = (regression.cause, regression.path or "") == (alert.cause, alert.path)
    same_application = alert.application == regression.application or (
        alert.application_name == regression.application_name
    )
    if same_cause and same_application:
        return 1
    if (same_cause or same_application) and abs(regression.started - alert.started) <= _SAME_START:
        return 2
    return None
