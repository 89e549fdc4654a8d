"""All share the queue for live runs, so that a large upload never keeps a person waiting for one."""

from inspector.experiments.live.sending import mark_unsure, send_run
from inspector.experiments.resending import simulate_run
from inspector.experiments.simulation import simulate
from inspector.jobs.handlers import handler

handler("simulate", queue="live", repeatable=True)(simulate)
handler("resend", queue="live", repeatable=True)(simulate_run)
handler("send_live", queue="live", repeatable=False, on_end=mark_unsure)(send_run)
