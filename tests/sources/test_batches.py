import gzip
import io
from datetime import timedelta
from itertools import product

import pytest
from django.db import OperationalError
from django.test import Client
from django.utils import timezone

from inspector.conversations.ingest.importing import Incoming, queue_upload
from inspector.conversations.storage.deleting import queue_deletion
from inspector.formats import native
from inspector.jobs import schedule
from inspector.projects import tokens
from inspector.projects.sealing import pack
from inspector.sources import limits, receiving, storing
from inspector.sources.models import Batch
from tests.sources.calls import KEY, line, request, rows


def test_batches_of_one_source_are_one_upload_and_one_job(post, stored, project):
    for turn in range(3):
        answer = post(gzip.compress(line(turn)), Content_Encoding="gzip", X_Prefix_Source="caf%C3%A9")
        assert (answer.status_code, answer.json()) == (202, {"accepted": 1, "refused": 0})
    assert project.jobs.count() == 1
    assert [call.request.to_json() for call in stored()] == [request(0), request(1), request(2)]
    post(line(3), X_Prefix_Source="caf%C3%A9")
    assert (len(stored()), rows(project), project.uploads.count()) == (4, {"café": 4}, 1)


def test_without_a_name_each_line_goes_by_its_app(post, stored, project):
    post(line(0) + line(1, "search") + line(2, labels={}) + line(3))
    stored()
    assert rows(project) == {"shop": 2, "search": 1, "Unnamed": 1}


@pytest.mark.parametrize("stored_between", [True, False])
@pytest.mark.parametrize("time", [{}, {"timestamp": None}])
def test_a_call_counts_once_however_it_is_sent_again(post, stored, project, stored_between, time):
    first, second = line(0, **time), line(1, **time)
    for number, body in enumerate([first, first, first + second, second + second]):
        post(body, X_Prefix_Batch=str(number))
        if stored_between:
            stored()
    assert [call.started is not None for call in stored()] == [True, True]
    assert rows(project) == {"shop": 2}


def test_equal_requests_without_an_id_are_separate_calls(post, stored):
    post(line(0, response=None) * 2)
    assert len(stored()) == 2


def test_a_call_that_was_also_uploaded_is_one_call(post, stored, project):
    queue_upload(project, [Incoming("calls.jsonl", len(line(0)), io.BytesIO(line(0)))])
    post(line(0) + line(1))
    assert (len(stored()), rows(project)) == (2, {"shop": 2})


def test_a_retry_repeats_neither_dropped_nor_skipped_counts(post, stored, project):
    for batch, dropped in [("a", "3"), ("a", "3"), ("a", "5"), ("b", "1"), ("c", "-4"), ("d", "9" * 30)]:
        body = line(0) + (b"oops\n" if batch == "a" else b"")
        assert post(body, X_Prefix_Batch=batch, X_Prefix_Dropped=dropped).status_code == 202
        stored()
    for _ in range(2):
        post(b"", X_Prefix_Source="shop", X_Prefix_Dropped="10")
    source = project.sources.get()
    assert (source.dropped, source.upload.skipped_count) == (26, 1)


@pytest.mark.parametrize(
    "bad",
    [b'{"request": {"model"', b"[1]", b"{}", line(9, request=7).strip(), b"\xff\0", b'{"response": ' + b"[" * 5000],
    ids=lambda bad: repr(bad[:20]),
)
def test_a_bad_line_is_skipped_with_its_reason_and_loses_no_other(post, stored, project, bad):
    post(bad + b"\n" + line(0) + b"\r\n" + bad + b"\n" + line(1).strip())
    assert len(stored()) == 2
    assert [one["line"] for one in project.uploads.get().skipped if one["reason"]] == [1, 4]


def test_a_field_of_any_type_holds_up_no_later_batch(post, stored):
    names = ("timestamp", "duration_ms", "status", "labels", "headers", "response", "request_id", "timeline", "sample")
    odd = (
        -1,
        10**30,
        1e300,
        "\0\ud800",
        "9999-12-31T23:59:59Z",
        [[]],
        {"app": "\0\ud800", "usage": {"input_tokens": 1e30}},
    )
    post(b"".join(line(turn, **{name: one}) for turn, (name, one) in enumerate(product(names, odd), 1)))
    post(line(0))
    assert "msg_0" in [call.message_id for call in stored()]


def test_a_batch_that_cannot_be_read_holds_up_no_other(post, stored, project):
    post(line(0))
    Batch.objects.update(packed=pack(b"damaged"))
    post(line(1))
    assert (len(stored()), project.uploads.get().skipped_count) == (1, 1)


