"""What a destination is told. It is made from an `Alert` alone, so no text of a prompt can get in."""

from datetime import datetime
from decimal import Decimal
from typing import Any, TypedDict

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from inspector.alerts.models import Alert, Delivery, Destination
from inspector.engine.calls.readable import one_line
from inspector.engine.figures import counted, dollars

_LONGEST_NAME, _LONGEST_LINE = 80, 800


class Message(TypedDict):
    type: str
    timestamp: str
    title: str
    lines: list[str]
    link: str  # The words for `url`.
    url: str
    data: dict[str, Any]


def about(alert: Alert, event: Delivery.Event, destination: Destination) -> Message:
    where = f"{one_line(alert.application_name, _LONGEST_NAME)} ({one_line(alert.project.name, _LONGEST_NAME)})"
    so_far = counted(alert.calls, "call") + (f", {dollars(alert.avoidable)} avoidable" if alert.avoidable else "")
    if alert.state == Alert.State.WITHDRAWN:
        title = f"Cache regression no longer found in {where}"
        lines = ["The stored calls no longer show it, as when some are deleted or expire. It may not be fixed."]
        link, path = "See the alerts", reverse("alerts", args=[alert.project.slug])
    elif event == Delivery.Event.ENDED and alert.ended:
        title = f"Cache regression ended in {where}"
        lines = [alert.summary, f"It struck {counted(alert.calls, 'call')}."]
        link, path = "See the finding", alert.finding_path
    else:
        title = f"Cache regression began in {where}"
        lines = [alert.summary, f"So far: {so_far}."]
        link, path = "See the finding and its fix", alert.finding_path
    return _message(event, destination, title, lines, link, path, _fields(alert))


def for_a_test(destination: Destination) -> Message:
    title = f"Test from Prefix Inspector ({one_line(destination.project.name, _LONGEST_NAME)})"
    lines = ["You will be told here when a cache regression begins, and when it ends."]
    path = reverse("alerts", args=[destination.project.slug])
    return _message(Delivery.Event.TEST, destination, title, lines, "See the alerts", path, {})


def _message(
    event: str, destination: Destination, title: str, lines: list[str], link: str, path: str, fields: dict[str, Any]
) -> Message:
    url = (settings.PUBLIC_URL or destination.site) + path
    return Message(
        type=str(event),
        timestamp=_moment(timezone.now()),
        title=title,
        lines=[one_line(line, _LONGEST_LINE) for line in lines],
        link=link,
        url=url,
        data={"project": destination.project.slug, "url": url} | fields,
    )


def _fields(alert: Alert) -> dict[str, Any]:
    """Named as in the report's `regressions`."""
    return {
        "alert": str(alert.uid),
        "application": alert.application_name,
        "cause": alert.cause,
        "path": alert.path or None,
        "started": _moment(alert.started),
        "ended": alert.ended and _moment(alert.ended),
        "withdrawn": alert.state == Alert.State.WITHDRAWN,
        "labels": alert.labels,
        "caller": alert.caller or None,
        "calls": alert.calls,
        "avoidable_usd": _usd(alert.avoidable),
        "monthly_usd": _usd(alert.monthly),
        "summary": alert.summary,
    }


def _moment(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")


def _usd(amount: Decimal | None) -> float | None:
    return None if amount is None else float(round(amount, 6))
