import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from inspector.alerts import destinations
from inspector.alerts.raising import update_alerts
from inspector.projects.members import remove_member, set_role
from inspector.projects.models import Role
from tests.alerts.conftest import add_address, add_webhook
from tests.alerts.regressions import over, raised
from tests.support.people import join
from tests.web.rows import all_rows

ALERTS, DESTINATIONS = "/p/default/alerts/", "/p/default/alerts/destinations/"
BADGE = 'Alerts<span class="badge bad">1'


def test_the_tab_has_a_badge_while_an_alert_is_open(client, project):
    assert "No regression so far" in client.get(ALERTS).text
    regression = raised(project)
    assert BADGE in client.get("/p/default/usage/").text
    update_alerts(project, [over(regression)])
    assert BADGE not in client.get("/p/default/usage/").text


def test_a_reviewer_sees_each_delivery_and_its_state(client, project, webhook, receiver, reviewer, run_jobs):
    receiver.answers = [410]
    add_webhook(project, receiver, "<b>Second</b>")
    raised(project, labels={"release": "<script>"}, summary="<script>")
    run_jobs()
    client.force_login(reviewer)

    page = client.get(ALERTS).text
    assert re.search(r"On call</td>.*Failed.*It answered 410.*&lt;b&gt;Second.*Delivered", page, re.S)
    assert "<script>" not in page
    assert client.get(DESTINATIONS).status_code == 403


def test_more_alerts_take_no_more_queries(client, project, webhook):
    def queries():
        with CaptureQueriesContext(connection) as made:
            client.get(ALERTS)
        return len(made)

    raised(project)
    few, alert = queries(), project.alerts.get()
    for _ in range(3):
        alert.pk = None
        alert.save()
    assert queries() == few


def test_the_secret_is_shown_once_and_the_url_never(client, project, receiver, run_jobs):
    answer = client.post(DESTINATIONS, {"name": "On call", "address": receiver.url}).text
    secret = re.search(r"whsec_[^<]+", answer)[0]
    client.post(f"{DESTINATIONS}{project.destinations.get().pk}/test/")
    assert "every 1s" in client.get(DESTINATIONS).text
    run_jobs()

    later = "".join(client.get(url).text for url in (DESTINATIONS, ALERTS, "/p/default/settings/activity/"))
    assert receiver.events == ["test"]
    assert "Delivered" in later
    assert "every 1s" not in later
    assert "Added the alert destination On call" in later
    sealed = project.destinations.values_list("sealed_address", "sealed_secret").get()
    stored = f"{all_rows()} {b''.join(sealed)}"
    assert "pelican" not in answer + later + stored
    assert secret not in later + stored


@pytest.mark.parametrize(
    ("name", "address", "refusal"),
    [
        ("A", "127.0.0.1/pelican", "whole URL"),
        ("A", "ftp://127.0.0.1/pelican", "whole URL"),
        ("A", "https://127.0.0.1:99999/pelican", "whole URL"),
        ("A", "https://[/pelican", "whole URL"),
        ("A", "https://me:pelican@127.0.0.1/", "user and password"),
        ("A", "https://127.0.0.1/pelican", "INSPECTOR_ALERT_NETWORKS"),
        ("https://127.0.0.1/pelican", "On call", "looks like the URL"),
    ],
)
def test_a_bad_webhook_is_refused_without_repeating_its_url(client, project, name, address, refusal):
    page = client.post(DESTINATIONS, {"name": name, "address": address}).text
    assert refusal in page
    assert "pelican" not in page
    assert not project.destinations.exists()


def test_destinations_are_few_and_distinct(client, project, mail_server):
    def add(address):
        return client.post(DESTINATIONS, {"kind": "email", "address": address})

    assert add("a@example.com").status_code == 302
    assert "of that name already" in add("A@example.com").text
    for number in range(destinations.MOST - 1):
        add_address(project, f"{number}@example.com")
    assert "at most 10" in add("b@example.com").text


@pytest.mark.parametrize("role", [None, Role.EDITOR])
def test_a_former_owner_s_destination_is_paused_until_an_owner_resumes_it(
    client, project, owner, receiver, run_jobs, role
):
    leaver = join(project, "leaver", Role.OWNER)
    theirs, ours = add_webhook(project, receiver, "Theirs", leaver), add_webhook(project, receiver, "Ours", owner)
    client.force_login(owner)
    asking = client.post(f"/p/default/settings/members/{leaver.memberships.get().pk}/remove/").text
    assert "Alerts to Theirs are paused" in asking

    set_role(project, leaver, role, owner) if role else remove_member(project, leaver, owner)
    raised(project)
    run_jobs()

    assert [one.deliveries.get().state for one in (theirs, ours)] == ["dropped", "delivered"]
    assert "Nothing is sent to Theirs" in client.get(ALERTS).text
    client.post(f"{DESTINATIONS}{theirs.pk}/resume/")
    assert set(project.destinations.values_list("paused", "made_by")) == {(False, "owner")}
