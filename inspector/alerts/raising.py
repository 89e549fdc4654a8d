"""Bring a project's alerts in step with its regressions, and decide who is told."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from inspector.alerts import deliveries
from inspector.alerts.matching import matched
from inspector.alerts.models import Alert, Delivery
from inspector.conversations.models import HAS_FINDING, StoredVerdict, Upload, to_nano
from inspector.conversations.storage.acceptances import accepted_keys
from inspector.conversations.storage.expiring import expired_until
from inspector.engine.regressions.regression import Regression
from inspector.projects.models import Project
from inspector.projects.text import storable

NEWS_FOR = timedelta(days=1)  # After its latest miss.
MISSING_FOR = timedelta(hours=1)  # A regression near the threshold may be found again at the next look.


class _Miss(NamedTuple):
    at: datetime
    call: int
    is_demo: bool


def open_alerts(project: Project) -> QuerySet[Alert]:
    """Those that ask for someone's attention."""
    return project.alerts.filter(state=Alert.State.OPEN, missing_since=None).exclude(quiet=Alert.Quiet.ACCEPTED)


@transaction.atomic
def update_alerts(project: Project, regressions: Sequence[Regression]) -> None:
    """Doing it again changes nothing. One process at a time may do it for a project."""
    accepted, stored = accepted_keys(project), list(project.alerts.all())
    known, until = matched(regressions, stored), expired_until(project)
    for index, regression in enumerate(regressions):
        alert = known.get(index) or Alert(project=project)
        if alert.ended and until and alert.started < until and regression.calls <= alert.calls:
            _keep_record(alert, regression, regression.finding in accepted)
        else:
            _follow(alert, regression, _latest_miss(project, regression), regression.finding in accepted)
    for alert in set(stored) - set(known.values()):
        _lose(alert)


def _keep_record(alert: Alert, regression: Regression, is_accepted: bool) -> None:
    """It is over and its calls are expiring. Their sums know less than they did: no minute, line or customer."""
    alert.finding = regression.finding
    if is_accepted:
        alert.quiet = Alert.Quiet.ACCEPTED
    elif alert.quiet == Alert.Quiet.ACCEPTED:
        alert.quiet = "" if alert.times_raised else Alert.Quiet.HISTORY
    alert.save()


def _follow(alert: Alert, regression: Regression, miss: _Miss, is_accepted: bool) -> None:
    is_raised, is_over = alert.times_raised > 0, regression.ended is not None
    awaits_end = is_raised and alert.state == Alert.State.OPEN
    is_news = _is_news(alert, is_over, miss)
    if is_raised and not (awaits_end or is_over or is_news):
        return  # People have heard of its end, which stands until there are new misses.

    _copy(regression, alert)
    alert.state = Alert.State.ENDED if is_over else Alert.State.OPEN
    alert.last_miss, alert.missing_since = miss.at, None
    if is_accepted:
        alert.quiet = Alert.Quiet.ACCEPTED
    elif is_raised or is_news:
        alert.quiet = ""
    else:
        alert.quiet = Alert.Quiet.DEMO if miss.is_demo else Alert.Quiet.HISTORY
    begins = is_news and not is_accepted
    alert.times_raised += begins
    alert.save()

    if begins:
        told = alert.project.destinations.filter(after_call__lt=miss.call)
        # One that came and went between two looks is news only to those who were listening when it came.
        told = told.filter(created_at__lt=alert.started) if is_over else told
        deliveries.queue(alert, Delivery.Event.BEGAN, told)
    if is_over and (awaits_end or begins):
        _tell_of_end(alert)


def _is_news(alert: Alert, is_over: bool, miss: _Miss) -> bool:
    if miss.is_demo or abs(timezone.now() - miss.at) > NEWS_FOR:
        return False
    if alert.times_raised:
        return alert.state != Alert.State.OPEN and not is_over and miss.at > alert.last_miss
    return not (is_over and alert.pk)


def _lose(alert: Alert) -> None:
    """Its regression was not found. What nobody was told of goes with its calls, and the rest stays as a record."""
    if not alert.times_raised:
        alert.delete()
    elif alert.state == Alert.State.OPEN:
        alert.missing_since = alert.missing_since or timezone.now()
        if timezone.now() - alert.missing_since >= MISSING_FOR:
            alert.state, alert.missing_since = Alert.State.WITHDRAWN, None
            _tell_of_end(alert)
        alert.save()


def _tell_of_end(alert: Alert) -> None:
    """Only those whose latest message was its beginning."""
    latest = {one.destination_id: one for one in alert.deliveries.select_related("destination")}.values()
    told = [one.destination for one in latest if one.event == Delivery.Event.BEGAN]
    if alert.quiet != Alert.Quiet.ACCEPTED:
        deliveries.queue(alert, Delivery.Event.ENDED, told)


def _latest_miss(project: Project, regression: Regression) -> _Miss:
    misses = StoredVerdict.objects.filter(HAS_FINDING, project=project, finding=regression.finding)
    if regression.ended:
        misses = misses.filter(started__lte=regression.ended.timestamp() + 1)
    if latest := misses.order_by("-started", "-call").values_list("started", "call", "call__upload__origin").first():
        started, call, origin = latest
        return _Miss(datetime.fromtimestamp(started, UTC), call, origin == Upload.Origin.DEMO)
    return _Miss(regression.ended or regression.started, 0, is_demo=False)  # Retention has left only hourly sums.


def _copy(regression: Regression, alert: Alert) -> None:
    alert.finding, alert.application, alert.cause = regression.finding, regression.application, regression.cause
    alert.started, alert.ended, alert.calls = regression.started, regression.ended, regression.calls
    alert.avoidable_nano, alert.monthly_nano = to_nano(regression.avoidable), to_nano(regression.monthly)
    alert.application_name, alert.summary = storable(regression.application_name), storable(regression.summary)
    alert.path, alert.caller = storable(regression.path or ""), storable(regression.caller)
    alert.labels = {storable(name): storable(value) for name, value in regression.labels.items()}
