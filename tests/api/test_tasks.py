"""One task, wherever it is asked for."""

import re
from html import unescape

import pytest
from playwright.sync_api import expect

from inspector.analyze.command import main
from inspector.conversations.models import StoredCall
from inspector.engine.examples import LONG, MARKER, call, text
from inspector.engine.misses.cause import all_causes
from tests.engine.tasks.tasks import as_log
from tests.support.browser import assert_accessible

CLOCK = [
    call(turn, system=[text(f"<b>Current time: 09:0{turn}\n{LONG}") | MARKER]) | {"labels": {"release": f"1.{turn}"}}
    for turn in (1, 2, 3)
]


@pytest.fixture
def analyze(tmp_path, capsys):
    def run(lines, *flags):
        (tmp_path / "calls.jsonl").write_bytes(as_log(lines))
        status = main([str(tmp_path / "calls.jsonl"), "--task", *flags])
        return status, *capsys.readouterr()

    return run


def shown(page, element):
    return unescape(re.search(f'<pre id="{element}">(.*?)</pre>', page.text, re.DOTALL)[1])


@pytest.mark.parametrize(("where", "calls"), [([], "2 calls"), (["release=1.3"], "1 call paid")])
def test_the_command_the_api_and_the_page_agree(add_log, client, get, analyze, where, calls):
    add_log(CLOCK)
    status, printed, _ = analyze(CLOCK, *(f"--where={one}" for one in where))
    assert (status, calls in printed) == (0, True)
    finding = get("findings").json()["items"][0]["id"]
    assert get(f"findings/{finding}/task", where=where).json() == {"markdown": printed}
    page = client.get(f"/p/default/findings/{finding}/task/", {"where": where})
    assert shown(page, "task") == printed
    assert "<b>Current" not in page.text
    assert get("findings/0123/task").status_code == 404


def test_a_failed_gate_and_an_empty_selection_are_told_beside_the_tasks(analyze):
    status, printed, remarks = analyze(CLOCK, "--max-avoidable=1")
    assert (status, printed.count("# Fix a prompt cache miss"), remarks[:6]) == (1, 1, "FAILED")
    _, printed, remarks = analyze(CLOCK, "--since=2027-01-01")
    assert (printed, remarks[:15]) == ("There is no finding, and so no task.\n", "Selected 0 of 3")


def test_each_page_about_a_finding_leads_to_its_task(add_log, client, get, project):
    add_log(CLOCK)
    finding, miss = get("findings").json()["items"][0]["id"], project.calls.latest("pk").pk
    for path in ("", "findings/", f"findings/{finding}/", f"calls/{miss}/", f"calls/{miss}/share/"):
        assert f'href="/p/default/findings/{finding}/task/' in client.get(f"/p/default/{path}").text, path


def test_a_task_outlives_the_call_before_its_miss(add_log, get, project):
    add_log(CLOCK[:2])
    finding = get("findings").json()["items"][0]["id"]
    StoredCall.objects.filter(pk=project.calls.earliest("pk").pk).delete()
    assert 'earlier call: "09:01"' in get(f"findings/{finding}/task").json()["markdown"]


def test_the_report_holds_the_fix_and_comes_with_and_without_the_changed_text(add_log, client, project):
    add_log(all_causes()["system_changed"].example())
    page = client.get(f"/p/default/calls/{project.calls.latest('pk').pk}/share/")
    assert "Be brief." in shown(page, "report")
    assert not re.search("brief|parcels", shown(page, "report-without-text"))
    assert all("Send `system` unchanged" in shown(page, one) for one in ("report", "report-without-text"))


@pytest.mark.slow
def test_it_is_copied_in_one_click_or_else_shown(serve_small_demo, new_page):
    home = serve_small_demo().url + "/p/default/"
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    page.goto(home)
    page.get_by_role("link", name="Copy as task").first.click()
    expect(page.get_by_role("link", name="Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("# Fix a prompt cache miss")
    page.context.set_offline(True)
    page.get_by_role("link", name="Copy as task").first.click()
    expect(page.locator("#request-failed")).to_contain_text("cannot be reached")

    page = new_page(viewport={"width": 390, "height": 900})
    page.add_init_script("delete Navigator.prototype.clipboard")
    page.goto(home)
    page.get_by_role("link", name="Copy as task").first.click()
    assert page.locator("#task").text_content() == copied
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert_accessible(page)
