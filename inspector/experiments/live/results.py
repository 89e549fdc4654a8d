"""Take the file that a before-and-after script wrote as the result of its run."""

import hashlib
import hmac
import json
import re
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from typing import IO, Annotated, Any, Literal

import msgspec
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from msgspec import Meta, Struct, structs

from inspector.conversations.storage.verdict_blobs import encode_verdict
from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Call
from inspector.engine.calls.readable import one_line
from inspector.engine.edits import EditError
from inspector.engine.figures import counted
from inspector.engine.jsondata import as_dict, dumps, loads, printable
from inspector.experiments.live.addressing import addressed
from inspector.experiments.live.script import data_of
from inspector.experiments.live.upstream import not_served
from inspector.experiments.models import Attempt, Experiment, Run
from inspector.experiments.packing import unpack
from inspector.formats.masking import mask, mask_url
from inspector.projects.activity import ActivityKind, name_of, record_activity
from inspector.projects.cloud_forms import AWS_REGION, GOOGLE_REGION

LARGEST_RESULT = 4 * 1024**2
_NOT_A_RESULT = "That is not a result of the script, or it was cut short. Choose the file run-{}-result.json."
_EDITED = "That file, or the script that wrote it, has been edited. Download the script again and run it unchanged."
_REPEATED = "This run has its result already. To measure again, get a new script."


class _Sent(Struct):
    status: int
    started: Annotated[datetime, Meta(tz=True)]
    duration_ms: Annotated[int, Meta(ge=0, lt=2**31)]
    message: dict[str, Any] = {}
    said: str = ""


class _Result(Struct):
    format: Literal[1]
    run: int
    script: str
    destination: Annotated[str, Meta(max_length=300)]
    region: str
    calls: list[_Sent]
    finished: bool
    check: str


def import_result(run: Run, file: IO[bytes], user: User | None) -> None:
    """Raises `EditError`, with nothing stored. No cost is set against the project's cap, since others paid."""
    if run.confirmed_at:
        raise EditError(_REPEATED)
    result = _read(run, file.read(LARGEST_RESULT + 1))
    attempts, project = _attempts(run, result), run.experiment.project
    destination = printable(mask_url(result.destination))[:500]
    with transaction.atomic():
        # Retention locks the same row, so nothing is added to an experiment that it has emptied.
        if not Experiment.objects.select_for_update().filter(pk=run.experiment_id, after_expiry=None).exists():
            raise EditError("Its calls have passed the project's retention.")
        waiting = Run.objects.filter(pk=run.pk, confirmed_at=None)
        if not waiting.update(confirmed_at=timezone.now(), confirmed_by=name_of(user), destination=destination):
            raise EditError(_REPEATED)
        for attempt, sent in zip(Attempt.objects.bulk_create(attempts), result.calls, strict=True):
            attempt.started = sent.started  # Creating it has set the present time.
        Attempt.objects.bulk_update(attempts, ["started"])
        summary = f"Imported the result of {counted(len(attempts), 'call')} sent elsewhere, to {destination}"
        record_activity(project, user, ActivityKind.LIVE_SEND, summary, run.get_absolute_url())


def _read(run: Run, data: bytes) -> _Result:
    try:
        written = as_dict(json.loads(data)) if len(data) <= LARGEST_RESULT else {}
        result = msgspec.convert(written, _Result)
    except (ValueError, RecursionError, msgspec.ValidationError):
        raise EditError(_NOT_A_RESULT.format(run.pk)) from None
    if result.script != run.plan.script_id:
        whose = "another server's run" if result.run == run.pk else f"run {result.run}"
        raise EditError(f"That is the result of {whose}. Import it on the page that gave you its script.")
    del written["check"]
    check = hmac.new(data_of(run).encode(), json.dumps(written, sort_keys=True).encode(), hashlib.sha256)
    if result.check != check.hexdigest():
        raise EditError(_EDITED)
    if not result.finished:
        answered = sum(sent.status == 200 for sent in result.calls)
        raise EditError(
            f"The script stopped after {answered} of {counted(len(run.plan.sends), 'call')}, so nothing was imported. "
            "Mend what it reported, move the file away and run it again."
        )
    return result


def _attempts(run: Run, result: _Result) -> list[Attempt]:
    """The results are in the plan's order, without the calls of a variant that follow a refused one."""
    plan, calls, results, attempts = run.plan, unpack(run.calls), iter(result.calls), []
    known_region = re.fullmatch(f"{AWS_REGION}|{GOOGLE_REGION}", result.region)
    place = structs.replace(plan.place, region=result.region if known_region else "")  # For its prices.
    for _, sends in groupby(enumerate(plan.sends), lambda pair: (pair[1].trial, pair[1].variant)):
        answered: dict[Call, Attempt] = {}
        for position, send in sends:
            if (sent := next(results, None)) is None:
                raise EditError(_EDITED)
            attempts.append(attempt := _attempt(run, position, sent))
            if attempt.state != Attempt.State.ANSWERED:
                break
            call = addressed(calls[position], place, send.model)
            response = loads(bytes(attempt.response or b""))
            answered[replace(call, response=response, started=sent.started, duration_ms=sent.duration_ms)] = attempt
        analysis = Analysis(answered)
        for call, verdict in zip(analysis.calls, analysis.verdicts, strict=True):
            answered[call].verdict = encode_verdict(verdict)
    if len(attempts) != len(result.calls):
        raise EditError(_EDITED)
    return attempts


def _attempt(run: Run, position: int, sent: _Sent) -> Attempt:
    attempt = Attempt(project=run.experiment.project, run=run, position=position, cost_nano=0, tokens=0)
    attempt.duration_ms = sent.duration_ms
    if sent.status != 200:
        answer = not_served(sent.status, one_line(loads(mask(dumps(sent.said))), 1000))
        attempt.state, attempt.problem = answer.state, answer.problem
    elif isinstance(as_dict(sent.message.get("usage")).get("input_tokens"), int):
        attempt.state, attempt.response = Attempt.State.ANSWERED, mask(dumps(sent.message))
    else:
        raise EditError(_EDITED)
    return attempt
