"""The worker's part of a live run. It sends what the plan holds, in order, and never a paid call twice."""

import time
from dataclasses import replace
from itertools import groupby

from inspector.conversations.models import to_nano
from inspector.conversations.storage.verdict_blobs import encode_verdict
from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Call
from inspector.engine.calls.platforms import CLAUDE_API
from inspector.engine.calls.usage import Usage
from inspector.engine.jsondata import dumps, loads
from inspector.engine.pricing.prices import call_cost
from inspector.experiments.live import upstream
from inspector.experiments.live.addressing import headers_and_body
from inspector.experiments.live.destinations import Unusable, account_to_send
from inspector.experiments.live.spending import reserve
from inspector.experiments.models import Attempt, Run
from inspector.experiments.packing import unpack
from inspector.experiments.plan import CHECKS
from inspector.jobs.models import Job, JobError

State = Attempt.State

# An entry is readable once its writer begins to answer, but reads have been seen to miss for a second after that.
READABLE_AFTER_SECONDS = 2.0
BACK_OFF_SECONDS = (2.0, 5.0, 15.0, 30.0)
LONGEST_BACK_OFF_SECONDS = 120


def why_outdated(run: Run) -> str:
    if run.experiment.has_expired:
        return "Its calls have passed the project's retention."
    if run.plan.checks < CHECKS:
        return "An earlier release prepared this run, without today's safeguards. Start a new run."
    if run.plan.place.platform == CLAUDE_API and run.plan.workspace != run.experiment.project.workspace_id:
        return "The project's workspace has changed since this run was prepared. Start a new run."
    return ""


def send_run(job: Job) -> None:
    """Also goes on with a run that stopped, from its first call without an answer."""
    run = job.run
    if reason := why_outdated(run):
        raise JobError(reason)
    sender = _Sender(job, run)
    for _, sends in groupby(enumerate(run.plan.sends), lambda pair: (pair[1].trial, pair[1].variant)):
        sender.send_variant([position for position, _ in sends])


def mark_unsure(job: Job) -> None:
    """However a job ends, a call that was under way may have been billed."""
    under_way = Attempt.objects.filter(run__job=job, state=State.SENDING)
    under_way.update(state=State.UNSURE, problem="The run stopped while this call was under way.")


class _Sender:
    def __init__(self, job: Job, run: Run) -> None:
        self.job, self.run, self.calls = job, run, unpack(run.calls)
        self.earlier = {attempt.position: attempt for attempt in run.attempts.all()}
        self.position = 0  # Of the call at hand, among the plan's sends.

    def send_variant(self, positions: list[int]) -> None:
        answered: list[Call] = []
        for position in positions:
            self.position, attempt = position, self.earlier.get(position)
            if attempt is None or not (attempt.skipped or attempt.state in (State.ANSWERED, State.REFUSED)):
                attempt = self._send(answered)
            if attempt.state == State.REFUSED:
                return  # The later calls would prove nothing without this one.
            if attempt.state == State.ANSWERED:
                answered.append(self._as_answered(attempt))
                if attempt.verdict is None:
                    attempt.verdict = encode_verdict(Analysis(answered).verdicts[-1])
                    attempt.save(update_fields=["verdict"])

    def _send(self, answered: list[Call]) -> Attempt:
        if answered and answered[-1].usage and answered[-1].usage.written:
            self._wait(READABLE_AFTER_SECONDS, "Waiting until the entry can be read")
        pauses = iter(BACK_OFF_SECONDS)
        while True:
            attempt, answer = self._attempt(answered[-1].message_id if answered else "")
            if answer.state in (State.ANSWERED, State.REFUSED):
                return attempt
            pause = next(pauses, None)
            if not answer.busy or pause is None or (answer.retry_after or 0) > LONGEST_BACK_OFF_SECONDS:
                raise JobError(answer.problem)
            self._wait(answer.retry_after or pause, "The API is busy, so the run waits")

    def _attempt(self, previous_id: str) -> tuple[Attempt, upstream.Answer]:
        try:
            account = account_to_send(self.run, self.job.project)  # Each time, so that removing it stops the run.
        except Unusable as error:
            raise JobError(str(error)) from None
        place, model = self.run.plan.place, self.run.plan.sends[self.position].model
        headers, body = headers_and_body(self.calls[self.position], place.platform, model)
        if "diagnostics" in body:
            body["diagnostics"] = {"previous_message_id": previous_id or None}
        workspace = {"anthropic-workspace-id": self.run.plan.workspace} if self.run.plan.workspace else {}
        self._report("Sending")
        attempt = reserve(self.job, self.run, self.position)
        answer = upstream.send(place, account, body, headers | workspace, lambda: self._report("Sending"))
        self._settle(attempt, answer)
        return attempt, answer

    def _settle(self, attempt: Attempt, answer: upstream.Answer) -> None:
        attempt.state, attempt.problem = answer.state, answer.problem
        attempt.duration_ms, attempt.first_byte_ms = answer.duration_ms, answer.first_byte_ms
        if answer.state == State.ANSWERED:
            attempt.response = dumps(answer.message)
            call = self._as_answered(attempt)
            usage = call.usage or Usage()
            attempt.tokens = usage.prompt + usage.output
            if (cost := to_nano(call_cost(call, usage))) is not None:
                attempt.cost_nano = cost
        elif answer.state != State.UNSURE:
            attempt.cost_nano = attempt.tokens = 0
        attempt.save()

    def _as_answered(self, attempt: Attempt) -> Call:
        return replace(
            self.calls[attempt.position],
            response=loads(bytes(attempt.response or b"null")),
            started=attempt.started,
            duration_ms=attempt.duration_ms,
            first_byte_ms=attempt.first_byte_ms,
        )

    def _wait(self, seconds: float, stage: str) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._report(stage)
            time.sleep(min(left, 0.25))

    def _report(self, stage: str) -> None:
        self.job.report(self.position, len(self.calls), stage)
