import pytest
from playwright.sync_api import expect

from tests.conversations.logs import as_log
from tests.engine.traffic import TOOLS, history, marked, turn
from tests.support.browser import assert_accessible


def test_from_an_upload_to_the_broken_block(serve, page, tmp_path):
    log = tmp_path / "shop.jsonl"
    log.write_bytes(as_log([turn(history(1)), turn(history(2), 9), turn(history(3), 20, tools=marked(TOOLS[::-1]))]))
    page.goto(serve().url)
    page.get_by_role("main").get_by_role("link", name="Add logs").click()
    page.get_by_label("Choose files").set_input_files(log)
    page.get_by_role("link", name="See the conversations").click()
    page.locator("table.conversations tbody a").first.click()
    verdict = page.locator("#verdict-title")
    expect(verdict).to_contain_text("The same tools came in another order")
    expect(page.get_by_role("row", name="With the fix")).to_contain_text("simulated")

    missed = page.url
    page.keyboard.press("ArrowLeft")
    expect(verdict).to_contain_text("A hit")
    expect(page.locator("a.map-row[aria-current] b")).to_have_text("2")
    page.get_by_text("tools[2]", exact=True).click()
    expect(page.locator(".block.tool")).to_contain_text("search")
    page.go_back()
    expect(verdict).to_contain_text("another order")
    assert page.url == missed


def test_search_narrows_the_list_as_one_types_and_stays_in_the_url(serve_small_demo, page):
    page.goto(serve_small_demo().url + "/p/default/conversations/")
    page.get_by_role("searchbox").fill("igniter")
    expect(page.locator("table.conversations tbody tr:not(.snippets)")).to_have_count(1)
    page.reload()
    expect(page.locator("table.conversations tbody tr:not(.snippets)")).to_contain_text("The stove")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 390)])
def test_every_page_is_accessible_and_fits(serve_small_demo, new_page, scheme, width):
    home = serve_small_demo().url + "/p/default/"
    page = new_page(color_scheme=scheme, viewport={"width": width, "height": 900})
    call = ["calls/11/" + view for view in ("", "transcript/", "compare/", "blocks/tools[0]/")]
    for path in ["", "conversations/", "logs/", "calls/27/", "conversations/11/delete/", *call]:
        assert page.goto(home + path).ok, path
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
