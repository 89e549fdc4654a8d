"""Where two figures differ, or retention has taken what one rests on, the page says so."""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from inspector.conversations.models import ExpiredHour, HourSums, Upload
from inspector.conversations.pages.overview import totals
from inspector.conversations.storage.deleting import delete_calls, expire_calls
from inspector.conversations.views import overview
from inspector.engine.figures import dollars
from inspector.engine.regressions.regression import Regression
from inspector.jobs.models import Job
from inspector.web.retention import remove_expired
from tests.conversations.logs import ingest
from tests.conversations.test_trends import HOME, section, words
from tests.conversations.trends import clock, shop
from tests.engine.traffic import START


def expire(project, days):
    expire_calls(project, lambda: project.calls.filter(started__lt=START + timedelta(days)))


@pytest.fixture
def priced_at(project, monkeypatch):
    """Give the overview a regression of the shop's clock, with this monthly cost."""

    def give(monthly):
        found = clock(project)
        times = found.first_seen, found.last_seen if found.stop else None
        one = Regression(found.key, 1, "shop", "system_changed", None, *times, {}, "", 9, Decimal(1), monthly, "Clock.")
        monkeypatch.setattr(overview, "stored_regressions", lambda *_: [one])

    return give


@pytest.mark.parametrize(("fixed", "said"), [(True, "its fix saves ≈"), (False, "Its whole finding costs ≈")])
def test_a_regression_names_its_findings_monthly_figure_if_that_differs(dashboard, project, priced_at, fixed, said):
    ingest(project, shop(fixed=fixed))
    monthly = clock(project).stop.monthly_saving if fixed else clock(project).monthly
    priced_at(monthly * Decimal("1.01"))
    assert said not in words(dashboard.page(""))
    priced_at(monthly * Decimal("1.3"))
    assert f"{said} {dollars(monthly)} a month" in words(dashboard.page(""))
    assert said in words(dashboard.page("?since=2026-12-02"))
    narrowed = words(dashboard.page("?where=customer=cedar"))
    assert "whatever the filters" in narrowed
    assert said not in narrowed


def test_a_regression_says_when_it_rests_on_hourly_sums(dashboard, project, priced_at):
    ingest(project, shop())
    priced_at(Decimal(1))
    expire(project, 0.5)
    assert "from hourly sums" not in dashboard.page("")
    expire(project, 1.5)
    assert "from hourly sums" in dashboard.page("")
    assert f"{clock(project).calls} calls, the latest in" in dashboard.page("")


def test_an_expired_finding_keeps_its_monthly_cost_and_a_plain_name(dashboard, project):
    ingest(project, shop(fixed=False))
    before = clock(project)
    expire(project, 9)
    assert clock(project).monthly == pytest.approx(before.monthly, rel=Decimal("0.05"))
    assert "A clock in its system prompt" in section(dashboard.page(""), "findings")
    assert "All calls have expired" in dashboard.page("conversations/")


def test_pages_say_that_expired_calls_have_no_customer(dashboard, project):
    ingest(project, shop())
    said = "their sums do not tell the customer"
    assert said not in dashboard.page("?by=customer")
    expire(project, 1)
    for query in ("?by=customer", "summary/?where=customer=cedar"):
        assert said in dashboard.page(query)
    for query in ("?by=release", "?by=model", "?where=app=shop", "?by=customer&since=2026-12-03"):
        assert "sums do not tell" not in dashboard.page(query)


@pytest.mark.parametrize("app", ["shop", ""])
def test_a_finding_gives_the_name_that_alerts_have_for_its_application(dashboard, project, app):
    ingest(project, shop(app=app))
    found = clock(project)
    for page in ("", f"findings/{found.id}/"):
        assert (f"({found.application.public_name}" in dashboard.page(page)) == (not app)


def test_accepting_is_confirmed_at_the_top_of_the_page(client, project):
    ingest(project, shop(fixed=False))
    page = client.post(f"{HOME}findings/{clock(project).id}/accept/", {"reason": "Needed"}, follow=True).text
    assert page.index("Accepted. It has left") < page.index("<h1>")


@pytest.mark.parametrize("by_hand", [True, False])
def test_the_demos_sums_go_with_the_demo_and_no_others(project, by_hand):
    ingest(project, shop())
    real = totals(project)["cost"]
    demo = ingest(project, [replace(one, started=one.started + timedelta(seconds=1)) for one in shop(app="demo")])
    Upload.objects.filter(pk=demo.pk).update(origin=Upload.Origin.DEMO, created_at=START)
    both = totals(project)["cost"]
    expire(project, 1.5)
    assert totals(project)["cost"] == both > real

    if by_hand:
        delete_calls(project, [], Upload.objects.get(pk=demo.pk))
    else:
        expire(project, 9)
        project.retention_days = 1
        project.save()
        remove_expired(Job(project=project))
    assert totals(project)["cost"] == pytest.approx(real, rel=Decimal("0.001"))  # Its costs are predicted.
    assert HourSums.objects.values("application").distinct().count() == 1
    assert not ExpiredHour.objects.filter(is_demo=True).exists()
