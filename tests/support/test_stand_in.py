import sys
from contextlib import suppress

import anthropic
import httpx2
import pytest

from tests.support.loopback import only_loopback
from tests.support.stand_in import REPLY, cut, error

REQUEST = {
    "model": "any-model",
    "max_tokens": 50,
    "system": [{"type": "text", "text": "Be brief. " * 500, "cache_control": {"type": "ephemeral"}}],
    "messages": [{"role": "user", "content": "Hello"}],
}


@pytest.fixture
def messages(stand_in):
    with anthropic.Anthropic(api_key="dummy", base_url=stand_in.url, max_retries=0) as client:
        yield client.messages


def test_the_sdk_warms_the_cache_and_then_streams_a_hit(messages):
    warming = messages.create(**REQUEST | {"max_tokens": 0})
    with messages.stream(**REQUEST) as stream:
        hit = stream.get_final_message()

    assert (warming.content, warming.usage.cache_read_input_tokens) == ([], 0)
    assert hit.usage.cache_read_input_tokens == warming.usage.cache_creation_input_tokens > 1024
    assert hit.content[0].text == REPLY


def test_scripted_answers_come_in_order(stand_in, messages):
    stand_in.script(error(429, retry_after=7), cut())

    with pytest.raises(anthropic.RateLimitError) as refusal:
        messages.create(**REQUEST)
    with pytest.raises(httpx2.RemoteProtocolError):
        httpx2.post(f"{stand_in.url}/v1/messages", json=REQUEST | {"stream": True})

    assert refusal.value.response.headers["retry-after"] == "7"
    assert messages.create(**REQUEST).stop_reason == "end_turn"
    assert len(stand_in.received) == 3


@pytest.mark.parametrize(("ttl", "life"), [("5m", 300), ("1h", 3600)])
def test_an_entry_expires_unless_a_read_restarts_its_clock(stand_in, messages, ttl, life):
    system = [REQUEST["system"][0] | {"cache_control": {"type": "ephemeral", "ttl": ttl}}]
    was_read = []
    for pause in (0, life - 10, life - 10, life + 1):
        stand_in.cache.advance(pause)
        was_read.append(messages.create(**REQUEST | {"system": system}).usage.cache_read_input_tokens > 0)
    assert was_read == [False, True, True, False]


USER, ASSISTANT, NOTICE = ({"role": role, "content": "Hello"} for role in ("user", "assistant", "system"))
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "toolu_1", "name": "a", "input": {}}]}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"system": REQUEST["system"] * 5}, "Found 5"),
        ({"cache_control": {"type": "ephemeral", "ttl": "1h"}}, "must not come after"),
        ({"tools": [{"name": "a", "input_schema": {}}] * 2}, "must be unique"),
        ({"messages": [USER, USE, USER]}, "without `tool_result` blocks"),
        ({"messages": [NOTICE, USER]}, "top-level 'system'"),
        ({"messages": [USER, NOTICE, USER]}, "must precede"),
        ({"messages": [USER, NOTICE | {"clear_at": "next_user_message"}]}, "clear_at: Extra inputs"),
        ({"messages": [USER, NOTICE], "model": "claude-sonnet-5"}, "not supported on this model"),
        ({"messages": [USER, ASSISTANT], "model": "claude-sonnet-5"}, "prefill"),
        ({"thinking": {"type": "disabled"}, "model": "claude-opus-5-5"}, "thinking.type.disabled"),
        ({"max_tokens": 9_999_999}, "maximum allowed"),
        ({"temperature": 1}, "temperature: Extra inputs"),
    ],
)
def test_it_refuses_what_the_api_would_and_caches_none_of_it(stand_in, messages, change, said):
    with pytest.raises(anthropic.BadRequestError, match=said):
        messages.create(**REQUEST, extra_body=change)
    assert stand_in.cache.entries == {}


@pytest.mark.parametrize("event", [("socket.getaddrinfo", "a.invalid"), ("socket.connect", None, ("a.invalid", 1))])
def test_the_loopback_guard_fails_even_if_its_refusal_is_swallowed(event):
    with pytest.raises(AssertionError, match="leave the machine"), only_loopback(), suppress(OSError):
        sys.audit(*event)  # Only the announcement: no socket is made.
