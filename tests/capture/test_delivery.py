"""Batches to a stand-in for the server, and what happens when a destination fails."""

import gzip
import json
import resource
import threading

import pytest

from prefix_capture import Capture, destinations, outbox
from tests.capture.conftest import ASK, Log, client_of
from tests.support.stand_in import StandIn, hang, raw
from tests.support.stand_in_network import TlsStandIn
from tests.support.waiting import wait_until

TOKEN = "pi_record_" + "a1" * 20
STORED = raw(202)


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(outbox, "_RETRY_PAUSE", 0.01)
    monkeypatch.setattr(outbox, "_LOOK_EVERY", 0.01)
    monkeypatch.setattr(outbox, "_LOG_PAUSE", 0)
    monkeypatch.delenv("PREFIX_CAPTURE_TOKEN", raising=False)


@pytest.fixture
def server():
    with StandIn() as server:
        yield server


def ask(client, *texts, padding=0):
    for text in texts:
        client.messages.create(**ASK | {"system": "x" * padding, "messages": [{"role": "user", "content": str(text)}]})


def lines_in(batches):
    return [json.loads(line) for batch in batches for line in gzip.decompress(batch.body).splitlines()]


def asked(lines):
    return [int(line["request"]["messages"][0]["content"]) for line in lines]


@pytest.mark.parametrize("given", ["argument", "variable", "address"])
def test_a_batch_is_sent_without_being_asked_for(api, server, monkeypatch, given):
    monkeypatch.setenv("PREFIX_CAPTURE_TOKEN", TOKEN if given == "variable" else "another")
    address = f"{server.url}/under" + (f"/record/{TOKEN}" if given == "address" else "/")
    server.script(STORED)
    ask(client_of(api, Capture(address, token=TOKEN if given == "argument" else None, labels={"app": "é/1"})), 1)
    (batch,) = wait_until(lambda: server.received)
    names = ("authorization", "content-type", "content-encoding", "x-prefix-source", "x-prefix-dropped")
    assert [batch.headers[name] for name in names] == [
        f"Bearer {TOKEN}",
        "application/x-ndjson",
        "gzip",
        "%C3%A9%2F1",
        "0",
    ]
    assert (batch.path, asked(lines_in([batch]))) == ("/under/v1/calls", [1])


def test_a_batch_is_sent_again_unchanged_until_it_is_stored(api, server):
    server.script(raw(503), raw(429), lambda exchange: setattr(exchange, "close_connection", True), STORED)
    capture = Capture(server.url, token=TOKEN)
    ask(client_of(api, capture), 1)
    wait_until(capture.flush)
    assert len({(one.headers["x-prefix-batch"], gzip.decompress(one.body)) for one in server.received}) == 1
    assert (len(server.received), capture.dropped) == (4, 0)


@pytest.mark.parametrize("status", [401, 302, 307])
def test_a_refused_batch_is_dropped_counted_and_logged_once(api, server, caplog, status):
    server.script(*[raw(status, headers={"location": f"{server.url}/elsewhere"})] * 2, STORED, STORED)
    capture = Capture(f"{server.url}/record/{TOKEN}")
    for number in range(4):
        ask(client_of(api, capture), number)
        capture.flush(30)
    assert [(one.path, one.headers["x-prefix-dropped"]) for one in server.received] == [
        ("/v1/calls", dropped) for dropped in "0120"
    ]
    assert (capture.dropped, caplog.text.count(f"answered {status}"), TOKEN in caplog.text) == (2, 1, False)


def test_with_the_server_down_the_oldest_are_dropped_and_counted(api, server, monkeypatch, caplog):
    monkeypatch.setattr(outbox, "MOST_WAITING", 300_000)
    server.script(hang(), *[STORED] * 20)
    capture = Capture(server.url, token=TOKEN)
    client = client_of(api, capture)
    ask(client, 0)
    wait_until(lambda: server.received)
    ask(client, *range(1, 21), padding=50_000)  # None of these waits for the server.
    assert not capture.flush(0.01)
    server.release()
    wait_until(capture.flush)
    stored = server.received[1:]
    assert asked(lines_in(stored)) == [16, 17, 18, 19, 20]
    assert sum(int(batch.headers["x-prefix-dropped"]) for batch in stored) == capture.dropped == 16
    assert "Dropped so far: 16" in caplog.text
    assert all(line["dropped_until"] < line["timestamp"] for line in lines_in(stored))


