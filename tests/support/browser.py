"""A real browser. A page that breaks the content security policy, or throws, fails its test."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.db import connections
from playwright.sync_api import sync_playwright

from tests.support.services import find_program


@pytest.fixture
def browser(monkeypatch):
    # Playwright runs an event loop in this thread, which Django would take for async code. It gives each
    # loop its own connections, so tests that also use the ORM need `live_server` or `same_database`.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    chromium = find_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()
        connections.close_all()


@pytest.fixture
def new_page(browser):
    """`new_page(color_scheme="dark", viewport=...)` opens a page with cookies of its own, as another person's."""
    faults = []

    def note_violation(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_page(**options):
        page = browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | options).new_page()
        page.on("console", note_violation)
        page.on("pageerror", lambda error: faults.append(str(error)))
        return page

    yield open_page
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()


def assert_accessible(page):
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
