"""The overview over time, findings that stop or are accepted, and the summary."""

import html
import re
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from inspector.conversations.storage import affected
from inspector.conversations.storage.acceptances import accepted_keys
from inspector.conversations.storage.deleting import expire_calls
from inspector.conversations.storage.findings import stored_findings
from inspector.conversations.storage.releases import releases
from inspector.conversations.storage.store import Store
from inspector.conversations.views import findings as finding_views
from inspector.engine import replay
from inspector.engine.analysis import Analysis
from inspector.engine.figures import dollars
from inspector.engine.reports.json_report import finding_json
from inspector.engine.reports.selected import Selected
from inspector.engine.reports.selection import EVERYTHING, Selection
from tests.conversations.logs import ingest, stored_calls
from tests.conversations.trends import clock, shop
from tests.engine.applications.traffic import DAY, GRADER, HOUR, ask, fortnight
from tests.engine.traffic import START, history, prose, turn

HOME = "/p/default/"
CLOCK = "A time in the system prompt"


def section(page, name):
    found = re.search(rf'<section[^>]*aria-labelledby="{name}".*?</section>', page, re.DOTALL)
    return found[0] if found else ""


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", page)).split())


def bars(page):
    """The address of each, and what it says."""
    return {
        html.unescape(url): words(told) for url, told in re.findall(r'href="([^"]+)" draggable[^>]+>(.*?)</a>', page)
    }


def test_a_fixed_fault_leaves_what_to_fix_first_and_shows_its_saving(dashboard, project):
    ingest(project, shop())
    found, page = clock(project), dashboard.page("")
    # As many calls have come since as came while it lasted, but for the hour of its last miss.
    assert (found.state, found.stop.calls_since) == ("stopped", 24)
    assert found.stop.saved == pytest.approx(found.avoidable)
    assert CLOCK not in section(page, "findings")
    for told in (CLOCK, f"{dollars(found.stop.saved)} saved", "release 1.1", "cedar, <i>oak", "shop/chat.py:88"):
        assert told in words(section(page, "stopped"))
    assert "<i>" not in page + dashboard.page(f"findings/{found.id}/")

    (row,) = dashboard.items("findings", state="stopped")
    assert (row["id"], row["saved_usd"], row["monthly_usd"]) == (found.id, float(found.stop.saved), None)
    assert (row["caller"], row["affected"][0]["top"]) == ("shop/chat.py:88", [{"value": "1.1", "calls": found.calls}])


def test_a_selection_changes_a_findings_figures_and_not_whether_it_has_stopped(project):
    ingest(project, shop())
    whole = clock(project)
    while_it_lasted = clock(project, Selection.parse(until="2026-12-02"))
    assert while_it_lasted.avoidable < whole.avoidable
    assert while_it_lasted.stop == whole.stop == clock(project, Selection.parse(where=["release=1.1"])).stop
    shares = [clock(project, Selection.parse(where=[f"customer={name}"])).stop.saved for name in ("cedar", "<i>oak")]
    assert sum(shares) == pytest.approx(whole.stop.saved)


def test_an_application_goes_quiet_beside_later_traffic_but_not_beside_the_demo(dashboard, project):
    ingest(project, [*fortnight(0, days=2, every=DAY), ask(history(1), 9 * DAY, GRADER)])
    assert (clock(project).state, clock(project).stop.saved) == ("stopped", 0)
    assert "nothing is saved" in section(dashboard.page(""), "stopped")
    project.conversations.filter(started__gt=START + timedelta(2)).update(synthetic=True)
    assert clock(project).state == "open"


def test_stored_findings_of_a_selection_are_those_of_analyze(project):
    ingest(project, shop(fixed=False))
    analysis = Analysis(stored_calls(project))
    for asked in ({"since": "2026-12-02T15:00:30Z"}, {"where": ["customer=cedar"]}, {"where": ["release=1.1"]}):
        selection = Selection.parse(**asked)
        expected = list(map(finding_json, Selected(analysis, selection).findings))
        assert list(map(finding_json, stored_findings(Store(project), selection))) == expected != []


