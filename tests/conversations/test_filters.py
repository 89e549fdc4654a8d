"""Pages, the API and CSV under filters, and their agreement with `analyze`."""

import csv
import html
import io
import json
import random
import re
from dataclasses import replace
from urllib.parse import urlencode

import pytest

from inspector.analyze.command import main
from inspector.conversations.storage.deleting import expire_calls
from inspector.conversations.storage.store import Store
from inspector.engine.figures import counted
from inspector.projects import tokens
from inspector.projects.models import Scope
from tests.conversations.logs import as_log, ingest
from tests.conversations.test_selected import MODELS, START, call, traffic
from tests.engine.traffic import POLICY, history, marked, turn

HOSTILE = '<script>=1&x="y'


@pytest.fixture
def page(client, project):
    def get(address, status=200):
        response = client.get(project.get_absolute_url() + address)
        assert response.status_code == status
        return response.getvalue().decode("utf-8-sig")

    return get


@pytest.fixture
def api(client, project):
    headers = {"authorization": f"Bearer {tokens.issue(project, Scope.API, 'Test')[1]}"}
    return lambda address: client.get(f"/api/v1/{address}", headers=headers)


@pytest.fixture
def three(project):
    """A conversation that changes model and release, and one of another customer."""
    first = {"app": "shop", "customer": "ash"}
    calls = [call(0, 0, release="1", **first), call(40, 60, MODELS[1], release="2", **first)]
    ingest(project, [*calls, call(1, 86_400, app="mail", customer=HOSTILE)])


def links(text):
    """By their words."""
    found = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', text, re.DOTALL)
    return {html.unescape(re.sub(r"<[^>]+>", "", words)).strip(): html.unescape(href) for href, words in found}


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_filtered_figures_equal_those_of_analyze(project, page, api, tmp_path, capsys):
    log = tmp_path / "calls.jsonl"
    log.write_bytes(as_log([one for one in traffic(random.Random(2), range(160)) if one.started]))
    ingest(project, log.read_bytes())
    for asked in (
        [("since", "2026-12-01T22:41Z"), ("until", "2026-12-02T01:20Z"), ("by", "release")],
        [("until", "2026-12-01"), ("where", "release=2"), ("by", "customer")],
        [("where", "customer=elm"), ("where", "customer="), ("by", "day")],
        [("where", "app=shop"), ("where", f"model={MODELS[1]}"), ("by", "tenant")],
        [("by", "application")],
        [("since", "2026-12-02"), ("by", "model")],
    ):
        main([str(log), "--json", *(f"--{name}={value}" for name, value in asked)])
        report, query = json.loads(capsys.readouterr().out), urlencode(asked)
        calls = api(f"calls?page_size=500&{query}").json()
        assert calls["count"] == len(calls["items"]) == report["totals"]["calls"] > 0
        assert sorted(one["source"]["line"] for one in calls["items"]) == sorted(
            one["source"]["line"] for one in report["calls"]
        )
        conversations = len({one["conversation"] for one in report["calls"]})
        assert api(f"conversations?{query}").json()["count"] == conversations
        assert len(table(page(f"conversations.csv?{query}"))) == conversations
        assert counted(conversations, "conversation") in page(f"conversations/?{query}")
        assert counted(report["totals"]["calls"], "billed call") in page(f"breakdown/?{query}")

        groups = {one["value"]: one for one in api(f"groups?{query}").json()["items"]}
        assert list(groups) == [row["value"] or None for row in table(page(f"groups.csv?{query}"))]
        assert groups.keys() == {one["value"] for one in report["groups"]}
        for expected in report["groups"]:
            for name in ("calls", "uncached", "read", "written", "cost_usd", "avoidable_usd", "hit_rate"):
                assert groups[expected["value"]][name] == pytest.approx(expected[name], abs=1e-4), (query, name)


def test_a_conversation_is_found_by_any_of_its_calls(three, page, api):
    for query in (f"model={MODELS[1]}", "where=release%3D2", "since=2026-12-01T22:00:30Z&until=2026-12-01"):
        assert [one["calls"] for one in api(f"conversations?{query}").json()["items"]] == [2]
        assert "1 billed call " in page(f"breakdown/?{query}&show=several")
    assert api(f"conversations?model={MODELS[1]}&where=release%3D1").json()["count"] == 0


def test_filters_survive_tabs_and_sorting_and_leave_one_by_one(three, page):
    query = "since=2026-12-01&application=shop&where=release%3D1"
    found = links(page(f"conversations/?{query}&show=several&page=1"))
    for words in ("Overview", "Usage", "Experiments", "Reviews"):
        assert found[words].endswith(f"/?{query}")
    assert found["Calls"] == f"?{query}&show=several&sort=-calls"
    assert found["Remove the filter release 1✕"] == "?show=several&since=2026-12-01&application=shop"
    assert found["Remove the filter from 1 Dec 2026 UTC✕"] == "?show=several&application=shop&where=release%3D1"
    assert found["Clear all"] == "?show=several"


