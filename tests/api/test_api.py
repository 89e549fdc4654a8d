import gzip
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from inspector.conversations.models import AnalysisVersion
from inspector.engine.reports.json_report import report
from inspector.projects import tokens
from inspector.projects.models import Scope
from inspector.projects.tokens import recording_secret
from tests.api.logs import analysis_of, asking
from tests.support.browser import assert_accessible

LOG = json.dumps(asking("Hello?")).encode()


@pytest.fixture
def recording(project):
    return {"Authorization": f"Bearer {recording_secret(project)}"}


def all_items(get, path, **query):
    items, page = [], 1
    while page:
        answer = get(path, page=page, page_size=7, **query).json()
        items, page = items + answer["items"], answer["next_page"]
    assert len(items) == answer["count"]
    return items


@pytest.mark.parametrize("content_type", ["application/json", "application/x-www-form-urlencoded"])
def test_a_log_is_taken_as_the_body_and_its_state_can_be_asked_for(client, recording, run_jobs, get, content_type):
    log = gzip.compress(LOG + b"\n{oh no\n")
    taken = client.post("/api/v1/logs?name=a.jsonl.gz", log, content_type, headers=recording)
    assert (taken.status_code, taken.json()["state"]) == (202, "queued")
    run_jobs()
    upload = taken.json()["id"]
    counts = {"added": 1, "merged": 0, "repeated": 0, "deleted": 0, "report_rows": 0, "skipped_count": 1}
    state = {"id": upload, "state": "done", "percent": 100, "error": None} | counts
    assert client.get(f"/api/v1/logs/{upload}", headers=recording).json() == state
    [listed] = all_items(get, "uploads")
    assert listed == get(f"uploads/{upload}").json()
    assert (listed["name"], listed["skipped"][0]["line"]) == ("a.jsonl.gz", 2)


def test_several_logs_are_taken_as_a_form(client, recording, run_jobs, project):
    files = [SimpleUploadedFile(f"{name}.json", json.dumps(asking(name)).encode()) for name in "abc"]
    assert client.post("/api/v1/logs", {"files": files[:2], "other": files[2]}, headers=recording).status_code == 202
    run_jobs()
    assert project.calls.count() == 3


@pytest.mark.parametrize(
    ("data", "content_type", "status"),
    [(b"", "application/json", 400), (b"x", "multipart/form-data", 400), (LOG * 9, "application/json", 413)],
)
def test_an_upload_that_cannot_be_taken_is_refused(client, recording, settings, project, data, content_type, status):
    settings.MAX_UPLOAD_BYTES = 500
    response = client.generic("POST", "/api/v1/logs", data, content_type, headers=recording)
    assert (response.status_code, response.json()["type"], project.uploads.count()) == (status, "error", 0)


def test_calls_and_findings_are_those_of_the_report(demo, get):
    expected = json.loads(json.dumps(report(analysis_of(demo))))
    for name in ("calls", "findings"):
        items = all_items(get, name)
        assert len(items) == len(expected[name]) > 1
        for item, reported in zip(items, expected[name], strict=True):
            reported.pop("conversation", None)
            assert {field: item[field] for field in reported} == reported


def test_lists_are_filtered_by_finding_and_conversation(demo, get):
    finding = get("findings").json()["items"][0]
    assert len(all_items(get, "calls", finding=finding["key"])) == finding["calls"]
    assert len(all_items(get, "conversations", finding=finding["key"])) == finding["conversations"]
    conversation = get(f"conversations/{finding['dearest_call']}").json()
    calls = all_items(get, "calls", conversation=finding["dearest_call"])
    assert (len(calls), calls[0]["id"]) == (conversation["calls"], conversation["id"])


def test_a_call_comes_with_its_request_as_strict_json(add_log, project, get):
    logged = asking("A lone \ud83d and a \0")
    add_log([{"request": logged["request"] | {"temperature": float("nan")}}])
    response = get(f"calls/{project.calls.get().pk}")
    assert json.loads(response.content, parse_constant=pytest.fail)["request"] == logged["request"] | {
        "temperature": None
    }


def test_nothing_crosses_projects(demo, get, project, other_project):
    call, upload = project.calls.first().pk, project.uploads.get().pk
    for path in ("uploads", "conversations", "calls", "findings"):
        assert get(path, other_project).json().items() >= {"items": [], "count": 0, "next_page": None}.items()
    for path in (f"logs/{upload}", f"uploads/{upload}", f"conversations/{call}", f"calls/{call}"):
        assert (get(path).status_code, get(path, other_project).status_code) == (200, 404)
    assert get("calls", other_project, conversation=call).status_code == 404


@pytest.mark.parametrize(
    ("path", "name", "value"),
    [
        ("calls", "page", 0),
        ("calls", "page_size", 501),
        ("calls", "finding", "\0"),
        ("conversations", "sort", "colour"),
        ("conversations", "q", "\0"),
        ("conversations", "upload", 10**30),
    ],
)
def test_a_bad_query_is_refused_by_name(get, path, name, value):
    response = get(path, **{name: value})
    assert (response.status_code, response.json()["error"]["message"].partition(":")[0]) == (400, name)


def test_numbers_past_any_row_find_nothing(get):
    assert get("calls", page=10**30).json()["items"] == []
    assert {get(f"{path}/{10**30}").status_code for path in ("calls", "conversations", "uploads")} == {404}


def test_an_outdated_analysis_is_given_while_it_is_rebuilt(add_log, get, run_jobs):
    add_log(LOG)
    AnalysisVersion.objects.update(version="older")
    assert (get("calls").json()["count"], get("calls")["Analysis-Rebuilding"]) == (1, "true")
    run_jobs()
    assert "Analysis-Rebuilding" not in get("calls")
    assert get("calls").json()["count"] == 1


def test_the_reference_lists_every_operation_and_loads_nothing_from_elsewhere(serve, page):
    server, loaded = serve(), []
    page.on("request", lambda request: loaded.append(request.url))
    page.goto(f"{server.url}/api/v1/docs")
    schema = page.request.get(f"{server.url}/api/v1/openapi.json").json()
    assert page.locator("h3 code").all_inner_texts() == list(schema["paths"])
    assert [url for url in loaded if not url.startswith(server.url)] == []
    for link in page.locator("main a[href^='#']").all():
        assert page.locator(link.get_attribute("href")).count() == 1
    assert_accessible(page)


@pytest.mark.parametrize(
    ("method", "path", "status"), [("GET", "calls/", 404), ("POST", "log", 404), ("PUT", "calls", 405)]
)
def test_a_wrong_address_or_method_is_answered_in_json(client, project, method, path, status):
    secret = tokens.issue(project, Scope.API, "Script")[1]
    response = client.generic(method, f"/api/v1/{path}", headers={"Authorization": f"bearer {secret}"})
    assert (response.status_code, response.json()["type"]) == (status, "error")
