import gzip
import io
import json
import random
from itertools import permutations

import pytest
from google.rpc.status_pb2 import Status

from inspector.conversations.ingest.importing import Incoming, queue_upload
from inspector.conversations.storage.deleting import delete_calls
from inspector.engine.calls.call import Call
from inspector.formats import native
from inspector.formats.reading import log_files, read_logs
from inspector.sources import limits
from inspector.sources.models import Batch, Parts
from inspector.sources.otlp import wire
from tests.sources.calls import KEY, line, request, response, rows, started
from tests.sources.telemetry import DETAILS, claude_code, claude_code_event, event, export, messages, span, usage

both_encodings = pytest.mark.parametrize("protobuf", [True, False], ids=["protobuf", "json"])


def question(call):
    return call.request and call.request.to_json()["messages"][0]["content"][0]["text"]


@both_encodings
def test_calls_to_claude_are_kept_by_service_and_other_spans_are_passed_over(post, stored, project, protobuf):
    others = [span(1, {"gen_ai.request.model": "gpt-5"}), {"name": "GET /"}, span(2) | {"name": "claude_code.llm"}]
    body, path, content_type = export([span(0, messages(0)), *others], protobuf=protobuf)
    answer = post(gzip.compress(body), path, content_type, Content_Encoding="gzip")
    assert (answer.status_code, answer["Content-Type"]) == (200, content_type)
    assert answer.content == (b"" if protobuf else b"{}")
    post(*export(others, "billing", protobuf))
    post(*export([event(3, "order.placed"), event(3, "gen_ai.choice", {"gen_ai.system": "openai"})], "billing"))
    [call] = stored()
    assert (question(call), call.started, call.app) == ("Where is my parcel? (0)", started(0), "shop")
    assert (rows(project), project.uploads.get().skipped_count) == ({"shop": 1}, 0)


@both_encodings
def test_an_unreadable_span_is_a_partial_success(post, stored, project, protobuf):
    deep = {"input.value": '{"messages": ' + "[" * 300 + "]" * 300 + "}"}
    answer = post(*export([span(0), span(1, deep)], protobuf=protobuf))
    if protobuf:
        partial = wire.TRACES.response.FromString(answer.content).partial_success
        told = {"rejectedSpans": str(partial.rejected_spans), "errorMessage": partial.error_message}
    else:
        told = answer.json()["partialSuccess"]
    reason = "This is past the limit of 200 levels of nesting."
    assert (answer.status_code, told) == (200, {"rejectedSpans": "1", "errorMessage": f"Prefix Inspector: {reason}"})
    assert (len(stored()), [one["reason"] for one in project.uploads.get().skipped]) == (1, [reason])


def test_events_past_the_limit_of_sources_are_rejected(post, monkeypatch):
    monkeypatch.setattr(limits, "SOURCES", 0)
    assert post(*export(claude_code(0))).json()["partialSuccess"]["rejectedLogRecords"] == "3"


@pytest.mark.parametrize("path", ["/v1/traces", "/v1/logs"])
@pytest.mark.parametrize(
    ("body", "content_type", "headers", "status"),
    [
        (b"\xff\xff", wire.PROTOBUF, {}, 400),
        (b"{", wire.JSON, {}, 400),
        (b'{"resourceSpans": 1, "resourceLogs": 1}', wire.JSON, {}, 400),
        (b"{}", "text/plain", {}, 415),
        (b"\n\0", wire.PROTOBUF, {"Authorization": "Bearer wrong"}, 401),
    ],
)
def test_a_refusal_is_a_status_in_the_requests_encoding(post, path, body, content_type, headers, status):
    answer = post(body, path, content_type, **headers)
    message = Status.FromString(answer.content).message if content_type == wire.PROTOBUF else answer.json()["message"]
    assert (answer.status_code, message.startswith("Prefix Inspector: ")) == (status, True)


@pytest.mark.parametrize("order", [1, -1], ids=["span first", "event first"])
@pytest.mark.parametrize("with_id", [True, False])
@pytest.mark.parametrize("with_usage", [True, False])
def test_a_span_and_its_event_are_one_call(post, stored, project, order, with_id, with_usage):
    no_id = {} if with_id else {"gen_ai.response.id": None}
    details = event(0, DETAILS, (usage(0) if with_usage else {}) | messages(0) | no_id)
    for batch in [export([span(0, no_id)], protobuf=True), export([details])][::order] * 2:
        post(*batch)
        stored()
        Batch.objects.all().delete()  # As if the retry came in a batch of another shape.
    [call] = stored()
    assert (question(call), call.started, call.duration_ms) == ("Where is my parcel? (0)", started(0), 2000)
    assert rows(project) == {"shop": 1}


def test_events_are_calls_for_a_service_that_sends_no_traces(post, stored):
    post(*export([event(turn, DETAILS, usage(turn) | messages(turn), span_id=7) for turn in range(2)]))
    assert [question(call) for call in stored()] == ["Where is my parcel? (0)", "Where is my parcel? (1)"]


