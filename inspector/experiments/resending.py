"""A simulated resend of a draft. It needs no key and no network."""

import msgspec
from django.db import transaction

from inspector.engine.analysis import Analysis
from inspector.experiments.drafts import Draft
from inspector.experiments.models import Experiment, Run, Variant
from inspector.experiments.packing import pack, unpack
from inspector.experiments.plan import SENT_TWICE, Plan, Send
from inspector.experiments.sides import sides_of
from inspector.jobs.lifecycle import enqueue
from inspector.jobs.models import Job

_NOTE = "Both sides start from a cold cache, and keep the logged times and the sizes that the API reported."


@transaction.atomic
def resend_simulated(experiment: Experiment, variant: Variant) -> Run:
    sides = sides_of(experiment, [variant], [0, 1])
    sends = [Send(0, side, turn, call_id) for side in (0, 1) for turn, call_id in enumerate(experiment.call_ids)]
    draft = Draft(experiment, variant)
    cautions = (SENT_TWICE,) if draft.has_no_predecessor else ()
    return experiment.runs.create(
        live=False,
        stored_plan=msgspec.json.encode(Plan(tuple(sides), tuple(sends), (_NOTE,), cautions, draft.refusal)),
        calls=pack(call for calls in sides.values() for call in calls),
        job=enqueue(experiment.project, "resend"),
    )


def simulate_run(job: Job) -> None:
    if run := Run.objects.filter(job=job).first():
        calls = unpack(run.calls)
        logged = Analysis(calls[:2])
        verdicts = [verdict for side in (calls[:2], calls[2:]) for verdict in logged.simulate(side).verdicts]
        Run.objects.filter(pk=run.pk).update(predictions=msgspec.msgpack.encode(verdicts))
