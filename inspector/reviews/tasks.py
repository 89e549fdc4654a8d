from inspector.engine.fixes import saving, simulated
from inspector.engine.layouts.trial import rewritten
from inspector.jobs.handlers import handler
from inspector.jobs.models import Job, JobError
from inspector.reviews.content import encode, figures_of
from inspector.reviews.models import Estimate
from inspector.reviews.surveying import analysis_of, run_savings, run_survey

handler("survey", queue="imports", repeatable=True)(run_survey)
handler("breakpoint-savings", queue="imports", repeatable=True)(run_savings)


@handler("estimate", queue="imports", repeatable=True)
def run_estimate(job: Job) -> None:
    waiting = Estimate.objects.filter(job=job, stored_figures=None)
    if (estimate := waiting.select_related("revision").first()) is None:
        return
    content = estimate.revision.content
    job.report(0, 0, "Replaying the calls as they were")
    logged = analysis_of(job.project, estimate.revision.call_ids)
    if not (logged.calls and content.before):
        raise JobError("The logged calls were deleted before they could be replayed.")
    before = simulated(logged)
    job.report(0, 0, "Replaying them with the new layout")
    after = logged.simulate(rewritten(logged, content.before, content.after))
    waiting.update(stored_figures=encode(figures_of(before.verdicts, after.verdicts, saving(logged, after))))
