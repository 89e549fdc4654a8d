import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Literal

import anthropic
import pydantic
import pytest

from tests.guard.apps import MARK, MODEL, POLICY, chat, marked, tool

OPTIONS = {"model": MODEL, "max_tokens": 2000, "system": marked(POLICY), **MARK}
QUESTION = [{"role": "user", "content": "Where is order 7?"}]


class Parcel(pydantic.BaseModel):
    weight: float
    inside: "Parcel | None"


class Order(pydantic.BaseModel):
    state: Literal["sent", "lost"]
    due: date
    parcel: Parcel
    notes: list[str]


def script(guard):
    guard.reply(guard.thinking("Look it up."), "One moment.", guard.tool_use("track", {"order": "7"}))
    guard.reply(guard.tool_use("track", {"order": "8"}), guard.tool_use("track", {"order": "9"}))
    guard.reply("In Leeds.")


def test_the_environment_lends_no_credential_and_no_address(guard, monkeypatch, stand_in):
    for name in ("API_KEY", "AUTH_TOKEN", "PROFILE", "WEBHOOK_SIGNING_KEY"):
        monkeypatch.setenv(f"ANTHROPIC_{name}", "dummy-secret")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Token: dummy-secret")
    for name in ("ANTHROPIC_BASE_URL", "HTTPS_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, stand_in.url)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("It looked up a host."))
    assert (type(guard.client), type(guard.async_client)) == (anthropic.Anthropic, anthropic.AsyncAnthropic)
    raw = guard.client.messages.with_raw_response.create(**OPTIONS, messages=QUESTION)
    assert "dummy-secret" not in str(raw.http_request.headers.raw)
    chat(guard.client.with_options(base_url=stand_in.url, timeout=3))
    assert stand_in.received == []


def test_replies_report_what_the_cache_would_do(guard):
    first, second = (guard.client.messages.create(**OPTIONS, messages=QUESTION).usage for _ in range(2))
    assert second.cache_read_input_tokens == first.cache_creation_input_tokens > 1000
    counted = guard.client.messages.count_tokens(model=MODEL, system=POLICY, messages=QUESTION)
    assert counted.input_tokens == pytest.approx(second.cache_read_input_tokens + second.input_tokens, abs=2)


@pytest.mark.parametrize("stream", [False, True])
def test_the_tool_runner_follows_a_script(guard, checked, stream):
    asked = []

    @anthropic.beta_tool
    def track(order: str) -> str:
        """Find an order."""
        asked.append(order)
        return "Leeds"

    script(guard)
    runner = guard.client.beta.messages.tool_runner(**OPTIONS, tools=[track], messages=QUESTION, stream=stream)
    last = runner.until_done()
    assert (last.content[0].text, sorted(asked), checked()) == ("In Leeds.", ["7", "8", "9"], ("", ""))
    assert last.usage.cache_read_input_tokens


def test_the_async_client_streams_and_runs_tools(guard, checked):
    @anthropic.beta_async_tool
    async def track(order: str) -> str:
        """Find an order."""
        return "Leeds"

    async def run():
        messages = guard.async_client.beta.messages
        await messages.tool_runner(**OPTIONS, tools=[track], messages=QUESTION).until_done()
        async with messages.stream(**OPTIONS | {"system": "Current time: 2020-01-01 10:00"}, messages=QUESTION) as got:
            return [piece async for piece in got.text_stream]

    script(guard)
    assert asyncio.run(run()) == ["This is reply 4."]
    assert "sent by tests/guard/test_clients.py:" in checked()[0]


def test_a_stream_adds_up_to_the_scripted_reply(guard):
    script(guard)
    with guard.client.messages.stream(**OPTIONS, tools=[tool("track")], messages=QUESTION) as stream:
        reply = stream.get_final_message()
    thought, said, used = reply.content
    assert (thought.thinking, said.text, used.input) == ("Look it up.", "One moment.", {"order": "7"})
    assert (reply.stop_reason, bool(thought.signature)) == ("tool_use", True)


def test_the_default_reply_fits_a_schema_or_a_forced_tool(guard):
    parsed = guard.client.messages.parse(model=MODEL, max_tokens=99, messages=QUESTION, output_format=Order)
    assert parsed.parsed_output.state == "sent"
    forced = {"model": "claude-sonnet-4-6", "tool_choice": {"type": "tool", "name": "refund"}}
    reply = guard.client.messages.create(**OPTIONS | forced, tools=[tool("track"), tool("refund")], messages=QUESTION)
    assert reply.content[0].name == "refund"


def test_a_refused_request_raises_and_fails_the_check_even_if_it_is_caught(guard, checked):
    chat(guard.client)
    with pytest.raises(anthropic.BadRequestError):
        guard.client.messages.create(**OPTIONS | {"system": marked("Hi") * 5}, messages=QUESTION)
    assert "The API would refuse this request" in checked()[0]


def test_what_the_api_refuses_only_beside_an_earlier_call_fails_too(guard, checked):
    def altered(history, turn):
        for message in history[1::2]:
            message["content"][0].thinking = "Shortened."
        return history

    chat(guard.client, sends=altered, turns=2, thinking={"type": "adaptive"})
    assert "Send it back exactly as it was given" in checked()[0]


def test_other_endpoints_say_that_they_are_missing(guard):
    with pytest.raises(anthropic.NotFoundError, match="answers only"):
        guard.client.models.list()


def test_threads_may_share_the_client(guard, checked):
    client = guard.client
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: chat(client, name=name), "ABCD"))
    assert checked() == ("", "")


def test_an_application_may_close_its_client_after_each_request(guard, checked):
    async def ask():
        async with guard.async_client as client:
            await client.messages.create(**OPTIONS, messages=QUESTION)

    for _ in range(2):
        with guard.client as client:
            client.messages.create(**OPTIONS, messages=QUESTION)
        asyncio.run(ask())
    assert checked()[0] == ""
