"""The real server and its worker, in a real browser."""

import pytest
from playwright.sync_api import expect

from inspector.experiments.drafts import Draft
from inspector.experiments.models import Variant
from tests.experiments.traffic import KEY, POLICY, body, log, text
from tests.support.browser import assert_accessible
from tests.support.stand_in import REPLY

PATIENCE = 60_000


@pytest.fixture
def site(same_database, project, stand_in, serve):
    expect.set_options(timeout=PATIENCE)
    return serve(env={"ANTHROPIC_API_KEY": KEY}).url


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def edited():
    variant = Variant.objects.get()
    return Draft(variant.experiment, variant).call.request.to_json()


def test_upload_edit_resend_and_compare(page, site, stand_in):
    page.goto(f"{site}/p/default/logs/")
    upload = {"name": "support.jsonl", "mimeType": "text/plain", "buffer": log(map(body, range(4)))}
    page.get_by_label("Choose files").set_input_files(upload)
    expect(page.get_by_text("Read 4 calls")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="See where").click()
    press(page, "Edit and resend")
    expect(page.locator("#prediction-title")).to_contain_text("reads 0% from the cache")

    page.get_by_text("system[0]").first.click()
    page.get_by_label("Text of system[0]").fill(body(0, clock=False)["system"][0]["text"])
    expect(page.locator("#prediction-title")).to_contain_text("less")
    expect(page.locator(".block-row[open]")).to_have_class("block-row read")
    assert_accessible(page)

    press(page, "Resend, simulated")
    expect(page.locator("h1")).to_contain_text("Simulated: the edit saves ≈")
    assert_accessible(page)
    assert stand_in.received == []

    page.get_by_role("link", name="Back to the draft").click()
    press(page, "Resend live")
    expect(page.locator(".confirmation")).to_contain_text(stand_in.url)
    assert_accessible(page)
    press(page, "Send 4 calls")
    expect(page.locator("h1")).to_contain_text("Measured: the edit saves $")
    expect(page.get_by_text(REPLY)).to_have_count(2)
    assert_accessible(page)
    assert [b"Current time" in received.body for received in stand_in.received] == [True, True, False, False]


def test_three_clicks_lead_from_a_finding_to_a_proven_saving(load, new_page, site):
    load()
    page = new_page(color_scheme="dark", viewport={"width": 390, "height": 800})
    page.goto(site)
    press(page, "Try this fix")
    expect(page.locator("h1")).to_contain_text("would have saved")
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    press(page, "Prove it live")
    press(page, "Send 8 calls")
    expect(page.locator("h1")).to_contain_text("Measured: Variant A saves $")


def test_the_editor_keeps_awkward_text_and_takes_every_kind_of_edit(load, person, page, site):
    awkward = f"\nOne\r\ntwo\0 \ud83d\r\n{POLICY}"
    draft = person.opens_draft(load([body(1, system=[text(awkward)])])[0])
    page.goto(site + draft.get_absolute_url())
    edits = page.locator(".steps li")

    page.get_by_text("system[0]").first.click()
    page.get_by_label("Text of system[0]").press("Control+End")
    page.keyboard.type("End.")
    # At once, so the click has to wait for the text to be saved.
    page.get_by_role("group", name="system[0]").get_by_label("Breakpoint").click()
    page.get_by_role("group", name="system[0]").get_by_role("button", name="5m").click()
    expect(edits).to_have_count(3)
    assert edited()["system"] == [text(awkward + "End.", cache_control={"type": "ephemeral", "ttl": "1h"})]

    page.get_by_role("group", name="tools[0]").get_by_label("Move down").click()
    expect(page.get_by_role("group", name="tools[1]").get_by_label("Move down")).to_be_focused()
    page.get_by_text("Offer or withdraw a tool").click()
    press(page, "Change the tools")
    expect(page.locator("#prediction")).to_contain_text("− tool refund")

    page.get_by_role("link", name="Model and settings").click()
    page.get_by_label("Model", exact=True).fill("claude-haiku-4-5")
    expect(page.locator("#prediction")).to_contain_text("takes no system messages")
    assert_accessible(page)

    page.get_by_role("link", name="JSON").click()
    page.locator(".cm-content").press("Control+Home")
    page.keyboard.press("ArrowRight")
    page.keyboard.type('"top_k": ')
    expect(page.locator("#not-saved")).to_contain_text("not valid JSON")
    page.keyboard.type("5,")
    expect(page.locator("#not-saved")).to_be_hidden()
    assert (edited()["top_k"], edited()["system"][0]["text"]) == (5, awkward + "End.")
    assert_accessible(page)


def test_the_second_of_two_editors_keeps_their_text_and_is_told(draft, new_page, site):
    first, second = new_page(), new_page()
    for page in (first, second):
        page.goto(site + draft.get_absolute_url())
    first.get_by_role("group", name="tools[1]").get_by_label("Remove").click()
    expect(first.locator(".steps li")).to_have_count(2)
    second.get_by_text("system[0]").first.click()
    second.get_by_label("Text of system[0]").fill("Mine.")
    expect(second.locator("#not-saved")).to_contain_text("Someone else changed this")
    expect(second.get_by_label("Text of system[0]")).to_have_value("Mine.")
    assert edited()["system"] == body(2, clock=False)["system"]
