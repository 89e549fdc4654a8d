"""Measure how long after a batch is sent its calls show.

    python -m benchmarks.sending [--seconds 20] [--senders 8]

It starts `serve` on an empty data folder. Each sender posts a batch a second. A call shows once it has its verdict,
which is looked for in the database that the pages read.
"""

import argparse
import gzip
import json
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice

import httpx2

from benchmarks.recorder import bodies, recorder_address, serving
from benchmarks.workload import Workload
from inspector.formats.otlp import encoded

CALLS_A_BATCH = 3
IMPORTED_CALLS = 40_000
SHOWN = """
    SELECT started FROM conversations_storedcall WHERE upload_id IN (SELECT upload_id FROM sources_source)
    AND id IN (SELECT call_id FROM conversations_storedverdict)
"""
Batch = tuple[str, str, bytes]  # The path, the type and the body.
Calls = list[tuple[datetime, bytes]]


def as_lines(name: str, calls: Calls) -> Batch:
    line = b'{"timestamp": "%b", "labels": {"app": "%b"}, "request": %b}\n'
    lines = [line % (started.isoformat().encode(), name.encode(), request) for started, request in calls]
    return "/v1/calls", "application/x-ndjson", b"".join(lines)


def as_spans(name: str, calls: Calls) -> Batch:
    spans = [
        {
            "startTimeUnixNano": str(round(started.timestamp() * 10**6) * 1000),
            "attributes": encoded({"llm.model_name": "claude-opus-5-5", "input.value": request.decode()}),
        }
        for started, request in calls
    ]
    resource = {"resource": {"attributes": encoded({"service.name": name})}, "scopeSpans": [{"spans": spans}]}
    return "/v1/traces", "application/json", json.dumps({"resourceSpans": [resource]}).encode()


class Run:
    """A call's start is the moment before its batch is sent, so its delay is how long ago that was when it shows."""

    def __init__(self, client: httpx2.Client, folder: str) -> None:
        self._client, self._database = client, f"file:{folder}/inspector.sqlite3?mode=ro"
        self._seen: set[str] = set()

    def delays(self, senders: int, goes_on: Callable[[], bool]) -> Iterator[float]:
        before = len(self._seen)
        with ThreadPoolExecutor(senders) as pool, closing(sqlite3.connect(self._database, uri=True)) as database:
            sent = [pool.submit(self._send, number, senders, goes_on) for number in range(senders)]
            while not all(one.done() for one in sent) or len(self._seen) - before < sum(one.result() for one in sent):
                time.sleep(0.1)
                for started in {started for (started,) in database.execute(SHOWN)} - self._seen:
                    self._seen.add(started)
                    yield time.time() - datetime.fromisoformat(f"{started}Z").timestamp()

    def _send(self, number: int, senders: int, goes_on: Callable[[], bool]) -> int:
        requests, sent = bodies(10**9, stream=False), 0
        time.sleep(number / senders)
        while goes_on():
            began = time.monotonic()
            calls = [(datetime.now(UTC), request) for request in islice(requests, CALLS_A_BATCH)]
            path, content_type, body = (as_spans if number % 2 else as_lines)(f"app {number}", calls)
            headers = {"Content-Type": content_type, "Content-Encoding": "gzip"}
            self._client.post(path, content=gzip.compress(body, 1), headers=headers).raise_for_status()
            sent += len(calls)
            time.sleep(max(0, began + 1 - time.monotonic()))
        return sent


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure how long after a batch is sent its calls show.")
    parser.add_argument("--seconds", type=int, default=20, help="for each row, or until the import ends")
    parser.add_argument("--senders", type=int, default=8, help="of which every second one sends OTLP")
    options = parser.parse_args()
    log = gzip.compress(b"".join(islice(Workload("small").lines(), IMPORTED_CALLS)), 1)

    def row(name: str, senders: int, is_wanted: Callable[[], bool] = lambda: True) -> None:
        end = time.monotonic() + options.seconds
        delays = list(run.delays(senders, lambda: time.monotonic() < end and is_wanted()))
        print(f"| {name} | {len(delays)} | {statistics.median(delays):.1f} s | {max(delays):.1f} s |", flush=True)

    with tempfile.TemporaryDirectory() as folder, serving(folder, "http://127.0.0.1:9") as (_, server):
        headers = {"Authorization": f"Bearer {recorder_address(server).rpartition('/')[2]}"}
        with httpx2.Client(base_url=server, headers=headers, trust_env=False, timeout=120) as client:
            run = Run(client, folder)
            print("| Until a call shows | Calls | Median | Longest |\n| --- | --- | --- | --- |")
            row("One sender", 1)
            row(f"{options.senders} senders", options.senders)
            upload = client.post("/api/v1/logs", content=log).json()["id"]
            row(
                f"{options.senders} senders, during an import",
                options.senders,
                lambda: client.get(f"/api/v1/logs/{upload}").json()["state"] in ("queued", "running"),
            )


if __name__ == "__main__":
    main()
