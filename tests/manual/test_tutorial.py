import pytest
from playwright.sync_api import expect

from tests.manual.tutorial import followed

pytestmark = pytest.mark.slow


def test_the_tutorial_prints_what_it_quotes_and_its_buttons_work(tmp_path, new_page):
    with followed(tmp_path) as dashboard:
        page = new_page(permissions=["clipboard-read", "clipboard-write"])
        page.goto(dashboard)
        page.get_by_text("Copy as task").click()
        expect(page.get_by_text("Copied").first).to_be_attached()
        task = page.evaluate("navigator.clipboard.readText()")
        assert 'search the code for: "Current time:"' in task
        assert "docs/causes.md#system_changed" in task

        page.get_by_role("link", name="See where").click()
        page.get_by_role("link", name="About this cause").click()
        expect(page.locator(":target")).to_contain_text("The system prompt changed.")