def test_each_group_leads_to_its_own_calls(three, page, api):
    for by, words, calls in (
        ("customer", HOSTILE, 1),
        ("release", "Without release", 1),
        ("application", "shop", 2),
        ("model", MODELS[1], 1),
        ("day", "Tue 1 Dec 2026", 2),
    ):
        text = page(f"breakdown/?by={by}")
        assert HOSTILE not in text
        assert api(f"calls{links(text)[words]}").json()["count"] == calls
    assert links(page("breakdown/?by=day&since=2026-12-01T22:01Z"))["Tue 1 Dec 2026"] == (
        "?since=2026-12-01T22:01Z&until=2026-12-01"
    )
    assert HOSTILE not in links(page("conversations/?by=customer&show=several"))


def test_many_groups_are_capped_on_pages_and_paged_in_the_api(project, page, api):
    ingest(project, [call(n, n, customer=f"c{n}") for n in range(30)])
    assert "18 more" in page("breakdown/?by=customer")
    pages = [api(f"groups?by=customer&page_size=20&page={n}").json() for n in (1, 2, 3)]
    assert [(len(one["items"]), one["count"]) for one in pages] == [(20, 30), (10, 30), (0, 30)]
    assert len({group["value"] for one in pages for group in one["items"]}) == 30


def test_menus_offer_what_the_project_has_and_keep_the_address(three, page):
    on = urlencode({"on": "q=tea&application=mail"})
    assert links(page(f"filters/applications/?{on}")) == {
        "All applications": "?q=tea",
        "mail": "?q=tea&application=mail",
        "shop": "?q=tea&application=shop",
    }
    assert links(page("filters/applications/?on=where%3Dapp%3Dmail"))["shop"] == "?application=shop"
    assert "release 1" not in links(page(f"filters/labels/?{on}"))
    assert list(links(page("filters/models/"))) == ["All models", *sorted(MODELS)]
    assert list(links(page("filters/groups/"))) == ["Nothing", "application", "model", "day", "release", "customer"]
    assert {"release 1", "release 2", "customer ash"} < links(page("filters/labels/")).keys()
    for typed in ("AS", "customer%3Das"):
        found = links(page(f"filters/labels/?{on}&where={typed}"))
        assert found["customer ash"] == "?q=tea&application=mail&where=customer%3Dash"
        assert f"customer {HOSTILE}" not in found
    assert "No label matches" in page("filters/labels/?where=%25%00")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("since=soon", "is not a time"),
        ("since=2026-12-02&until=2026-12-01", "is not after the start"),
        ("where=release", "is not KEY=VALUE"),
        (f"application={'x' * 400}", "is longer than"),
    ],
)
def test_a_bad_value_gets_a_clear_message(three, page, api, query, message):
    text = page(f"conversations/?{query}&where=app%3Dmail")
    assert message in text
    assert "1 conversation<" in text
    for name in ("conversations", "findings", "groups"):
        assert message in page(f"{name}.csv?by=day&{query}", 400)
    for address in ("conversations", "calls", "findings", "groups"):
        response = api(f"{address}?by=day&{query}")
        assert (response.status_code, message in response.json()["error"]["message"]) == (400, True)


def test_calls_show_their_labels(three, project, page, api):
    first = Store(project).all_ids()[0]
    assert links(page(f"calls/{first}/"))["customer ash"].endswith("/conversations/?where=customer%3Dash")
    labels = {"app": "shop", "customer": "ash", "release": "1"}
    assert api(f"conversations/{first}").json()["labels"] == labels
    assert json.loads(table(page("conversations.csv?application=shop"))[0]["labels"]) == labels
    (row,) = table(page(f"conversations/{first}/calls.csv?where=release%3D1"))
    assert json.loads(row["labels"]) == labels


def test_releases_outlive_their_calls_and_customers_do_not(three, project, page, api):
    expire_calls(project, lambda: project.calls.filter(started__date=START.date()))
    assert {one["value"] for one in api("groups?by=release").json()["items"]} == {"1", "2", None}
    assert {one["value"] for one in api("groups?by=customer").json()["items"]} == {HOSTILE, None}
    assert "shop" in links(page("breakdown/?by=application"))
    assert [api(f"calls?{query}").json()["count"] for query in ("", "application=shop", "until=2026-12-09")] == [
        1,
        0,
        1,
    ]


def test_layouts_and_fixes_follow_the_filters(project, page, dashboard, run_jobs):
    def with_clock(customer, number, at):
        system = marked([{"type": "text", "text": f"It is 09:{at // 60:02}:{at % 60:02}.\n{POLICY}"}])
        return replace(turn(history(number, customer), at, system=system), labels={"customer": customer})

    ingest(project, [with_clock("ash", n, n) for n in (1, 2, 3)] + [with_clock("elm", n, 3000 + n) for n in (1, 2)])
    page("layouts/")
    run_jobs()
    for customer, calls in (("ash", [3]), ("elm", [2]), ("fir", [])):
        kinds = dashboard.client.get(f"/p/default/layouts/?where=customer%3D{customer}").context["kinds"]
        assert [kind.calls for kind in kinds] == calls
    dashboard.post("experiments/try-fix/?where=customer%3Dash", finding="system_changed:system[0]")
    assert project.experiments.get().call_ids == Store(project).all_ids()[:3]
