from inspector.jobs.handlers import handler
from inspector.jobs.models import Job
from inspector.web import project_deletion, retention


@handler("expire", queue="imports", repeatable=True, due=retention.projects_with_expired_text, turn="calls")
def run_retention(job: Job) -> None:
    retention.remove_expired(job)


@handler("delete-project", queue="imports", repeatable=True, due=project_deletion.closed_projects)
def run_project_deletion(job: Job) -> None:
    project_deletion.remove_rows(job)
