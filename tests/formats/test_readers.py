import base64
import gzip
import hashlib
import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from inspector.engine.calls.call import Loss
from inspector.formats import native
from inspector.formats.readers import all_readers
from tests.formats import examples
from tests.formats.examples import EXAMPLES, files_of
from tests.formats.logs import (
    KEY,
    MARK,
    MODEL,
    TIME,
    URL,
    counts,
    facts,
    jsonl,
    line,
    read,
    read_files,
    request,
    response,
)

NINE = datetime(2026, 12, 1, 9, tzinfo=UTC)


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_format_gives_the_call_and_says_what_it_lost(example):
    name, _, lost = EXAMPLES[example]
    result = read_files(files_of(example))
    call = result.call
    assert {file.format for file in result.files} == {name}
    assert sum(file.calls for file in result.files) == 1
    assert call.lost == result.files[0].lost | call.lost == set(lost.split())
    own = next(reader.example for reader in all_readers() if reader.name == name)
    assert call.started == (NINE if own.has_time and example != "bare body" else None)
    assert call.model_name == MODEL
    if call.request or call.said:
        assert (call.said or call.request.messages)[0].blocks[0].value["text"] == "Hello"
    if "markers" not in lost and "body" not in lost:
        assert call.request.to_json()["system"] == request()["system"]
    if own.has_usage and example != "bare body":
        assert counts(call) == (3, 900, 100)


def test_no_two_readers_share_a_name_or_a_priority():
    readers = all_readers()
    assert len({reader.name for reader in readers}) == len({reader.priority for reader in readers}) == len(readers)


