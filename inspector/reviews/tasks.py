from inspector.jobs.handlers import handler
from inspector.reviews.pricing import run_estimate, run_savings
from inspector.reviews.surveying import run_survey

handler("survey", queue="imports", repeatable=True)(run_survey)
handler("breakpoint-savings", queue="imports", repeatable=True)(run_savings)
handler("estimate", queue="imports", repeatable=True)(run_estimate)
