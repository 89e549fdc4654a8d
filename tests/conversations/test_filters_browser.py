from playwright.sync_api import expect

from tests.conversations.logs import as_log
from tests.conversations.test_selected import call
from tests.support.browser import assert_accessible


def test_filters_are_chosen_kept_and_removed_on_a_phone(serve, new_page, tmp_path):
    log = tmp_path / "shop.jsonl"
    customers = ["ash", "elm", "elm", "x" * 200]
    log.write_bytes(as_log([call(n, n * 86_400, app="shop", customer=name) for n, name in enumerate(customers)]))
    page = new_page(viewport={"width": 390, "height": 800})
    page.goto(serve().url + "/p/default/logs/")
    page.get_by_label("Choose files").set_input_files(log)
    page.get_by_role("link", name="See the conversations").click()
    rows, bar = page.locator("table.conversations tbody tr"), page.get_by_role("group", name="Filters")
    expect(rows).to_have_count(4)

    bar.get_by_text("Group by").click()
    bar.get_by_role("link", name="customer").click()
    expect(page.locator("table.by-group tbody tr")).to_have_count(3)
    bar.get_by_text("Label", exact=True).click()
    expect(bar.get_by_role("link", name="customer ash")).to_be_visible()
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    bar.get_by_role("searchbox").fill("el")
    expect(bar.get_by_role("link", name="customer ash")).to_be_hidden()
    bar.get_by_role("link", name="customer elm").click()
    expect(rows).to_have_count(2)

    page.get_by_label("Show").select_option("healthy")
    page.wait_for_url("**show=healthy**")
    bar.get_by_text("Dates").click()
    bar.get_by_label("From").fill("2026-12-03")
    bar.get_by_role("button", name="Apply").click()
    expect(rows).to_have_count(1)
    expect(page.get_by_label("Show")).to_have_value("healthy")

    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".page-head")).to_contain_text("1 call")
    bar.get_by_role("link", name="customer elm").click()
    expect(page.locator(".page-head")).to_contain_text("2 calls")
    page.go_back()
    expect(page.locator(".page-head")).to_contain_text("1 call")
