"""The Bedrock, Vertex and Foundry clients, with dummy credentials and a stand-in that speaks each one's wire."""

import asyncio
import json
import struct
import zlib

import anthropic
import pytest

from inspector.engine.calls.call import Source
from inspector.formats.exchange import CallBuilder
from inspector.formats.native import call_of
from tests.capture.conftest import ASK
from tests.support.stand_in import REPLY, raw, reply

SECRETS = ("AKIADUMMYDUMMYDUMMY1", "dummy-aws-secret", "dummy-aws-session", "dummy-google-token", "dummy-azure-key")
AWS = dict(zip(("aws_access_key", "aws_secret_key", "aws_session_token"), SECRETS, strict=False))
CLOUDS = {
    "Bedrock": (AWS | {"aws_region": "us-east-1"}, "us.anthropic.claude-opus-5-5", "bedrock_runtime"),
    "Vertex": ({"access_token": SECRETS[3], "project_id": "p", "region": "global"}, ASK["model"], "google_vertex"),
    "Foundry": ({"api_key": SECRETS[4]}, ASK["model"], "claude_api"),  # Only its real host tells it apart.
}


@pytest.fixture(autouse=True)
def no_lookups(monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    for name in ("AWS_PROFILE", "AWS_BEARER_TOKEN_BEDROCK"):
        monkeypatch.delenv(name, raising=False)


def frame(payload, **headers):
    head = b""
    for name, value in headers.items():
        name = f":{name.replace('_', '-')}"
        head += struct.pack(f">B{len(name)}sBH", len(name), name.encode(), 7, len(value)) + value.encode()
    body = json.dumps(payload).encode()
    data = struct.pack(">II", 16 + len(head) + len(body), len(head))
    data += struct.pack(">I", zlib.crc32(data)) + head + body
    return data + struct.pack(">I", zlib.crc32(data))


def cloud_client(log, cloud, prefix=""):
    kind = getattr(anthropic, f"{prefix}Anthropic{cloud}")
    return kind(**CLOUDS[cloud][0], base_url=log.api.url, max_retries=0, middleware=[log.capture])


def recorded(log):
    (line,) = log.lines()
    assert not [secret for secret in SECRETS if secret in log.path.read_text()]
    return call_of(line, Source("", 1), CallBuilder())


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_call_to_a_cloud_is_recorded(log, cloud, streams, is_async):
    _, model, platform = CLOUDS[cloud]
    ask = ASK | {"model": model, "betas": ["a-beta-2026-01-01"]}

    def run():
        messages = cloud_client(log, cloud).beta.messages
        if not streams:
            return messages.create(**ask)
        with messages.stream(**ask) as stream:
            return stream.get_final_message()

    async def run_async():
        async with cloud_client(log, cloud, "Async") as client:
            if not streams:
                return await client.beta.messages.create(**ask)
            async with client.beta.messages.stream(**ask) as stream:
                return await stream.get_final_message()

    log.api.script(reply())
    message = asyncio.run(run_async()) if is_async else run()
    call = recorded(log)
    assert (call.platform, call.model.id, call.betas) == (platform, ASK["model"], {"a-beta-2026-01-01"})
    assert (call.message_id, call.usage.output, call.cut_short) == (message.id, message.usage.output_tokens, False)
    assert call.reply["content"][0]["text"] == message.content[0].text == REPLY
    assert call.caller.startswith("tests/capture/test_clouds.py:")


def test_an_exception_in_a_bedrock_stream_is_recorded(log):
    failure = frame({"message": "Slow down"}, message_type="exception", exception_type="throttlingException")

    def answer(exchange):
        content_type, frames = exchange.answer_parts(REPLY)
        exchange.send_parts(content_type, [frames[0], failure])

    log.api.script(answer)
    with pytest.raises(anthropic.APIError):
        list(cloud_client(log, "Bedrock").messages.create(**ASK | {"model": CLOUDS["Bedrock"][1]}, stream=True))
    call = recorded(log)
    assert (call.error, call.cut_short) == ("throttlingException", True)


def test_a_refusal_in_bedrocks_own_shape_is_recorded(log):
    log.api.script(raw(429, b'{"message": "Too many requests"}', {"content-type": "application/json"}))
    with pytest.raises(anthropic.RateLimitError):
        cloud_client(log, "Bedrock").messages.create(**ASK)
    call = recorded(log)
    assert (call.error, call.reply["error"]) == ("HTTP 429", {"message": "Too many requests"})