def test_bars_lead_to_ever_shorter_stretches_with_the_same_figures(client, project):
    ingest(project, shop())
    query = "?where=customer%3Dcedar"
    for step in ("3 hours", "10 seconds"):
        page = client.get(HOME + query).text
        assert f"Cost per {step}" in page
        query, told = list(bars(page).items())[1]
        totals = client.get(HOME + query).context["totals"]
        assert "where=customer%3Dcedar" in query
        assert f"{dollars(totals['cost'])}, of which" in told
        assert f"{totals['calls']} call" in told
        assert f"hit rate {100 * totals['read'] // totals['prompt']}%" in told


def test_grouped_bars_add_up_to_the_whole(client, project):
    ingest(project, [replace(one, labels=one.labels | {"user": f"u{n % 8}"}) for n, one in enumerate(shop())])
    legends = {}
    for by in ("release", "customer", "application", "user"):
        context = client.get(HOME, {"by": by}).context
        legends[by] = [series.name for series in context["chart"].legend]
        drawn = sum(amount for series in context["chart"].legend for amount in series.values.values())
        assert drawn == pytest.approx(float(context["totals"]["cost"]))
    assert legends["release"][0] == "1.1"
    assert (legends["customer"], legends["application"]) == (["cedar", "<i>oak"], ["shop"])
    assert legends["user"][6:] == ["all others"]


def test_a_regression_leads_the_overview_until_its_finding_is_accepted(client, project):
    calls = fortnight(3 * DAY, days=4, every=HOUR, app="shop")
    ingest(project, [replace(one, caller="shop/chat.py:88") for one in calls])
    answer, address = client.get(HOME), f"{HOME}findings/{clock(project).id}/"
    told = r"shop has had a clock in its system prompt since 4 Dec 09:00 UTC, at shop/chat.py:88\. \S+ a month\. Here"
    assert re.search(told, words(answer.text))
    assert f'href="{address}#fix"' in answer.text
    assert [mark.kind for mark in answer.context["chart"].marks] == ["regression"]
    client.post(address + "accept/", {"reason": "For now"})
    assert "Here is the fix" not in client.get(HOME).text


