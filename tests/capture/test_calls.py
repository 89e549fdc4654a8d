"""Every way of calling through the real SDK gives one line for each attempt, and the same result as without capture."""

import asyncio
import gc
import gzip
import json

import anthropic
import pytest

from inspector.engine.calls.call import Source
from inspector.formats.exchange import CallBuilder, scope_of
from inspector.formats.native import call_of
from inspector.formats.streams import assemble
from tests.capture.conftest import ASK
from tests.support.stand_in import REPLY, cut, error, error_in_stream, hang, nonsense, pause, raw

SAID = [{"type": "text", "text": REPLY}]


def streamed_text(events):
    return "".join(event.delta.text for event in events if event.type == "content_block_delta")


def with_helper(messages):
    with messages.stream(**ASK) as stream:
        return stream.get_final_text()


def with_streaming_response(messages):
    with messages.with_streaming_response.create(**ASK) as response:
        return json.loads(b"".join(response.iter_bytes()))["content"][0]["text"]


async def plain_async(messages):
    return (await messages.create(**ASK)).content[0].text


async def stream_async(messages):
    return streamed_text([event async for event in await messages.create(**ASK, stream=True)])


async def with_helper_async(messages):
    async with messages.stream(**ASK) as stream:
        return await stream.get_final_text()


async def with_streaming_response_async(messages):
    async with messages.with_streaming_response.create(**ASK) as response:
        return (await response.parse()).content[0].text


WAYS = {
    "plain": lambda messages: messages.create(**ASK).content[0].text,
    "stream": lambda messages: streamed_text(messages.create(**ASK, stream=True)),
    "helper": with_helper,
    "raw": lambda messages: messages.with_raw_response.create(**ASK).parse().content[0].text,
    "raw stream": lambda messages: streamed_text(messages.with_raw_response.create(**ASK, stream=True).parse()),
    "streaming response": with_streaming_response,
}


def as_call(line):
    return call_of(line, Source("", 1), CallBuilder())


def check_whole(log):
    (line,) = log.lines()
    assert line["request"] == log.api.received[0].json
    assert line["url"] == f"{log.api.url}/v1/messages"
    assert (line["status"], line["response"]["content"], line["labels"]) == (200, SAID, {"app": "shop"})
    assert line["caller"].startswith("tests/capture/test_calls.py:")
    call = as_call(line)
    assert (call.usage.output, call.cut_short, call.request_id[:4], call.betas) == (7, False, "req_", frozenset())


