import re

from playwright.sync_api import expect

from tests.conversations.logs import ingest
from tests.conversations.trends import shop
from tests.support.browser import assert_accessible


def middle(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_stretch_is_chosen_by_mouse_keyboard_and_touch_and_without_script(same_database, project, serve, new_page):
    ingest(project, shop())
    home, page = serve().url + "/p/default/?where=customer%3Dcedar", new_page()
    bars, heading = page.locator(".chart-steps > a"), page.locator(".page-head")

    page.goto(home)
    assert_accessible(page)
    page.mouse.move(*middle(bars.nth(4)))
    page.mouse.down()
    page.mouse.move(*middle(bars.nth(2)), steps=3)
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"customer%3Dcedar&since=2026-12-01T15%3A00Z&until=2026-12-01$"))
    expect(heading).to_contain_text("6 calls")

    page.go_back()
    bars.first.focus()
    for key in ("ArrowRight", "Shift+ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile(r"since=2026-12-01T12%3A00Z&until=2026-12-01T18%3A00Z$"))

    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
    for other in (new_page(**phone), new_page(**phone, java_script_enabled=False)):
        other.goto(home)
        other.locator(".chart-steps > a").nth(2).tap()
        expect(other).to_have_url(re.compile(r"since=2026-12-01T15:00Z&until=2026-12-01T18:00Z&where=customer%3Dcedar"))


def test_a_finding_is_accepted_once_and_the_summary_fits_one_sheet(same_database, project, serve, page):
    ingest(project, shop(fixed=False))
    home = serve().url + "/p/default/"
    page.goto(home)
    page.locator(".finding", has_text="A time in the system prompt").get_by_role("link", name="Accept…").click()
    page.get_by_label("Why it can stay").fill("The model needs it")
    page.reload()
    expect(page.get_by_label("Why it can stay")).to_have_value("The model needs it")
    page.get_by_role("button", name="Accept this finding").dblclick()
    expect(page.get_by_role("region", name="Accepted")).to_contain_text("The model needs it")
    expect(page.get_by_text("accepted already")).to_have_count(0)
    assert_accessible(page)

    page.goto(home + "summary/?by=customer")
    expect(page.get_by_role("button", name="Print")).to_be_visible()
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1
