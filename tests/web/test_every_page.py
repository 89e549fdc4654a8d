"""Every page that a route leads to, so that a new one is checked without being listed."""

import pytest
from django.contrib.auth.hashers import make_password

from tests.support.browser import assert_accessible
from tests.support.people import PASSWORD
from tests.web.routes import all_routes, all_samples


@pytest.mark.parametrize(("scheme", "width"), [("dark", 1440), ("light", 390)])
def test_it_passes_axe_and_fits(same_database, project, owner, run_jobs, serve, new_page, scheme, width):
    owner.password = make_password(PASSWORD, hasher="pbkdf2_sha256")
    owner.save()
    samples = all_samples(project)
    run_jobs()
    site, page = serve().url, new_page(color_scheme=scheme, viewport={"width": width, "height": 900})
    page.goto(site)
    assert_accessible(page)
    page.get_by_label("Username").fill("owner")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url("**/p/default/")

    seen = set()
    for url in (site + route.url(samples) for route in all_routes() if {"secret", "token"}.isdisjoint(route.arguments)):
        answer = page.request.get(url)
        if answer.ok and answer.body().lstrip().startswith(b"<!doctype html>") and answer.url not in seen:
            seen.add(answer.url)
            page.goto(url)
            assert_accessible(page)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, url
    assert len(seen) > 25