@pytest.mark.parametrize("beta", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_a_call_is_recorded(log, way, beta):
    client = log.client()
    assert WAYS[way](client.beta.messages if beta else client.messages) == REPLY
    check_whole(log)


@pytest.mark.parametrize("beta", [False, True])
@pytest.mark.parametrize("way", [plain_async, stream_async, with_helper_async, with_streaming_response_async])
def test_an_async_call_is_recorded(log, way, beta):
    async def run():
        async with log.client(anthropic.AsyncAnthropic) as client:
            return await way(client.beta.messages if beta else client.messages)

    assert asyncio.run(run()) == REPLY
    check_whole(log)


def test_what_is_sent_is_the_same_as_without_capture(log):
    for client in (log.client(), log.client(middleware=[lambda request, call_next: call_next(request)])):
        client.messages.create(**ASK, extra_body={"z": 1.0, "a": "é"})
    captured, plain = log.api.received
    assert (captured.body, dict(captured.headers)) == (plain.body, dict(plain.headers))
    assert plain.body in log.capture.flush() * log.path.read_bytes()


def test_only_messages_calls_are_recorded(log):
    client = log.client()
    client.messages.count_tokens(model=ASK["model"], messages=ASK["messages"])
    for other in (client.models.list, lambda: client.messages.batches.create(requests=[])):
        with pytest.raises(anthropic.NotFoundError):
            other()
    assert log.lines() == []


def test_a_history_that_grows_afterwards_is_recorded_as_it_was_sent(log):
    messages = [{"role": "user", "content": "Hello"}]
    stream = log.client().messages.create(**ASK | {"messages": messages}, stream=True)
    messages.append({"role": "assistant", "content": "Later"})
    list(stream)
    assert log.lines()[0]["request"]["messages"] == ASK["messages"]


@pytest.mark.parametrize("stream", [False, True])
def test_each_attempt_is_a_call(log, stream):
    log.api.script(error(529, retry_after=0.001), error(429, retry_after=0.001))
    answer = log.client(max_retries=2).messages.create(**ASK, stream=stream)
    list(answer)
    lines = log.lines()
    assert [(line["status"], line["headers"]["x-stainless-retry-count"]) for line in lines] == [
        (529, "0"),
        (429, "1"),
        (200, "2"),
    ]
    assert [as_call(line).failed for line in lines] == [True, True, False]


@pytest.mark.parametrize("stream", [False, True])
def test_a_refusal_is_raised_and_recorded(log, stream):
    log.api.script(error(400, "Too long"))
    with pytest.raises(anthropic.BadRequestError, match="Too long"):
        log.client().messages.create(**ASK, stream=stream)
    assert as_call(*log.lines()).error == "invalid_request_error"


def test_calls_without_an_answer_are_recorded_each_with_an_id(log):
    log.api.script(cut(), hang())
    with pytest.raises(anthropic.APIConnectionError):
        log.client().messages.create(**ASK)
    with pytest.raises(anthropic.APITimeoutError):
        log.client(timeout=0.1).messages.create(**ASK)
    broken, late = map(as_call, log.lines())
    assert (broken.error, late.error, late.failed) == ("connection_error", "timeout_error", True)
    assert "" != broken.request_id != late.request_id


def test_a_cancelled_call_is_recorded(log):
    async def run():
        async with log.client(anthropic.AsyncAnthropic) as client:
            await asyncio.wait_for(client.messages.create(**ASK), 0.5)

    log.api.script(hang())
    with pytest.raises(TimeoutError):
        asyncio.run(run())
    (line,) = log.lines()
    assert (as_call(line).error, line["request"]["messages"]) == ("cancelled", ASK["messages"])


def test_a_web_page_is_recorded_as_a_failure(log):
    log.api.script(nonsense())
    log.client().messages.with_raw_response.create(**ASK)
    assert as_call(*log.lines()).failed


@pytest.mark.parametrize("ending", ["closed", "forgotten"])
def test_an_abandoned_stream_is_recorded_as_far_as_it_came(log, ending):
    log.api.script(pause(after=4))
    stream = log.client().messages.create(**ASK, stream=True)
    assert [next(stream).type for _ in range(3)][-1] == "content_block_delta"  # While the server still holds the rest.
    assert log.lines() == []
    stream.close() if ending == "closed" else None
    del stream
    gc.collect()
    call = as_call(*log.lines())
    assert (call.cut_short, call.reply["content"][0]["text"], bool(call.usage)) == (True, REPLY[:12], True)


def test_a_stream_that_is_never_read_is_recorded(log):
    log.client().messages.create(**ASK, stream=True)
    gc.collect()
    (line,) = log.lines()
    assert (line["cut_short"], line["status"], "response" in line) == (True, 200, False)


@pytest.mark.parametrize(
    ("answer", "raised", "recorded"),
    [(cut(after=4), anthropic.APIConnectionError, ""), (error_in_stream(), anthropic.APIError, "overloaded_error")],
)
@pytest.mark.parametrize("is_async", [False, True])
def test_a_broken_stream_is_raised_and_recorded(log, answer, raised, recorded, is_async):
    async def run():
        async with log.client(anthropic.AsyncAnthropic) as client:
            await stream_async(client.messages)

    log.api.script(answer)
    with pytest.raises(raised):
        asyncio.run(run()) if is_async else WAYS["stream"](log.client().messages)
    call = as_call(*log.lines())
    assert (call.cut_short, call.error) == (True, recorded)


def test_a_compressed_stream_is_put_together_as_the_inspector_would(log):
    def block(index, start, *deltas):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)

    usage = {"input_tokens": 5, "cache_read_input_tokens": 900, "output_tokens": 1}
    events = [
        {"type": "message_start", "message": {"type": "message", "id": "msg_1", "content": [], "usage": usage}},
        *block(
            0,
            {"type": "thinking", "thinking": ""},
            {"type": "thinking_delta", "thinking": "Hm\u2028m"},
            {"type": "signature_delta", "signature": "c2ln"},
        ),
        *block(1, {"type": "text", "text": ""}, {"type": "citations_delta", "citation": {"cited_text": "x"}}),
        *block(
            2,
            {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {}},
            *({"type": "input_json_delta", "partial_json": piece} for piece in ('{"b": 1, ', '"a": 2}')),
        ),
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use"},
            "usage": {"output_tokens": 30, "input_tokens": None},
            "context_management": {"applied_edits": []},
        },
        {"type": "message_stop"},
    ]
    body = "".join(f"event: {one['type']}\r\ndata: {json.dumps(one, ensure_ascii=False)}\r\n\r\n" for one in events)
    headers = {"content-type": "text/event-stream", "content-encoding": "gzip", "anthropic-organization-id": "org-1"}
    log.api.script(raw(200, gzip.compress(body.encode()), headers))
    stream = log.client().messages.create(**ASK, stream=True)
    assert len(list(stream)) == len(events)
    assert stream.response.elapsed
    (line,) = log.lines()
    assert (line["response"], line["scope"]) == (assemble(events).message, scope_of("org-1"))


def test_a_fault_in_capture_never_reaches_the_call(log, monkeypatch, caplog):
    monkeypatch.setattr("prefix_capture.attempt.Attempt.answered", lambda *_: {}["a private prompt"])
    assert WAYS["stream"](log.client().messages) == REPLY
    assert "KeyError" in caplog.text
    assert "private" not in caplog.text


def test_an_answer_that_later_middleware_makes_up_is_no_call(log):
    assert log.client(middleware=[log.capture, lambda request, call_next: "kept"]).messages.create(**ASK) == "kept"
    assert log.lines() == []
