import logging
import sqlite3
import sys
from contextlib import closing

import httpx2
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.views.defaults import bad_request, server_error

from inspector.projects.team import start_team
from inspector.web.logs import MaskingFormatter


def test_the_server_is_ready_when_it_prints_its_address_and_refuses_a_second(serve, command, process_env):
    process_env.pop("DATABASE_URL", None)
    server = serve()

    assert httpx2.get(f"{server.url}/readyz").json() == {"database": True, "broker": True, "worker": True}
    assert httpx2.get(f"{server.url}/healthz", headers={"X-Forwarded-For": "127.0.0.1"}).status_code == 403
    assert "another server is using" in command("serve", "--port", "0").stderr


def test_pages_open_while_another_process_writes_to_sqlite(serve, process_env):
    process_env.pop("DATABASE_URL", None)
    server = serve()

    with closing(sqlite3.connect(f"{process_env['INSPECTOR_DATA_DIR']}/inspector.sqlite3")) as writer:
        assert writer.execute("PRAGMA auto_vacuum").fetchone() == (1,)
        writer.execute("BEGIN IMMEDIATE")
        assert httpx2.get(f"{server.url}/projects/", timeout=30).status_code == 200


def test_on_redis_the_server_is_healthy_alone_and_ready_with_a_worker(serve, worker):
    server = serve()
    assert httpx2.get(f"{server.url}/healthz").status_code == 200
    assert httpx2.get(f"{server.url}/readyz").json() == {"database": True, "broker": True, "worker": False}

    worker()
    assert httpx2.get(f"{server.url}/readyz").status_code == 200


@pytest.mark.parametrize("path", ["/", "/healthz", "/static/django_htmx/django-htmx.js"])
def test_a_foreign_host_is_refused(client, db, path):
    assert client.get(path, headers={"Host": "example.test"}).status_code == 400


@pytest.mark.parametrize(
    "sign", [{"HTTP_FORWARDED": "for=_a"}, {"HTTP_X_FORWARDED_HOST": "a"}, {"HTTP_X_REAL_IP": ""}, {"REMOTE_ADDR": ""}]
)
def test_another_machine_is_refused_until_there_is_sign_in(client, db, sign):
    assert client.get("/healthz", **sign).status_code == 403
    start_team()
    assert client.get("/healthz", **sign).status_code == 200


def test_the_content_security_policy_allows_nothing_inline(client, db):
    policy = client.get("/healthz").headers["Content-Security-Policy"]

    assert "default-src 'self'" in policy
    assert "unsafe" not in policy


def test_a_folder_of_thousands_of_files_arrives_within_the_usual_limit_on_open_files(rf):
    resource = pytest.importorskip("resource")
    contents = [b"%d\n" % number * (number % 700) for number in range(3000)]
    request = rf.post("/", {"files": [SimpleUploadedFile("a.jsonl", content) for content in contents]})
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        files = request.FILES.getlist("files")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    assert [file.read(3) + file.read() for file in files] == contents
    assert [b"".join(file.chunks()) for file in files] == contents
    request.close()


@pytest.mark.parametrize(
    "text",
    [
        "key sk-ant-api03-deadbeef99",
        "Not Found: /r/pi_record_deadbeef99/v1/messages",
        "{'Authorization': 'Bearer deadbeef99'}",
        "(b'x-api-key', b'deadbeef99')",
        "redis://:deadbeef99@localhost:6379/0",
    ],
)
def test_secrets_are_masked_in_messages_and_tracebacks(text):
    try:
        raise ValueError(text)
    except ValueError:
        record = logging.makeLogRecord({"msg": "Saw %s", "args": (text,), "exc_info": sys.exc_info()})

    logged = MaskingFormatter().format(record)
    assert "deadbeef99" not in logged
    assert logged.count("***") == 2


@pytest.mark.parametrize("handler", [server_error, lambda request: bad_request(request, ValueError())])
def test_error_pages_render_without_a_database(rf, handler):
    assert "Back to the start" in handler(rf.get("/")).text
