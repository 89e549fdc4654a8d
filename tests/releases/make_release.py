"""Keep what this version stores, so that every later one must open it. Run it once, when a version is released:

    pytest tests/releases/make_release.py

It uses the product through a browser, on the synthetic demo and a stand-in for the API.
"""

import gzip
import json
import re
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
from playwright.sync_api import expect

from tests.conversations.logs import as_log
from tests.engine.gateway.logs import forwarded, without
from tests.engine.traffic import history, turn
from tests.experiments.traffic import KEY
from tests.releases.test_releases import SECRET_KEY
from tests.reviews.test_browser import follow, press
from tests.support.people import PASSWORD
from tests.support.small_demo import small_log
from tests.support.stand_in import REPLY


def test_make_the_release_fixture(serve, command, process_env, stand_in, page, tmp_path, monkeypatch):
    folder = Path(__file__).parent / version("prefix-inspector")
    assert not folder.exists(), "A released fixture is never made again."
    process_env.update(INSPECTOR_SECRET_KEY=SECRET_KEY, ANTHROPIC_API_KEY=KEY, INSPECTOR_ALERT_NETWORKS="127.0.0.0/8")
    expect.set_options(timeout=90_000)
    monkeypatch.chdir(tmp_path)  # An import stores the path that it was given.
    Path("demo.jsonl").write_bytes(small_log())
    assert command("ingest", "demo.jsonl").returncode == 0
    server, pages = serve(), {}

    def note(words):
        expect(page.locator("main")).to_contain_text(words)
        pages[urlsplit(page.url).path] = words

    page.goto(f"{server.url}/p/default/calls/4/")
    note("Where is order 4471?")
    press(page, "Edit and resend")
    page.get_by_text("system[1]").first.click()
    page.get_by_label("Text of system[1]").fill("Returns take two days.")
    expect(page.locator("#prediction-title")).to_contain_text("less")
    note("Returns take two days.")
    press(page, "Resend live")
    press(page, "Send 4 calls")
    expect(page.locator("h1")).to_contain_text("Measured")
    note(REPLY)

    follow(page, "Overview")
    press(page, "Try this fix")
    note("Keep the system prompt fixed")
    follow(page, "Open a review")
    page.get_by_label("Title").fill("Take the clock out")
    press(page, "Open the review")
    expect(page.locator("#cost")).to_contain_text("It would have saved")
    row = page.locator(".review-row", has=page.locator("code", has_text="system[1]")).first
    row.locator(".new-thread summary").click()
    row.get_by_label("New comment").fill("The status moves to a message.")
    row.get_by_role("button", name="Add comment").click()
    expect(row.locator(".thread")).to_be_visible()
    press(page, "Approve")
    note("The status moves to a message.")

    follow(page, "Overview")
    follow(page, "Accept…")
    page.locator("#accept").get_by_role("textbox").fill("The next release mends it.")
    press(page, "Accept this finding")
    note("The next release mends it.")

    page.goto(f"{server.url}/p/default/alerts/destinations/")
    page.get_by_label("URL").fill(f"{stand_in.url}/hook")
    press(page, "Add the webhook")
    note("127.0.0.1")

    panel = httpx2.get(f"{server.url}/p/default/recorder/").text
    token = re.search(r"Bearer(?: |%20)([\w-]+)", panel)[1]
    labelled = as_log([turn(history(2), logged={"labels": {"app": "kiosk", "customer": "cedar"}})])
    httpx2.post(f"{server.url}/v1/calls", content=labelled, headers={"Authorization": f"Bearer {token}"})
    follow(page, "Add logs")
    note("kiosk")
    follow(page, "See what the gateway alters")
    call = turn(history(1))
    for label, side in (("The client's log", call), ("The outgoing log", forwarded(call, without("cache_control")))):
        log = {"name": "calls.jsonl", "mimeType": "text/plain", "buffer": as_log([side])}
        page.get_by_label(label).set_input_files(log)
    press(page, "Compare")
    note("Cache markers are dropped")

    assert command("addowner", "owner", input=PASSWORD).returncode == 0
    assert server.interrupt() == 0
    with closing(sqlite3.connect(tmp_path / "data" / "inspector.sqlite3")) as database:
        database.execute("VACUUM INTO ?", [str(tmp_path / "copy")])
    folder.mkdir()
    (folder / "inspector.sqlite3.gz").write_bytes(gzip.compress((tmp_path / "copy").read_bytes()))
    (folder / "export.jsonl.gz").write_bytes(gzip.compress(command("export").stdout.encode()))
    (folder / "pages.json").write_text(json.dumps(pages, indent=2) + "\n")
