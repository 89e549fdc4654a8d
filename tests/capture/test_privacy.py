import json
import stat

import anthropic
import pytest

from inspector.engine.calls.signed_urls import without_signatures
from prefix_capture import Capture, conversation
from tests.capture.conftest import ASK, KEY, Log
from tests.support.stand_in import REPLY, cut, error

HASH_KEY = "a-key-for-tests-0123456789"


def saying(*content):
    return ASK | {"messages": [{"role": "user", "content": list(content)}]}


def test_no_credential_is_written(log):
    recording_token, pasted = "pi_record_" + "5e" * 20, "sk-ant-api03-" + "pasted" * 8
    server = {"type": "url", "name": "m", "url": "https://u:SECRET1@mcp.test/sse?k=SECRET2"}
    image = {"type": "image", "source": {"type": "url", "url": "https://u:SECRET3@img.test/a.png?sig=SECRET4"}}
    client = log.client(
        base_url=log.api.url.replace("//", "//user:SECRET5@") + f"/record/{recording_token}",
        default_headers={"x-gateway": "SECRET6", "cookie": "SECRET7"},
        default_query={"key": "SECRET8"},
    )
    log.api.script(error(401, "No such key"))
    with pytest.raises(anthropic.AuthenticationError):
        client.beta.messages.create(
            **saying({"type": "tool_result", "tool_use_id": "t", "content": [image, {"type": "text", "text": pasted}]}),
            mcp_servers=[server | {"authorization_token": "SECRET9"}],
            extra_body={"api_key": "SECRET10", "resumption": {"token": "SECRET11"}, "headers": {"x": "SECRET12"}},
        )
    (line,) = log.lines()
    assert [secret for secret in ("SECRET", KEY, recording_token, pasted) if secret in json.dumps(line)] == []
    assert line["request"]["mcp_servers"][0]["url"] == "https://mcp.test/sse"
    assert line["request"]["max_tokens"] == 100


def test_a_key_that_an_error_quotes_is_not_written(log):
    log.api.script(error(401, f"No such key: {KEY}"))
    with pytest.raises(anthropic.AuthenticationError, match=KEY):
        log.client().messages.create(**ASK)
    assert log.lines()[0]["response"]["error"]["message"] == "No such key: [removed]"


def test_a_url_that_was_signed_anew_still_differs_by_its_signature_alone(log):
    for signature in ("one", "two"):
        url = f"https://img.test/a.png?size=2&X-Amz-Signature={signature}"
        log.client().messages.create(**saying({"type": "image", "source": {"type": "url", "url": url}}))
    first, second = (json.dumps(line["request"]).encode() for line in log.lines())
    assert first != second
    assert without_signatures(first) == without_signatures(second)


def test_a_prompt_that_only_speaks_of_keys_stays_as_it_is(log):
    tool = {"name": "press", "input_schema": {"type": "object", "properties": {"key": {"type": "string"}}}}
    ask = saying({"type": "tool_use", "id": "t", "name": "press", "input": {"key": "none", "url": "https://a.test?q"}})
    log.client(api_key="none").messages.create(**ask, tools=[tool])
    assert log.lines()[0]["request"] == log.api.received[0].json


@pytest.mark.parametrize(("before", "after"), [(None, 0o600), (0o644, 0o600), (0o640, 0o640)])
def test_the_file_is_private_unless_it_was_shared_with_a_group(log, before, after):
    if before:
        log.path.touch()
        log.path.chmod(before)
    log.client().messages.create(**ASK)
    assert log.lines()
    assert stat.S_IMODE(log.path.stat().st_mode) == after


def test_with_a_hash_key_no_text_is_written_however_a_call_ends(tmp_path, api):
    log, ask = Log(tmp_path / "hashed.jsonl", api, hash_key=HASH_KEY), saying({"type": "text", "text": "Marzipan"})
    client = log.client()
    with conversation("Marzipan"):
        client.messages.create(**ask)
        list(client.messages.create(**ask, stream=True))
        for answer, stream in ((error(400, "Bad text: Marzipan"), False), (cut(), False), (cut(after=4), True)):
            api.script(answer)
            with pytest.raises(anthropic.APIError):
                list(client.messages.create(**ask, stream=stream))
    assert [bool(line["hashed_with"]) for line in log.lines()] == [True] * 5
    assert [text for text in ("Marzipan", REPLY[:5], HASH_KEY) if text in log.path.read_text()] == []


def test_a_call_that_cannot_be_hashed_is_dropped_and_counted(tmp_path, api, monkeypatch, caplog):
    monkeypatch.setattr("prefix_capture.lines.without_text", lambda line, key: int(json.dumps(line)))
    log = Log(tmp_path / "hashed.jsonl", api, hash_key=HASH_KEY)
    log.client().messages.create(**ASK)
    log.capture.flush(30)
    assert (log.path.exists(), log.capture.dropped) == (False, 1)
    assert "ValueError" in caplog.text
    assert "timestamp" not in caplog.text


@pytest.mark.parametrize(
    ("to", "options"),
    [
        ("calls.jsonl", {"hash_key": ""}),
        ("calls.jsonl", {"sample": 10}),
        ("", {}),
        (".", {}),
        ("127.0.0.1:8000", {}),
        ("localhost:8000/", {}),
        ("http:/127.0.0.1", {}),
        ("ftp://127.0.0.1", {}),
        ("http://127.0.0.1:port", {}),
        ("http://127.0.0.1:1", {"token": "two\nlines"}),
    ],
)
def test_a_wrong_argument_is_refused_at_once(to, options):
    with pytest.raises(ValueError, match=r"\w"):
        Capture(to, **options)