@pytest.mark.slow
def test_a_new_format_is_one_file(tmp_path):
    """The file is the one in the manual."""
    manual = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    (tmp_path / "shop.py").write_text(manual.partition("## Adding a format")[2].split("```")[1].removeprefix("python"))
    script = f"""
from inspector.formats import readers
readers.__path__.append({str(tmp_path)!r})
from tests.formats.test_readers import test_each_format_gives_the_call_and_says_what_it_lost as check
check("Shop log")
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_export_has_no_key_and_reads_back_equal(example):
    call = read_files(files_of(example)).call
    exported = native.write(call)
    assert KEY.encode() not in exported
    assert facts(read(exported).call) == facts(call)


def test_every_field_of_the_native_log_reads_back():
    written = line(duration_ms=0, first_byte_ms=0, status=200, url=URL, request_id="r", session_id="s", agent_id="a")
    written |= {"logged_model": "m", "scope": "c", "region": "eu", "batch": True, "after_compaction": True}
    written |= {"cut_short": True, "headers": {"anthropic-beta": "b"}, "lost": ["text"]}
    written |= {"labels": {"app": "support", "release": "1.4.0"}, "caller": "shop/chat.py:88"}
    assert json.loads(native.write(read(written).call)) == written


def test_labels_are_masked_text_within_limits():
    many = {f"n{number}": number for number in range(30)}
    given = {"note": f"key {KEY}", "nested": {}, "empty": "", "long": "xy " * 500, **many, "app": "shop"}
    labels = read(line(labels=given)).call.labels
    assert list(labels)[:4] == ["app", "note", "long", "n0"]
    assert (len(labels), len(labels["long"]), labels["n0"]) == (16, 200, "0")
    assert KEY not in labels["note"]


def test_calls_that_count_tokens_are_ignored():
    result = read(jsonl(line(1, url=f"{URL}/count_tokens?beta=true"), line(2)))
    assert (result.call.message_id, result.files[0].ignored) == ("msg_2", 1)


def test_a_har_entry_gives_times_ids_and_a_scope_without_the_organization():
    other = examples.HAR_ENTRY | {"request": {"method": "GET", "url": "https://example.com/"}}
    call = read({"log": {"entries": [other, examples.HAR_ENTRY]}}).call
    assert (call.duration_ms, call.first_byte_ms, call.request_id, call.source.line) == (2000, 500, "req_1", 2)
    assert (call.url, call.headers) == (f"{URL}?beta=true", {"anthropic-beta": "one,two"})
    assert len(call.scope) == 16
    assert b"org-7" not in native.write(call)


@pytest.mark.parametrize("user_id", ['{"device_id":"d","session_id":"s-1"}', "user_d_account_a_session_s-1"])
def test_the_session_comes_from_the_metadata(user_id):
    assert read(request(metadata={"user_id": user_id})).call.session_id == "s-1"


@pytest.mark.parametrize(
    "record",
    [
        {"time": TIME, "requestBody": json.dumps(request()), "responseBody": json.dumps(response())},
        {"created_at": TIME, "kwargs": request(extra_headers={"x-api-key": "k"}), "result": response()},
        {
            "timestamp": TIME,
            "request": {"url": URL, "body": request()},
            "response": {"status": 200, "body": response()},
        },
        {"ended_at": examples.END, "latency_ms": 2000, "input": request(), "output": response()},
        {"type": "call", "sessionId": "s", "timestamp": TIME, "request": request(), "response": response()},
        request() | {"timestamp": TIME, "response": response()},
    ],
)
def test_the_usual_wrappers_are_understood(record):
    call = read(record).call
    assert (call.started, call.request.to_json(), call.response) == (NINE, request(), response())


def assistant(message, second, **fields):
    return (
        examples.SESSION | {"type": "assistant", "message": message, "timestamp": f"{TIME[:17]}{second:02}Z"} | fields
    )


@pytest.mark.parametrize("order", [list, reversed])
def test_a_transcript_counts_each_message_once(order):
    lines = [
        assistant(response("msg_1", "One", output_tokens=1), 1),
        assistant(response("msg_1", "Two"), 2),
        examples.SESSION | {"type": "progress", "data": {"message": response("msg_inner")}},
        assistant(response("msg_local") | {"model": "<synthetic>"}, 3),
        examples.SESSION | {"type": "system", "subtype": "compact_boundary", "timestamp": "2026-12-01T09:00:04Z"},
        assistant(response("msg_2"), 5, isSidechain=True, agentId="a1"),
        assistant(response("msg_3"), 6),
        {"type": "of-a-later-version"},
    ]
    calls, skipped, _ = read(jsonl(*order(lines)))
    assert skipped == []
    assert [(call.message_id, call.agent_id, call.after_compaction) for call in calls] == [
        ("msg_1", "", False),
        ("msg_2", "a1", False),
        ("msg_3", "", True),
    ]
    assert [block["text"] for block in calls[0].response["content"]] == ["One", "Two"]
    assert (calls[0].usage.output, calls[0].lost) == (7, {Loss.BODY, Loss.TIMES})


def test_the_sum_at_the_end_of_an_agent_sdk_stream_is_no_call():
    ids = {"session_id": "s", "uuid": "u"}
    reply, total = (
        ids | {"type": "assistant", "message": response()},
        ids | {"type": "result"} | {"usage": {"input_tokens": 3}},
    )
    assert read(jsonl(reply, reply, total)).call.session_id == "s"


def test_a_transcript_request_is_rebuilt_from_its_base_and_ordinary_lines_or_not_at_all():
    reply, question = {"role": "assistant", "content": response()["content"]}, {"role": "user", "content": "Más"}
    spelled = (json.dumps(m, sort_keys=True, separators=(",", ":"), ensure_ascii=False) for m in (reply, question))
    tail = [hashlib.sha256(text.encode()).hexdigest() for text in spelled]
    lines = [
        *examples.TRANSCRIPT,
        examples.SESSION | {"type": "user", "message": question},
        examples.TRANSCRIPT[2] | {"id": "r2", "base": "r1", "keep": 1, "tail": tail},
        examples.TRANSCRIPT[2] | {"id": "r3", "base": "r2", "keep": 3, "tail": ["missing"]},
        assistant(response("msg_2"), 5, requestRef="r2"),
        assistant(response("msg_3"), 6, requestRef="r3"),
    ]
    _, second, third = read(jsonl(*lines)).calls
    assert second.request.to_json()["messages"] == [*request()["messages"], reply, question]
    assert (third.request, third.lost) == (None, {Loss.BODY})


def test_telemetry_finds_a_body_only_among_the_uploaded_files(tmp_path):
    (path := tmp_path / "a.request.json").write_text(json.dumps(request()))
    log = examples.telemetry({"event.name": "api_request_body", "body_ref": str(path)}, examples.USAGE_EVENT)
    assert read(log).call.request is None
    assert read_files({"a.request.json": request(), "events": log}).call.request.to_json() == request()


def test_bedrock_joins_an_offloaded_body_and_ignores_other_vendors():
    record = examples.BEDROCK | {"input": {"inputBodyS3Path": "s3://b/data/r1_input.json.gz", "inputTokenCount": 3}}
    log = jsonl(record, examples.BEDROCK | {"modelId": "amazon.nova-pro"})
    call = read_files({"data/r1_input.json.gz": gzip.compress(json.dumps(request()).encode()), "log": log}).call
    assert (call.request.to_json(), call.region, call.platform) == (request(), "us-west-2", "bedrock_runtime")


def test_a_cache_point_marks_the_block_before_it():
    point = {"cachePoint": {"type": "default", "ttl": "1h"}}
    body = {
        "toolConfig": {"tools": [{"toolSpec": {"name": "t", "inputSchema": {"json": {"b": 1, "a": 2}}}}, point]},
        "messages": [{"role": "user", "content": [{"toolResult": {"toolUseId": "u", "content": [{"text": "ok"}]}}]}],
    }
    call = read(examples.BEDROCK | {"operation": "Converse", "input": {"inputBodyJson": body}}).call
    result = {"type": "tool_result", "tool_use_id": "u", "content": [{"type": "text", "text": "ok"}]}
    assert call.request.to_json() == {
        "tools": [{"name": "t", "input_schema": {"b": 1, "a": 2}, "cache_control": {"type": "ephemeral", "ttl": "1h"}}],
        "messages": [{"role": "user", "content": [result]}],
    }


def test_openai_tools_and_their_results_are_converted():
    use = {"id": "u", "function": {"name": "t", "arguments": '{"a": 1}'}}
    messages = [
        {"role": "assistant", "tool_calls": [use]},
        {"role": "tool", "tool_call_id": "u", "content": "ok"} | MARK,
    ]
    parameters = {
        "tools": [{"type": "function", "function": {"name": "t", "parameters": {}}}],
        "tool_choice": "required",
    }
    assert read(examples.LITELLM | {"messages": messages, "model_parameters": parameters}).call.request.to_json() == {
        "model": MODEL,
        "tools": [{"name": "t", "input_schema": {}}],
        "tool_choice": {"type": "any"},
        "messages": [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "u", "name": "t", "input": {"a": 1}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "u", "content": "ok"} | MARK]},
        ],
    }


def test_litellm_says_when_it_cut_text_and_its_own_cache_hits_are_no_calls():
    cut = examples.LITELLM | {
        "messages": [{"role": "user", "content": "a... (litellm_truncated skipped 9 chars) ...z"}]
    }
    assert Loss.TEXT in read(jsonl(cut, examples.LITELLM | {"cache_hit": True})).call.lost


def test_two_instrumentations_give_one_call():
    call = read(examples.spans(examples.GEN_AI, examples.OPENINFERENCE, {"http.route": "/"})).call
    assert (call.request.to_json(), call.lost) == (request(), set())


def test_an_input_count_below_the_cached_tokens_never_included_them():
    assert counts(read(examples.spans(examples.GEN_AI | {"gen_ai.usage.input_tokens": 3})).call) == (3, 900, 100)


def test_a_batch_entry_that_expired_failed():
    call = read({"custom_id": "a", "result": {"type": "expired"}}).call
    assert call.failed
    assert call.batch


def test_cassettes_of_other_libraries():
    encoded = {"base64_string": base64.b64encode(json.dumps(response()).encode()).decode()}
    ruby = {"request": {"uri": URL, "body": {"string": json.dumps(request())}}, "response": {"body": encoded}}
    parsed = {
        "request": {"url": URL, "parsed_body": request()},
        "response": {"code": 200, "body": json.dumps(response())},
    }
    first, second = read(yaml.safe_dump({"http_interactions": [ruby, parsed]})).calls
    assert first.request.to_json() == second.request.to_json() == request()
    assert first.response == second.response == response()
    assert second.lost - first.lost == {Loss.KEY_ORDER}


def test_a_cassette_is_never_run(tmp_path):
    assert "plain data" in read(f"interactions: !!python/object/apply:os.mkdir [{tmp_path}/made]").reason
    assert list(tmp_path.iterdir()) == []


def test_the_debug_log_believes_no_response_while_calls_overlap():
    sent, answered = examples.DEBUG_LINE, examples.DEBUG_RESPONSE
    calls = read(sent + sent + answered + sent + answered + answered + sent + answered).calls
    assert [call.request_id for call in calls] == ["", "", "", "req_1"]


def test_the_debug_log_reads_objects_that_print_as_calls():
    logged = examples.DEBUG_LINE.replace("'Hello'", "[TextBlock(citations=None, text='(a\\'<b>', type='text')]")
    content = read(logged).call.request.to_json()["messages"][0]["content"]
    assert content == [{"citations": None, "text": "(a'<b>", "type": "text"}]


@pytest.mark.parametrize(
    "arguments",
    [
        """-d '{"messages": [], "system": "it'"'"'s $é"}'""",
        """--data-raw='{"messages": [], "system": "it'\\''s $é"}' | jq .""",
        """--data-binary $'{"messages": [],\\n"system": "it\\'s $\\u00e9"}'""",
        '''-d "{\\"messages\\": [], \\"system\\": \\"it's \\$é\\"}"''',
        """-d @- <<'END'\n{"messages": [], "system": "it's $é"}\nEND""",
        """-d "$(cat <<END\n{"messages": [], "system": "it's \\$é"}\nEND\n)\"""",
    ],
)
def test_curl_bodies_in_every_kind_of_quote(arguments):
    assert read(f"$ curl -s {URL} \\\r\n  {arguments}\n").call.request.to_json()["system"] == "it's $é"


def test_curl_never_opens_a_file(tmp_path):
    (path := tmp_path / "body.json").write_text(json.dumps(request()))
    result = read(f"curl {URL} -d @{path}")
    assert (result.calls, "never open" in result.reason) == ([], True)


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("120:9:websocket;0:~", "hardump"),
        ("[log_1a2b3c] sending request {\n  method: 'POST',\n", "TypeScript"),
        ({"name": "some-package", "version": "1"}, '"request": {'),
        ("Dear diary\n", '"request": {'),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), '"request": {'),
        ("", "no records"),
    ],
)
def test_an_unusable_file_gets_advice(content, advice):
    result = read(content)
    assert advice in result.reason
    assert (result.calls, result.files, result.skipped[0].line) == ([], [], None)
