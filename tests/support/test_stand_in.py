import anthropic
import httpx2
import pytest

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
