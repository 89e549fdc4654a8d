from datetime import timedelta

import pytest
from django.utils import timezone

from inspector.conversations.models import HourSums
from inspector.conversations.storage.expiring import hours_with_calls
from inspector.experiments.drafts import open_draft
from inspector.jobs.models import Job
from inspector.jobs.schedule import queue_due
from tests.conversations.logs import ingest, stored_calls, stored_text
from tests.engine.bodies import MARK, text, user
from tests.engine.traffic import POLICY, history, turn
from tests.support.stored import tables_holding

RETENTION = "/p/default/settings/retention/"


def days_ago(days):
    return timezone.now() - timedelta(days=days)


def said(words, age):
    return turn([user(words)], None, logged={} if age is None else {"started": days_ago(age)})


def kept(project):
    return sorted(project.conversations.values_list("title", flat=True))


@pytest.fixture
def keep_for(client, run_jobs):
    def choose(days):
        assert client.post(RETENTION, {"days": days, "confirmed": ""}).status_code == 302
        queue_due()
        run_jobs()

    return choose


def test_older_calls_go_with_their_text_and_other_projects_keep_theirs(project, other_project, keep_for):
    for one in (project, other_project):
        ingest(one, [said("ancient", 31.1), said("borderline", 29.9), said("fresh", 0)])

    keep_for(30)

    assert kept(project) == ["borderline", "fresh"]
    assert b"ancient" not in stored_text(project)
    assert b"ancient" in stored_text(other_project)
    assert [line.summary for line in project.activities.all()] == [
        "Deleted 1 call older than 30 days",
        "Chose to keep calls for 30 days",
    ]


def test_a_call_without_a_time_stays_while_a_recent_upload_holds_it(project, keep_for):
    ingest(project, [said("again", None)], "old.jsonl")
    project.uploads.update(created_at=days_ago(9))
    ingest(project, [said("again", None)], "new.jsonl")

    keep_for(7)

    assert kept(project) == ["again"]


def test_a_call_without_a_time_goes_by_its_upload_and_an_emptied_upload_goes_too(project, keep_for):
    ingest(project, [said("old", None)], "old.jsonl")
    ingest(project, [said("timed", 1)], "timed.jsonl")
    project.uploads.update(created_at=days_ago(9))
    ingest(project, [said("new", None)], "new.jsonl")

    keep_for(7)

    assert kept(project) == ["new", "timed"]
    assert sorted(project.uploads.values_list("name", flat=True)) == ["new.jsonl", "timed.jsonl"]


def test_a_setting_that_would_delete_asks_first_and_names_the_copies(client, project):
    ingest(project, [said("ancient", 40), said("fresh", 0)])
    draft = open_draft(project, project.calls.earliest("started").pk, "")

    page = client.post(RETENTION, {"days": 30}).text

    assert "This deletes 1 call now" in page
    assert draft.get_absolute_url() in page
    project.refresh_from_db()
    assert project.retention_days is None
    assert client.post(RETENTION, {"days": 50}).status_code == 302


def test_a_setting_taken_back_before_the_job_runs_deletes_nothing(client, project, run_jobs):
    ingest(project, [said("ancient", 40)])
    client.post(RETENTION, {"days": 30, "confirmed": ""})
    queue_due()
    assert Job.objects.filter(kind="expire").exists()

    client.post(RETENTION, {"days": ""})
    run_jobs()

    assert len(stored_calls(project)) == 1


def hourly(project):
    return sorted(HourSums.objects.filter(project=project).values_list("hour", "finding", "calls", "cost_nano"))


def test_hourly_sums_outlive_their_calls_and_count_a_log_once_however_often_it_comes(project, keep_for):
    log = [said("ancient", 40), said("old", 35), said("fresh", 0)]
    ingest(project, log)
    before = hourly(project)

    keep_for(30)
    assert (kept(project), hourly(project)) == (["fresh"], before)

    ingest(project, log, "again.jsonl")
    project.jobs.filter(kind="expire").delete()
    keep_for(30)
    assert (kept(project), hourly(project)) == (["fresh"], before)
    assert [one.calls for one in hours_with_calls(project)] == [1]


def test_a_verdict_stops_quoting_a_call_that_has_expired(project, keep_for):
    def with_system(number, words, age):
        return turn(history(number), None, system=[text(f"{words} {POLICY}") | MARK], logged={"started": days_ago(age)})

    ingest(project, [with_system(1, "You serve Zebedee.", 32), with_system(2, "You serve anyone.", 29)])
    assert "StoredVerdict.data" in tables_holding("Zebedee")

    keep_for(30)

    assert (len(kept(project)), tables_holding("Zebedee")) == (1, set())


@pytest.mark.parametrize("days", ["0", "-1", "1.5", "soon", "9" * 30])
def test_a_bad_number_of_days_is_refused(client, project, days):
    assert "errorlist" in client.post(RETENTION, {"days": days}).text
    project.refresh_from_db()
    assert project.retention_days is None
