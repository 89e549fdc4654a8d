import json
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from inspector.alerts import metrics
from inspector.alerts.stamps import stamp_of
from inspector.conversations.models import Upload
from inspector.conversations.storage.deleting import delete_calls, expire_calls
from inspector.conversations.storage.findings import stored_findings
from inspector.conversations.storage.store import Store
from inspector.engine.calls.call import Call
from inspector.engine.examples import call
from inspector.projects import tokens
from inspector.projects.models import Scope
from inspector.sources.activity import note_calls
from tests.alerts.regressions import broken, raised
from tests.conversations.logs import ingest


@pytest.fixture
def scrape(client, project):
    def scrape(of=project):
        secret = tokens.issue(of, Scope.METRICS, "Prometheus")[1]
        answer = client.get("/metrics", headers={"Authorization": f"Bearer {secret}"})
        assert answer["Content-Type"].startswith("text/plain; version=0.0.4")
        return [sample for family in text_string_to_metric_families(answer.text) for sample in family.samples]

    return scrape


def total(samples, name, **labels):
    chosen = [one for one in samples if one.name == f"prefix_inspector_{name}" and labels.items() <= one.labels.items()]
    assert chosen, (name, labels)
    return sum(one.value for one in chosen)


def add(project, *lines):
    return ingest(project, "\n".join(map(json.dumps, lines)).encode())


def test_the_figures_are_those_of_the_verdicts_and_findings(project, scrape):
    broken(project)
    add(project, call(1, at=0), call(2, at=600), call(3, at=630))
    samples, verdicts, findings = scrape(), Store(project).verdicts(), stored_findings(Store(project))

    assert total(samples, "calls", project="default", application="support", model="claude-opus-5-5") == 3
    assert total(samples, "calls") == 6
    assert total(samples, "tokens", kind="read") == sum(one.billed.read for one in verdicts) > 0
    assert total(samples, "cost_usd") == pytest.approx(float(sum(one.cost for one in verdicts)))
    assert {one.first.cause for one in findings} == {"system_changed", "expired"}
    for one in findings:
        assert total(samples, "avoidable_cost_usd", cause=one.first.cause) == pytest.approx(float(one.avoidable))
        assert total(samples, "missed_calls", cause=one.first.cause) == one.calls


def test_sums_are_read_again_only_when_they_have_changed_and_may_fall(project, scrape):
    broken(project)
    upload = add(project, call(1))
    assert total(scrape(), "calls") == 4
    with CaptureQueriesContext(connection) as made:
        scrape()
    assert not [one for one in made if "hoursums" in one["sql"] or "storedverdict" in one["sql"]]
    delete_calls(project, [], upload)
    assert total(scrape(), "calls") == 3


def test_labels_are_bounded_and_name_no_customer(project, scrape, monkeypatch):
    monkeypatch.setattr(metrics, "MOST_VALUES", 2)
    names = ['a"\\}', 'a"\\}', "b", "c", "d"]
    add(project, *(call(1, at=at) | {"labels": {"app": app, "customer": "cedar"}} for at, app in enumerate(names)))
    samples = scrape()
    assert [total(samples, "calls", application=name) for name in ('a"\\}', "b", "(other)")] == [2, 1, 2]
    assert "cedar" not in str(samples)


def test_a_token_reads_only_its_own_project_s_metrics(client, project, other_project, scrape):
    broken(project)
    assert {one.labels["project"] for one in scrape(other_project)} == {"other"}
    assert "support" not in str(scrape(other_project))
    headers = {"Authorization": f"Bearer {tokens.issue(project, Scope.METRICS, 'Prometheus')[1]}"}
    assert client.get("/api/v1/findings", headers=headers).status_code == 401
    assert client.get("/metrics").status_code == 401


def test_it_counts_open_regressions_and_what_fails(project, webhook, receiver, run_jobs, scrape):
    raised(project, ago=timedelta(days=3))
    assert [total(scrape(), name) for name in ("open_regressions", "failing_destinations")] == [0, 0]
    receiver.answers = [410]
    raised(project)
    run_jobs()
    assert [total(scrape(), name) for name in ("open_regressions", "failing_destinations")] == [1, 1]
    assert total(scrape(), "deliveries", state="failed") == 1


def test_a_source_that_falls_silent_is_shown_here_and_among_the_alerts(client, project, scrape):
    now = timezone.now()
    for name, last in (("busy", now), ("stopped", now - timedelta(hours=9))):
        upload = Upload.objects.create(project=project, name=name, origin=Upload.Origin.RECORDER)
        note_calls(upload, [Call(started=last - timedelta(minutes=5 * step)) for step in range(12 * 24 * 15)])

    samples, page = scrape(), client.get("/p/default/alerts/").text
    assert [total(samples, "source_silent", source=name) for name in ("busy", "stopped")] == [0, 1]
    assert total(samples, "source_last_call_timestamp_seconds", source="busy") == pytest.approx(now.timestamp(), abs=1)
    assert "stopped" in page
    assert "busy" not in page


def test_sums_of_a_log_that_expires_at_once_change_the_stamp(project):
    broken(project)
    before, kept = stamp_of(project), list(project.calls.values_list("pk", flat=True))
    broken(project, ago=timedelta(days=40))
    expire_calls(project, lambda: project.calls.exclude(pk__in=kept))
    assert stamp_of(project) != before