def test_text_waits_encrypted_and_is_stored_masked(post, stored, project):
    post(line(0, request=request(0, f"My key is {KEY}"), headers={"x-api-key": KEY}), X_Prefix_Source=f"a%00{KEY}")
    assert b"My key" not in bytes(Batch.objects.get().packed)
    kept = native.write(stored()[0]).decode() + project.uploads.get().name
    assert ("My key is [masked:" in kept, KEY in kept, bytes(Batch.objects.get().packed)) == (True, False, b"")


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"x" * 2001, {}, 413),
        (gzip.compress(b" " * 2001), {"Content_Encoding": "gzip"}, 413),
        (b"\n" * 11, {}, 413),
        (gzip.compress(line(0))[:-9], {"Content_Encoding": "gzip"}, 400),
        (line(0), {"Content_Encoding": "gzip"}, 400),
        (line(0), {"Content_Encoding": "br"}, 415),
        (line(0), {"content_type": "multipart/form-data; boundary=x"}, 415),
        (line(0), {"Authorization": "Bearer wrong"}, 401),
    ],
    ids=range(8),
)
def test_a_refusal_says_why_and_keeps_nothing(post, project, monkeypatch, body, headers, status):
    monkeypatch.setattr(limits, "BATCH_BYTES", 2000)
    monkeypatch.setattr(limits, "BATCH_LINES", 10)
    answer = post(body, **headers)
    assert (answer.status_code, rows(project)) == (status, {})
    assert answer.json()["error"]["message"].startswith("Prefix Inspector: ")


def test_sources_past_the_limit_are_refused_and_the_others_go_on(post, stored, project, monkeypatch):
    monkeypatch.setattr(limits, "SOURCES", 2)
    assert post(line(0, "a") + line(1, "b") + line(2, "c")).json()["refused"] == 1
    assert [post(line(3, app)).status_code for app in "ca"] == [422, 202]
    stored()
    assert rows(project) == {"a": 2, "b": 1}


def test_senders_are_told_to_wait_while_workers_are_behind(post, stored, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_BYTES", 100)
    post(line(0))
    answer = post(line(1))
    assert (answer.status_code, answer["Retry-After"]) == (429, "2")
    stored()
    assert post(line(1)).status_code == 202


def test_a_batch_that_could_not_be_kept_is_not_acknowledged(post, stored, monkeypatch):
    def fail(*arguments):
        raise OperationalError

    with monkeypatch.context() as outage:
        outage.setattr(receiving, "ask_for_storing", fail)
        assert post(line(0), X_Prefix_Dropped="2").status_code == 503
    assert post(line(0), X_Prefix_Dropped="2").status_code == 202
    assert (len(stored()), Batch.objects.get().source.dropped) == (1, 2)


def test_a_job_that_died_before_it_emptied_its_batch_stores_nothing_twice(post, stored, project, monkeypatch):
    post(line(0) + b"oops")
    with monkeypatch.context() as crash:
        crash.setattr(storing, "_note_skipped", lambda *arguments: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            storing.store_waiting(project, lambda *progress: None)
    assert (len(stored()), rows(project), project.uploads.get().skipped_count) == (1, {"shop": 1}, 1)


def test_a_batch_waits_for_the_right_secret_key(post, stored, project, settings, run_jobs):
    post(line(0))
    right, settings.SECRET_KEY = settings.SECRET_KEY, "another"
    run_jobs()
    assert "INSPECTOR_SECRET_KEY" in project.jobs.get().error
    settings.SECRET_KEY = right
    post(line(1))
    assert len(stored()) == 2


def test_what_is_remembered_of_a_batch_goes_without_another_one(post, stored, project):
    post(line(0))
    stored()
    project.jobs.all().delete()
    Batch.objects.update(received_at=timezone.now() - timedelta(hours=1))
    schedule.queue_due()
    assert (len(stored()), Batch.objects.count()) == (1, 0)


def test_a_deleted_source_begins_anew_and_loses_no_acknowledged_call(post, stored, project):
    post(line(0))
    stored()
    queue_deletion(project, upload=project.uploads.get())
    assert post(line(1)).status_code == 503
    assert (stored(), rows(project)) == ([], {})
    post(line(1))
    assert (len(stored()), rows(project)) == (1, {"shop": 1})


def test_the_token_alone_decides_whatever_cookies_come_along(project, other_project, owner, run_jobs):
    client = Client(enforce_csrf_checks=True, headers={"Origin": "https://shop.example", "X-CSRFToken": "a" * 64})
    client.force_login(owner)
    client.cookies["csrftoken"] = "a" * 32
    assert client.post("/v1/calls", line(0), "application/x-ndjson").status_code == 401
    bearer = {"Authorization": f"Bearer {tokens.recording_secret(other_project)}"}
    for turn in range(2):  # With the type that curl gives by default.
        assert client.post("/v1/calls", line(turn), "application/x-www-form-urlencoded", headers=bearer).json()
    run_jobs()
    assert (rows(project), rows(other_project)) == ({}, {"shop": 2})
