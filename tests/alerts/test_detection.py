"""From a log to a receiver, with the real detector."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from inspector.alerts import detection
from inspector.alerts.models import Alert, Look
from inspector.conversations.ingest.analysing import analyse
from inspector.conversations.models import AnalysisVersion
from inspector.conversations.storage.deleting import delete_calls
from inspector.jobs.lifecycle import enqueue
from inspector.projects import tokens
from inspector.projects.models import Scope
from tests.alerts.conftest import add_address
from tests.alerts.traffic import BROKEN, HEALTHY, MARKERS, MENDED, log
from tests.conversations.logs import ingest
from tests.web.rows import all_rows


@pytest.fixture
def work(run_jobs):
    def work():
        Look.objects.update(rests_until=timezone.now())
        for project in detection.projects_to_look_at():
            enqueue(project, detection.KIND)
        run_jobs()

    return work


def test_it_is_told_once_at_each_end_and_with_no_word_of_a_prompt(
    client, project, webhook, receiver, mail_server, work
):
    add_address(project)
    for stretch, heard in ((HEALTHY, []), (BROKEN, ["began"]), (MENDED, ["began", "ended"])):
        ingest(project, log(stretch))
        work()
        assert receiver.events == heard
        AnalysisVersion.objects.update(version="an earlier one")
        work()
        analyse(project)
        work()
        assert receiver.events == heard

    assert "has had a clock in its system prompt since" in receiver.posted[0].json["text"]
    assert len(mail_server.mails) == 2
    assert client.get(Alert.objects.get().finding_path).status_code == 200
    token = {"Authorization": f"Bearer {tokens.issue(project, Scope.METRICS, 'Prometheus')[1]}"}
    shown = [client.get("/metrics", headers=token).text, client.get("/p/default/alerts/").text]
    sent = [one.body for one in receiver.posted] + [(one.items(), one.get_content()) for one in mail_server.mails]
    stored = [rows for table, rows in all_rows().items() if table.startswith("alerts_") or "hoursums" in table]
    assert [word for word in MARKERS if word in str([shown, sent, stored]).lower()] == []
    assert "quokka" in client.get("/p/default/").text  # Other pages do name the application by its prompt.


def test_an_old_log_pages_nobody_and_its_alert_goes_with_it(project, webhook, receiver, work):
    upload = ingest(project, log(HEALTHY, BROKEN, days_ago=2))
    work()
    assert (Alert.objects.get().quiet, receiver.posted) == ("history", [])
    delete_calls(project, [], upload)
    work()
    assert not Alert.objects.exists()


def test_it_looks_only_when_the_analysis_has_changed_and_is_whole(project, work):
    ingest(project, log(MENDED[:3]))
    assert detection.projects_to_look_at() == [project]
    work()
    with CaptureQueriesContext(connection) as made:
        work()
    assert not [one for one in made if any(table in one["sql"] for table in ("hoursums", "storedcall", "verdict"))]

    ingest(project, log(MENDED[3:]))
    Look.objects.update(rests_until=timezone.now() + timedelta(minutes=1))
    assert detection.projects_to_look_at() == []
    Look.objects.update(rests_until=timezone.now())
    project.calls.filter(pk=project.calls.earliest("pk").pk).update(analysed=False)
    assert detection.projects_to_look_at() == []
    analyse(project)
    assert detection.projects_to_look_at() == [project]


def test_the_page_follows_the_filters(client, project, work):
    ingest(project, log(HEALTHY, BROKEN))
    work()
    for query, is_listed in (("model=claude-opus-5-5", True), ("application=shop", False), ("until=2020-01-01", False)):
        page = client.get(f"/p/default/alerts/?{query}").text
        assert ("a clock in its system prompt" in page, "No alert matches" in page) == (is_listed, not is_listed)


def test_the_demo_pages_nobody(same_database, project, webhook, receiver, command, work):
    project.destinations.update(created_at=timezone.now() - timedelta(days=30))
    command("demo")
    work()
    assert set(Alert.objects.values_list("quiet", flat=True)) == {"demo"}
    assert receiver.posted == []
