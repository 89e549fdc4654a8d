from inspector.conversations import pending
from inspector.conversations.analysing import analyse
from inspector.conversations.deleting import delete_calls
from inspector.conversations.importing import import_logs
from inspector.conversations.models import Upload
from inspector.jobs.handlers import handler
from inspector.jobs.lifecycle import enqueue
from inspector.jobs.locks import project_lock
from inspector.jobs.models import Job


def _end_import(job: Job) -> None:
    if upload := Upload.objects.filter(job=job).first():
        pending.discard(upload)
    if job.state != Job.State.DONE and job.project.calls.filter(analysed=False).exists():
        enqueue(job.project, "analyse")


@handler("import", queue="imports", repeatable=True, on_end=_end_import)
def run_import(job: Job) -> None:
    import_logs(job.upload, pending.pending_files(job.upload), job.report)


@handler("analyse", queue="imports", repeatable=True)
def run_analysis(job: Job) -> None:
    with project_lock(job.project):
        analyse(job.project, lambda done, total: job.report(done, total, "Analysing"))


@handler("delete", queue="imports", repeatable=True)
def run_deletion(job: Job) -> None:
    delete_calls(job.project, job.deletion.call_ids, job.deletion.upload)