def test_a_batch_passes_its_limit_only_for_one_large_call(api, server, monkeypatch):
    monkeypatch.setattr(outbox, "LARGEST_BATCH", 25_000)
    server.script(hang(), *[STORED] * 20)
    capture = Capture(server.url, token=TOKEN)
    client = client_of(api, capture)
    ask(client, 0)
    wait_until(lambda: server.received)
    for number, padding in enumerate([10_000] * 3 + [40_000, 10_000], 1):
        ask(client, number, padding=padding)
    server.release()
    wait_until(capture.flush)
    assert [asked(lines_in([batch])) for batch in server.received[1:]] == [[0], [1, 2], [3], [4], [5]]


def test_a_backlog_that_a_proxy_finds_too_large_goes_in_parts(api, server):
    stored = []

    def proxy(exchange):
        fits = len(gzip.decompress(exchange.received.body)) < 25_000
        stored.extend([exchange.received] * fits)
        (STORED if fits else raw(413))(exchange)

    server.script(hang(), *[proxy] * 30)
    capture = Capture(server.url, token=TOKEN)
    client = client_of(api, capture)
    ask(client, 0)
    wait_until(lambda: server.received)
    for number, padding in enumerate([10_000] * 3 + [40_000] + [10_000] * 3, 1):
        ask(client, number, padding=padding)
    server.release()
    wait_until(capture.flush)
    assert asked(lines_in(stored)) == [0, 1, 2, 3, 5, 6, 7]
    assert sum(int(batch.headers["x-prefix-dropped"]) for batch in stored) == capture.dropped == 1


def test_a_certificate_is_checked(api, tmp_path, monkeypatch, caplog):
    with TlsStandIn(tmp_path) as server:
        server.script(STORED)
        wary = Capture(server.url, token=TOKEN, source="wary")
        ask(client_of(api, wary), 1)
        assert (wary.flush(30), server.received) == (False, [])
        assert "SSLCertVerificationError" in caplog.text
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
        destinations._opener.cache_clear()
        wait_until(wary.flush)
        assert asked(lines_in(server.received)) == [1]


def test_a_capture_for_each_request_starts_one_thread_in_all(api, tmp_path):
    before = set(threading.enumerate())
    for number in range(3):
        log = Log(tmp_path / "calls.jsonl", api, labels={"customer": number})
        ask(log.client(), number)
    assert [line["labels"]["customer"] for line in log.lines()] == ["0", "1", "2"]
    assert [thread.name for thread in set(threading.enumerate()) - before].count("prefix-capture") == 1


def test_calls_wait_for_a_file_that_cannot_be_written_yet(api, tmp_path, caplog):
    (blocker := tmp_path / "logs").touch()
    log = Log(blocker / "calls.jsonl", api)
    ask(log.client(), 1, 2)
    assert not log.capture.flush(30)
    assert "Cannot write to" in caplog.text
    blocker.unlink()
    wait_until(log.capture.flush)
    assert asked(log.lines()) == [1, 2]


def test_a_full_disk_leaves_no_half_line(log):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, limits[1]))
    try:
        ask(log.client(), 1, padding=5_000_000)
        assert not log.capture.flush(30)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    wait_until(log.capture.flush)
    assert asked(log.lines()) == [1]


def test_a_line_that_a_killed_writer_left_open_spoils_no_other(log):
    log.path.write_text('{"request": {"mod')
    ask(log.client(), 1)
    assert log.capture.flush(30)
    assert asked([json.loads(log.path.read_text().splitlines()[1])]) == [1]
