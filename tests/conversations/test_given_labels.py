"""Labels that a person gives to an import."""

import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from playwright.sync_api import expect

from inspector.conversations.storage.store import Store
from inspector.engine.analysis import Analysis
from inspector.projects.tokens import recording_secret
from tests.formats.logs import KEY, jsonl, line

LOG = jsonl(line(1, labels={"customer": "oak", "release": "0"}), line(2))


def labels_in(project):
    store = Store(project)
    return [call.labels for _, call in store.calls(store.all_ids())]


@pytest.fixture
def ingest(project, tmp_path):
    def ingest(*flags, log=LOG):
        (path := tmp_path / "calls.jsonl").write_text(log)
        call_command("ingest", str(path), *flags, stdout=(out := io.StringIO()))
        return out.getvalue()

    return ingest


def test_importing_again_corrects_and_adds_labels_but_no_calls(ingest, project):
    assert "2 new" in ingest("--label", "app=shpo", "--label", "release=1")
    assert "0 new" in ingest()
    assert labels_in(project) == [{"app": "shpo", "release": "1", "customer": "oak"}, {"app": "shpo", "release": "1"}]
    assert "0 new" in ingest("--label", "app=shop", log=jsonl(line(1), line(2, labels={"customer": "elm"})))
    assert labels_in(project) == [{"app": "shop", "release": "1", "customer": name} for name in ("oak", "elm")]
    store = Store(project)
    expected = Analysis(call for _, call in store.calls(store.all_ids())).verdicts
    assert [(one.app, one.application) for one in store.verdicts()] == [("shop", one.application) for one in expected]


def test_another_log_of_a_call_can_relabel_it(ingest, project):
    ingest()
    assert "1 merged" in ingest("--label", "release=2", log=jsonl(line(1, request=None)))
    assert labels_in(project) == [{"release": "2", "customer": "oak"}, {}]


def test_a_bad_label_stores_nothing(ingest, project):
    with pytest.raises(CommandError, match="--label: The label “release” is not KEY=VALUE"):
        ingest("--label", "release")
    assert not project.uploads.exists()


def test_the_form_takes_labels_and_keeps_a_paste_whose_labels_it_refuses(client, dashboard, project):
    refused = client.post("/p/default/logs/", {"text": LOG, "labels": "app=shop, oops"})
    page = refused.content.decode()
    assert (refused.status_code, project.uploads.count()) == (400, 0)
    assert [words in page for words in ("“oops” is not KEY=VALUE", "Question 2", "app=shop, oops")] == [True] * 3
    dashboard.post("logs/", text=LOG, labels=f"app=<b>, items={KEY}")
    assert [labels["app"] for labels in labels_in(project)] == ["<b>", "<b>"]
    page = dashboard.page("logs/")
    assert ("<code>app=&lt;b&gt;</code>" in page, KEY in page) == (True, False)


def test_the_api_takes_labels_in_the_query_and_in_the_form(client, project, run_jobs):
    headers = {"Authorization": f"Bearer {recording_secret(project)}"}
    refused = client.post("/api/v1/logs?label=oops", LOG, "application/json", headers=headers)
    assert (refused.status_code, "KEY=VALUE" in refused.json()["error"]["message"]) == (400, True)
    fields = {"files": SimpleUploadedFile("a.jsonl", jsonl(line()).encode()), "label": "customer=Smith, Inc"}
    assert client.post("/api/v1/logs?label=app=shop&label=release=1", fields, headers=headers).status_code == 202
    run_jobs()
    assert labels_in(project) == [{"app": "shop", "release": "1", "customer": "Smith, Inc"}]


@pytest.mark.slow
def test_a_watch_labels_the_calls_that_it_reads_from_then_on(start, command, tmp_path):
    file = tmp_path / "calls.jsonl"
    for number in (1, 2):
        with file.open("a") as log:
            log.write(jsonl(line(number)))
        assert start("ingest", "--watch", str(file), "--label", f"release={number}", ready="1 new").interrupt() == 0
    first, second = command("export").stdout.splitlines()
    assert ('"labels":{"release":"1"}' in first, '"labels":{"release":"2"}' in second) == (True, True)


def test_chosen_files_take_the_labels_once_they_are_mended(serve, page, tmp_path):
    (log := tmp_path / "shop.jsonl").write_text(LOG)
    page.goto(f"{serve().url}/p/default/logs/")
    labels, files = page.get_by_label("Labels for this upload"), page.get_by_label("Choose files")
    labels.fill("shop")
    files.set_input_files(log)
    expect(page.get_by_role("alert")).to_contain_text("“shop” is not KEY=VALUE")
    labels.fill("app=shop")
    files.set_input_files(log)
    expect(page.locator("#imports")).to_contain_text("Labelled app=shop")
    expect(labels).to_have_value("")
