"""Credentials, a cloud run and a script's result, through the real server and its worker."""

import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.experiments.clouds import SECRET, key_file
from tests.support.browser import assert_accessible


@pytest.mark.slow
def test_a_run_on_vertex_and_then_one_by_script(same_database, draft_on, stand_in, serve, page, tmp_path):
    expect.set_options(timeout=60_000)
    draft, server = draft_on("google_vertex"), serve()
    page.goto(f"{server.url}/p/default/settings/clouds/")
    vertex = page.get_by_role("region", name="Google Vertex AI")
    vertex.get_by_text("Enter credentials").click()
    vertex.get_by_label("Project ID").fill("own-project")
    vertex.get_by_label("Region").fill("global")
    vertex.get_by_label("A service account's key").fill(key_file())
    assert "PRIVATE" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    assert_accessible(page)
    vertex.get_by_role("button", name="Save").dblclick()
    expect(vertex).to_contain_text("in own-project, global")

    page.goto(server.url + draft.get_absolute_url())
    page.get_by_role("button", name="Resend live").click()
    expect(page.get_by_text("Google Vertex AI (global)")).to_be_visible()
    page.get_by_role("button", name="Send 4 calls").dblclick()
    expect(page.locator("h1")).to_contain_text("Measured: the edit saves")
    assert [one.platform for one in stand_in.received].count("google_vertex") == 4

    page.get_by_role("link", name="Back to the draft").click()
    page.get_by_label("Send to").select_option("Microsoft Foundry")
    page.get_by_role("button", name="Run it yourself").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the script").click()
    assert_accessible(page)
    env = {"ANTHROPIC_FOUNDRY_BASE_URL": os.environ["INSPECTOR_FOUNDRY_URL"], "ANTHROPIC_FOUNDRY_API_KEY": SECRET}
    subprocess.run([sys.executable, download.value.path(), tmp_path / "r.json"], input=b"yes\n", env=env, check=True)
    page.get_by_label("Result file").set_input_files(tmp_path / "r.json")
    page.get_by_role("button", name="Import the result").dblclick()
    expect(page.locator("h1")).to_contain_text("Measured: the edit saves")
    expect(page.get_by_text("does not count against the monthly cap")).to_be_visible()