def test_releases_are_marked_where_they_first_appear(client, project):
    def by_client(at, version):
        return turn(history(1, at), at, logged={"labels": {"client": "tool", "client_version": version}})

    ingest(project, [*shop(), by_client(0, "2.0"), by_client(DAY // 2, "2.1"), by_client(DAY, "2.0")])
    first = START.timestamp() // 3600
    found = [(one.hour - first, str(one)) for one in releases(project, EVERYTHING)]
    assert found == [(12, "tool 2.1"), (24, "shop 1.1"), (48, "shop 1.2")]
    narrowed = client.get(HOME, {"since": "2026-12-03"}).context["chart"]
    assert [mark.name for mark in narrowed.marks if mark.kind == "release"] == ["shop 1.2"]


def test_an_accepted_finding_stays_accepted_until_that_is_taken_back(client, project, editor, run_jobs, monkeypatch):
    ingest(project, shop(fixed=False))
    client.force_login(editor)
    found = clock(project)
    address = f"{HOME}findings/{found.id}/"
    assert CLOCK in section(client.get(HOME).text, "findings")
    assert client.post(address + "accept/", {"reason": " "}).status_code == 400
    for reason in ("It <b>needs</b> the time", "Again"):
        assert client.post(address + "accept/?since=7d", {"reason": reason}).url == address + "?since=7d"

    monkeypatch.setattr(replay, "VERSION", replay.VERSION + 1)
    client.get(HOME)
    run_jobs()
    assert accepted_keys(project) == {found.key}
    assert CLOCK not in client.get(HOME).text
    assert "“It <b>needs</b> the time” · editor" in words(client.get(HOME + "findings/?state=accepted").text)

    for _ in range(2):
        client.post(address + "reopen/")
    assert CLOCK in section(client.get(HOME).text, "findings")
    assert [(one.actor, one.summary, one.url) for one in project.activities.filter(kind="Findings")] == [
        ("editor", "Stopped accepting “system changed at system[0]” in shop", address),
        ("editor", "Accepted “system changed at system[0]” in shop: It <b>needs</b> the time", address),
    ]


def broken_applications(numbers):
    return [
        ask(history(n, app), 100 * app + n, f"It is 09:0{n}.\n{prose(app, 1500)}", f"app {app}")
        for app in numbers
        for n in (1, 2)
    ]


def test_every_finding_is_on_some_page(client, project, monkeypatch):
    monkeypatch.setattr(finding_views, "_FINDINGS_A_PAGE", 2)
    ingest(project, broken_applications(range(5)))
    shown = [one.id for page in (1, 2, 3) for one in client.get(HOME + "findings/", {"page": page}).context["shown"]]
    assert len(set(shown)) == len(shown) == 5
    assert client.get(f"{HOME}findings/{shown[-1]}/").status_code == 200
    assert client.get(f"{HOME}findings/0123456789abcdef/").status_code == 404


@pytest.mark.parametrize("path", ["", "?where=customer%3D&since=2026-12-01T08:30Z", "findings/", "summary/"])
def test_more_findings_take_no_more_queries(client, project, path):
    def queries(applications):
        ingest(project, broken_applications(applications))
        with CaptureQueriesContext(connection) as made:
            assert client.get(HOME + path).status_code == 200
        return len(made)

    assert queries(range(2)) == queries(range(2, 9))


def test_many_customers_are_counted_among_the_latest_misses(dashboard, project, monkeypatch):
    monkeypatch.setattr(affected, "MOST_MISSES_READ", 4)
    ingest(project, shop(fixed=False))
    (row,) = (one for one in dashboard.items("findings") if one["volatile"])
    counted = {one["label"]: sum(top["calls"] for top in one["top"]) for one in row["affected"]}
    assert (counted, row["sampled_labels"]) == ({"release": row["calls"], "customer": 4}, ["customer"])


def test_the_summary_holds_no_text_of_a_prompt(client, project):
    essay = [ask(history(n, "essay"), 3 * DAY + n, f"It is 09:0{n}.\n{GRADER}") for n in (1, 2)]
    ingest(project, [*shop(app=None), *essay])
    found = clock(project, Selection.parse(where=["release=1.1"]))
    page = "".join(client.get(f"{HOME}summary/?by={by}").text for by in ("", "application", "app", "day"))
    narrowed = client.get(f"{HOME}summary/?application={found.application.id}").text
    overview = client.get(HOME).text
    for text in ("support agent", "Grade each essay", "09:01"):
        assert text in overview
        assert text not in page + narrowed
    assert all(told in section(page, "fixed") for told in (found.application.public_name, "A clock in its system"))
    assert dollars(found.stop.monthly_saving) in section(page, "applications")


@pytest.mark.parametrize("days", [1.5, 9])
def test_figures_and_fixes_outlive_their_calls(dashboard, client, project, days):
    ingest(project, shop())
    before, cost = clock(project), client.get(HOME).context["totals"]["cost"]
    expire_calls(project, lambda: project.calls.filter(started__lt=START + timedelta(days)))
    after = clock(project)
    assert (after.finding is None) == (days >= 2)
    assert (after.avoidable, after.stop.saved, after.application.name) == (before.avoidable, before.stop.saved, "shop")
    assert after.first_seen == before.first_seen.replace(minute=0, second=0)
    assert client.get(HOME).context["totals"]["cost"] == cost
    assert "system changed at system[0]" in section(dashboard.page("summary/"), "fixed")
    assert dollars(after.stop.saved) in dashboard.page(f"findings/{after.id}/")
    assert "Cost per hour" in dashboard.page("?since=2026-12-01T09:00Z&until=2026-12-01T10:00Z")
    assert dashboard.page("findings.csv")


def test_calls_without_times_or_prices_and_an_empty_selection_have_pages(dashboard, project):
    ingest(project, [replace(call, started=None) for call in broken_applications([1])])
    assert "Over time" not in dashboard.page("")
    assert "No call meets these filters" in dashboard.page("?since=2026-01-01")
    assert clock(project).avoidable > Decimal(0)
    ingest(project, [turn(history(1, "ours"), model="ours")])
    assert "Input tokens per" in dashboard.page("?model=ours")
    assert "no price" in dashboard.page("summary/?model=ours")
    assert "None of its calls is selected" in dashboard.page(f"findings/{clock(project).id}/?model=ours")
