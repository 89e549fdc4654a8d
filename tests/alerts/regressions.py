"""Stored misses, and a regression of them as a detector might give it."""

import json
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from inspector.alerts.raising import update_alerts
from inspector.conversations.storage.store import Store
from inspector.engine.examples import LONG, MARKER, call, text
from inspector.engine.regressions.regression import Regression
from inspector.engine.reports.finding_keys import finding_key
from tests.conversations.logs import ingest


def broken(project, ago=timedelta(minutes=10), **fields):
    """Store a conversation with a clock in its system prompt, and give an open regression of it."""
    start = timezone.now() - ago
    times = [start + timedelta(seconds=30 * turn) for turn in range(3)]
    lines = [
        call(turn + 1, system=[text(f"It is {at:%Y-%m-%dT%H:%M:%S}Z. {LONG}") | MARKER])
        | {"timestamp": at.isoformat(), "session_id": f"{start}", "labels": {"app": "support"}}
        for turn, at in enumerate(times)
    ]
    upload = ingest(project, "\n".join(map(json.dumps, lines)).encode())
    last = Store(project).verdicts(call__upload=upload)[-1]
    regression = Regression(
        finding=finding_key(last),
        application=last.application,
        application_name="support",
        cause=last.cause,
        path="system[0]",
        started=times[1],
        ended=None,
        labels={"app": "support", "release": "1.4.0"},
        caller="shop/chat.py:88",
        calls=2,
        avoidable=Decimal("3.49"),
        monthly=Decimal("37.2"),
        summary="support 1.4.0 has had a clock in its system prompt, at shop/chat.py:88. $37 a month.",
    )
    return replace(regression, **fields)


def over(regression, after=timedelta(seconds=30)):
    return replace(regression, ended=regression.started + after)


def raised(project, **fields):
    update_alerts(project, [regression := broken(project, **fields)])
    return regression
