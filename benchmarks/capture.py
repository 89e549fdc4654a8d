"""Measure what capture adds to a call with a 100 KB request.

    python -m benchmarks.capture [--calls 300]

Two real clients, one with capture and one without, take turns against a transport that answers from memory, so that no
network hides the difference. Each call is flushed before the next, as calls are far apart in real traffic.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import anthropic
import httpx2

from prefix_capture import Capture
from tests.support.stand_in import StandIn, raw

TURNS = 40
USAGE = {"input_tokens": 3, "cache_read_input_tokens": 25_000, "output_tokens": 200}
MESSAGE = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-opus-5-5", "usage": USAGE}
EVENTS = [
    {"type": "message_start", "message": MESSAGE | {"content": []}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    *[{"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "It is on its way. "}}] * 50,
    {"type": "message_stop"},
]
CHUNKS = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in EVENTS]


def request(number: int) -> dict[str, Any]:
    """Half is a shared system prompt, and half a history that no other call has."""
    system = "".join(f"Rule {rule}: answer briefly, and name the parcel.\n" for rule in range(1070))
    messages = [
        {"role": ("user", "assistant")[index % 2], "content": f"Step {index:02} of task {number:04} is done. " * 20}
        for index in range(2 * TURNS + 1)
    ]
    return {"model": "claude-opus-5-5", "max_tokens": 100, "system": system, "messages": messages}


def answer(sent: httpx2.Request) -> httpx2.Response:
    if b'"stream":true' in sent.content:
        return httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=iter(CHUNKS))
    return httpx2.Response(200, json=MESSAGE | {"content": [{"type": "text", "text": "It is on its way. " * 50}]})


def client_with(*middleware: Capture) -> anthropic.Anthropic:
    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    return anthropic.Anthropic(api_key="dummy", base_url="http://127.0.0.1:1", http_client=http, middleware=middleware)


def milliseconds(client: anthropic.Anthropic, body: dict[str, Any], stream: bool) -> tuple[float, float]:
    """By the clock, and of this thread's CPU."""
    clock, cpu = time.perf_counter(), time.thread_time()
    result = client.messages.create(**body, stream=stream)
    if stream:
        list(result)
    return 1000 * (time.perf_counter() - clock), 1000 * (time.thread_time() - cpu)


def measure(name: str, capture: Capture, calls: int, *, stream: bool = False) -> None:
    plain, captured, added = client_with(), client_with(capture), []
    for number in range(-5, calls):
        if number == 0:  # The first calls load code and start the thread.
            added, others = [], time.process_time() - time.thread_time()
        body = request(number)
        times = {client: milliseconds(client, body, stream) for client in (plain, captured)[:: 1 if number % 2 else -1]}
        added.append([with_it - without for with_it, without in zip(times[captured], times[plain], strict=True)])
        assert capture.flush(60)
    background = 1000 * (time.process_time() - time.thread_time() - others) / calls
    clock, cpu = map(statistics.median, zip(*added, strict=True))
    print(f"| {name} | {clock:.2f} ms | {cpu:.2f} ms | {background:.1f} ms |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=300)
    calls = parser.parse_args().calls
    print(f"Requests of {len(json.dumps(request(0))):,} bytes.")
    print("| | Median delay | Median CPU of the caller | CPU of other threads |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, StandIn() as server:
        file = Path(folder) / "calls.jsonl"
        server.script(*[raw(202)] * (calls + 5))
        measure("To a file", Capture(file), calls)
        measure("Streamed", Capture(file), calls, stream=True)
        measure("Sampled, and kept", Capture(file, sample=0.999), calls)
        measure("Hashed", Capture(file, hash_key="a-key-for-this-benchmark"), calls)
        measure("To a server, which is among the threads", Capture(server.url, token="dummy"), calls)


if __name__ == "__main__":
    main()
