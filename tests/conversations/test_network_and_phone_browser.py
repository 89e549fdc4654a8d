from playwright.sync_api import expect

from tests.conversations.logs import as_log
from tests.engine.bodies import assistant, result, use, user
from tests.engine.traffic import history, turn

QUESTION = "Where is the parcel that I ordered for my aunt last Tuesday?"


def add_log(page, *logs):
    files = [{"name": f"{n}.jsonl", "mimeType": "text/plain", "buffer": log} for n, log in enumerate(logs)]
    page.get_by_label("Choose files").set_input_files(files)


def test_what_a_network_cut_broke_off_can_be_done_again(serve, page, tmp_path):
    (log := tmp_path / "shop.jsonl").write_bytes(as_log([turn(history(1))]))
    page.goto(serve().url + "/p/default/logs/")
    page.context.set_offline(True)
    page.get_by_label("Choose files").set_input_files(log)
    expect(page.get_by_text("The upload broke off")).to_be_visible()
    expect(page.get_by_label("Choose files")).to_have_value("")  # Or the same choice would be no change.
    page.context.set_offline(False)
    page.get_by_label("Choose files").set_input_files(log)
    page.get_by_role("link", name="See the conversations").click()
    page.locator("table.conversations tbody a").first.click()

    for shown in (".block.text", "textarea[name=text]"):
        if shown != ".block.text":
            page.get_by_role("button", name="Edit and resend").click()
            expect(page.locator("#draft")).to_be_visible()
        page.wait_for_load_state()
        row = page.locator("details.block-row", has_text="system[0]")
        page.context.set_offline(True)
        row.locator("summary").click()
        expect(page.get_by_text("The server cannot be reached")).to_be_visible()
        page.context.set_offline(False)
        row.locator("summary").click()
        expect(row.locator(shown)).to_be_visible()


def test_details_stay_as_they_were_left_while_the_counts_move_on(serve, page):
    url = serve().url + "/p/default/logs/"
    page.goto(url)
    add_log(page, as_log([turn(history(1))]) + b"{broken\n", as_log([turn(history(1, "b"), 9)]))
    expect(page.get_by_role("link", name="See the conversations")).to_be_visible()
    page.get_by_text("What each file held").click()
    page.get_by_text("Skipped 1").click()
    other = page.context.new_page()
    other.goto(url)
    add_log(other, as_log([turn(history(1, "c"), 19)]))
    expect(page.get_by_role("link", name="See the conversations")).to_have_count(2, timeout=15_000)
    expect(page.locator("#files-1")).to_have_js_property("open", True)
    expect(page.locator("#skipped-1")).to_have_js_property("open", False)


def test_a_phone_has_room_for_titles_and_values(serve, new_page):
    page = new_page(viewport={"width": 390, "height": 844})
    page.goto(serve().url + "/p/default/logs/")
    called = use() | {"input": {"include_the_delivery_history_of_the_parcel": True, "note": QUESTION}}
    add_log(page, as_log([turn([user(QUESTION), assistant(called), user(result())])]))
    page.get_by_role("link", name="See the conversations").click()
    title = page.get_by_role("link", name=QUESTION)
    assert title.evaluate("a => a.scrollWidth <= a.clientWidth && a.scrollHeight <= a.clientHeight")
    title.click()
    page.get_by_role("link", name="Transcript", exact=True).click()
    assert page.locator("dd", has_text=QUESTION).bounding_box()["width"] > 280
