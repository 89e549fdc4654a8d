from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from inspector.alerts.models import Alert
from inspector.alerts.raising import MISSING_FOR, open_alerts, update_alerts
from inspector.conversations.models import StoredVerdict, Upload
from inspector.conversations.storage.acceptances import accept, reopen
from inspector.conversations.storage.deleting import expire_calls
from tests.alerts.conftest import add_webhook
from tests.alerts.regressions import broken, over

HOUR = timedelta(hours=1)


@pytest.fixture
def found(project, webhook, receiver, run_jobs):
    """`found(regression)` looks twice, and gives all that the receiver has heard."""

    def look(*regressions):
        for _ in range(2):
            update_alerts(project, regressions)
            run_jobs()
        return receiver.events

    return look


def test_one_message_when_it_begins_and_one_when_it_ends(project, found, receiver):
    regression = broken(project)
    assert found(regression) == ["began"]
    assert open_alerts(project).count() == 1
    assert found(over(regression)) == ["began", "ended"]
    assert open_alerts(project).count() == 0
    assert len(set(receiver.ids)) == 2
    assert len({one.json["data"]["alert"] for one in receiver.posted}) == 1


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"finding": "system_changed/other"},
        {"finding": "system_changed/other", "application": 5, "application_name": "application 000005"},
        {"finding": "prefix_lost/other", "cause": "prefix_lost", "path": None},
    ],
)
def test_it_stays_one_alert_when_its_start_moves_or_a_rebuild_renames_it(project, found, changes):
    found(regression := broken(project))
    renamed = replace(regression, started=regression.started - 2 * HOUR, **changes)
    StoredVerdict.objects.filter(finding=regression.finding).update(finding=renamed.finding)

    assert found(renamed) == ["began"]
    assert Alert.objects.values_list("finding", "started").get() == (renamed.finding, renamed.started)


def test_another_cause_that_begins_with_it_is_another_alert(project, found):
    found(first := broken(project))
    second = replace(first, finding="tools_changed/other", cause="tools_changed")
    StoredVerdict.objects.filter(pk=StoredVerdict.objects.latest("pk").pk).update(finding=second.finding)
    assert found(second, first) == ["began", "began"]
    assert Alert.objects.earliest("pk").finding == first.finding


def test_the_same_fault_after_its_end_is_a_new_alert(project, found):
    found(first := broken(project, ago=5 * HOUR))
    found(over(first))
    assert found(over(first), broken(project)) == ["began", "ended", "began"]
    assert Alert.objects.count() == 2


def test_an_end_stands_until_there_are_new_misses(project, found, receiver):
    found(regression := broken(project, ago=5 * HOUR))
    found(over(regression))
    assert found(regression) == ["began", "ended"]
    broken(project)
    assert found(regression) == ["began", "ended", "began"]
    assert found(over(regression, 5 * HOUR)) == ["began", "ended"] * 2
    assert len(set(receiver.ids)) == 4


def test_one_that_came_and_went_while_no_worker_ran_is_told_whole(project, found):
    project.destinations.update(created_at=timezone.now() - 9 * HOUR)
    assert found(over(broken(project, ago=5 * HOUR))) == ["began", "ended"]


def test_an_uploaded_log_whose_regression_is_over_pages_nobody(project, found):
    assert found(over(broken(project, ago=5 * HOUR))) == []


@pytest.mark.parametrize("days", [3, -3])
def test_a_log_of_other_days_pages_nobody_and_its_alert_goes_with_its_calls(project, found, days):
    regression = broken(project, ago=timedelta(days=days))
    assert found(regression) == found(over(regression)) == []
    assert Alert.objects.get().quiet == "history"
    found()
    assert not Alert.objects.exists()


def test_history_is_news_once_live_calls_continue_it(project, found):
    assert found(regression := broken(project, ago=timedelta(days=3))) == []
    broken(project)
    assert found(regression) == ["began"]


def test_the_demo_pages_nobody(project, found):
    regression = broken(project)
    Upload.objects.update(origin=Upload.Origin.DEMO)
    assert found(regression) == found(over(regression)) == []
    assert Alert.objects.get().quiet == "demo"


@pytest.mark.parametrize("looked_before", [False, True])
def test_a_destination_hears_nothing_of_what_was_there_before_it(project, receiver, run_jobs, looked_before):
    regression = broken(project)
    update_alerts(project, [regression] * looked_before)
    add_webhook(project, receiver)
    for step in (regression, over(regression)):
        update_alerts(project, [step])
    run_jobs()
    assert receiver.events == []


def test_an_accepted_finding_pages_nobody_until_that_is_taken_back(project, found):
    regression = broken(project)
    accept(project, None, regression.finding, "a clock", "It is needed.")
    assert (found(regression), open_alerts(project).count()) == ([], 0)
    reopen(project, None, regression.finding, "a clock")
    assert found(regression) == ["began"]
    accept(project, None, regression.finding, "a clock", "It is needed after all.")
    assert found(over(regression)) == ["began"]


def test_one_that_is_missing_for_a_moment_is_not_told_twice(project, found):
    regression = broken(project)
    assert found(regression) == found() == found(regression) == ["began"]
    assert open_alerts(project).count() == 1


def test_one_that_stays_missing_is_closed_and_not_called_fixed(project, found, receiver):
    found(broken(project))
    found()
    assert open_alerts(project).count() == 0
    Alert.objects.update(missing_since=timezone.now() - MISSING_FOR)
    assert found() == ["began", "ended"]
    assert receiver.posted[1].json["data"]["withdrawn"]
    assert "It may not be fixed." in receiver.posted[1].json["text"]


def test_it_still_ends_after_retention_has_removed_its_calls(project, found):
    found(regression := broken(project))
    expire_calls(project, project.calls.all)
    assert found(over(regression)) == ["began", "ended"]


@pytest.mark.parametrize("seems_over", [True, False])
def test_an_ended_alert_keeps_what_was_known_before_its_calls_expired(project, found, seems_over):
    found(regression := over(broken(project, ago=3 * HOUR)))
    record = Alert.objects.values().get()
    expire_calls(project, project.calls.all)
    rough = replace(regression, started=regression.started.replace(minute=0, second=0), caller="", summary="Rough.")
    found(rough if seems_over else replace(rough, ended=None))
    assert Alert.objects.values().get() == record


def test_the_message_of_an_end_does_not_repeat_its_summary(project, found, receiver):
    found(regression := broken(project))
    found(over(regression))
    assert receiver.posted[1].json["text"].splitlines()[1:-1] == [regression.summary, "It struck 2 calls."]