def test_an_event_for_each_message_makes_the_same_request_in_any_order(post, stored):
    tool_call = {"id": "t1", "function": {"name": "track", "arguments": '{"order": 7}'}}
    told = [
        ("system.message", {"content": "Be brief."}),
        ("user.message", {"content": "Where?"}),
        ("assistant.message", {"tool_calls": [tool_call]}),
        ("tool.message", {"id": "t1", "content": "In Leeds"}),
        ("choice", {"message": {"content": "Leeds."}}),
    ]
    items = [span(0), *(event(0, f"gen_ai.{name}", body=body, seconds=n / 10) for n, (name, body) in enumerate(told))]
    for item in random.Random(1).sample(items, len(items)):
        post(*export([item]))
        stored()
    [call] = stored()
    sent = call.request.to_json()
    assert (sent["system"][0]["text"], call.reply["content"][0]["text"]) == ("Be brief.", "Leeds.")
    assert [message["content"] for message in sent["messages"]] == [
        [{"type": "text", "text": "Where?"}],
        [{"type": "tool_use", "id": "t1", "name": "track", "input": {"order": 7}}],
        [{"type": "tool_result", "tool_use_id": "t1", "content": "In Leeds"}],
    ]


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_claude_codes_three_events_are_one_call_that_shows_with_its_usage(post, stored, project, order):
    for step, index in enumerate(order):
        post(*export([claude_code(0)[index]], "claude-code"))
        assert len(stored()) == (step >= order.index(1))
    [call] = stored()
    assert (call.request.to_json(), call.reply["content"]) == (request(0), response(0)["content"])
    assert rows(project) == {"claude-code": 1}


@pytest.mark.parametrize("joined_by_id", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_session_never_gives_a_call_anothers_request(post, stored, seed, joined_by_id):
    events = [one for turn in range(3) for one in claude_code(turn, joined_by_id=joined_by_id)]
    for one in random.Random(seed).sample(events, len(events)):
        post(*export([one]))
        calls = {int(call.request_id[-1]): call.request and call.request.to_json() for call in stored()}
        assert all(sent in (None, request(turn)) for turn, sent in calls.items())
    assert calls == {turn: request(turn) for turn in range(3)}


def test_what_happened_before_a_call_is_kept_across_batches(post, stored):
    post(*export([claude_code_event(0, "user_prompt", -30, {"command_name": "clear"})]))
    stored()
    post(*export(claude_code(0)))
    assert [call.events for call in stored()] == [("command:/clear",)]


@pytest.mark.parametrize("together", [True, False])
def test_two_instrumentations_make_one_call(post, stored, project, together):
    spans = [span(0), span(0, messages(0), span_id=9)]
    for batch in [spans] if together else [spans[:1], spans[1:]]:
        post(*export(batch))
        stored()
    assert ([question(call) for call in stored()], rows(project)) == (["Where is my parcel? (0)"], {"shop": 1})


def test_equal_spans_without_ids_from_the_api_stay_apart(post, stored):
    for span_id in (1, 2):
        post(*export([span(0, {"gen_ai.response.id": None}, span_id)]))
        assert len(stored()) == span_id


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_capture_otlp_and_an_upload_make_one_call(post, stored, project, order):
    ways = [
        lambda: post(line(0)),
        lambda: post(*export([span(0)])),
        lambda: queue_upload(project, [Incoming("a.jsonl", len(line(0)), io.BytesIO(line(0)))]),
    ]
    for index in order:
        ways[index]()
        assert len(stored()) == 1
    post(*export([event(0, DETAILS, messages(0))]))
    assert [call.request.to_json() for call in stored()] == [request(0)]
    assert [upload.calls_read for upload in project.uploads.all()] == [1, 1, 1]
    for upload in project.uploads.exclude(origin="otlp"):
        delete_calls(project, [], upload)
    assert [call.request is not None for call in stored()] == [True]


def test_parts_wait_encrypted_and_are_stored_masked(post, stored):
    secret = {"gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text", "content": f"Use {KEY}"}]}]}
    post(*export([event(0, DETAILS, secret)]))
    stored()
    assert b"Use " not in bytes(Parts.objects.get().packed)
    post(*export([span(0)]))
    assert question(stored()[0]).startswith("Use [masked:")


def test_a_field_of_any_type_costs_no_other_call(post, stored):
    """Each value of a good span or event in turn is replaced."""
    good = [span(1, messages(1)), event(1, DETAILS, usage(1)), event(1, "gen_ai.user.message"), *claude_code(1)]
    for item in good:
        for odd in (None, -1, "x", [[]], {"a": {}}, 1e400):
            spoilt = [item | {name: odd} for name in item]
            for index, pair in enumerate(listed := item["attributes"]):
                changed = pair | {"value": {"doubleValue": odd}}
                spoilt.append(item | {"attributes": [*listed[:index], changed, *listed[index + 1 :]]})
            assert post(*export([item, *spoilt])).status_code == 200
    post(*export([span(0)]))
    assert "msg_0" in [call.message_id for call in stored()]


@pytest.mark.parametrize("pattern", ["logs/otel-spans/*", "more-logs/ai-sdk/*.json", "logs/claude-code-otel/*.jsonl*"])
def test_real_exports_give_the_calls_that_their_files_do(shared, post, stored, project, pattern):
    paths = sorted(shared.glob(pattern))
    assert paths
    for path in paths:
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for body in [text] if path.suffix == ".json" else text.splitlines():
            post(body, "/v1/traces" if "resourceSpans" in json.loads(body) else "/v1/logs", wire.JSON)
            stored()
        from_file = [native.write(one) for one in read_logs(log_files([str(path)])) if isinstance(one, Call)]
        assert sorted(map(native.write, stored())) == sorted(from_file), path
        for upload in project.uploads.all():
            delete_calls(project, [], upload)
