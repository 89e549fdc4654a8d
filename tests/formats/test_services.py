"""The exports of OpenRouter, LangSmith, the AI SDK, Helicone and Vertex, and files that only resemble a log."""

import json

import pytest

from inspector.analyze.text import text_report
from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Loss
from inspector.engine.reports.selected import Selected
from inspector.formats import otlp
from inspector.formats.matching import distinct
from inspector.formats.readers import all_readers
from tests.formats.examples import as_csv
from tests.formats.logs import MARK, MODEL, TIME, USAGE, counts, events, jsonl, read, read_files, request, sse

ROW = {"generation_id": "gen-1", "created_at": TIME, "model_permaslug": "anthropic/claude-4.6-sonnet-20260217"}
USE = {"type": "tool_use", "id": "t1", "name": "find", "input": {"order": 7}}


@pytest.mark.parametrize(
    ("cost", "expected", "loss"),
    [
        ("-0.02355", (3, 9000, 1000, 0), Loss.EXACT_WRITES),
        ("0,02355", (3, 9000, 1000, 0), Loss.EXACT_WRITES),
        ("($0.0213)", (3, 9000, 1000, 1000), Loss.EXACT_WRITES),
        ("9", (1003, 9000, 0, 0), Loss.WRITES),
        ("", (1003, 9000, 0, 0), Loss.WRITES),
    ],
)
def test_openrouters_writes_follow_from_the_cost_or_stay_unknown(cost, expected, loss):
    call = read(as_csv(ROW | {"tokens_prompt": "10,003", "tokens_cached": "9000", "cost_cache": cost})).call
    assert (*counts(call), call.usage.written_1h) == expected
    assert call.lost == {Loss.BODY, loss}
    assert ("are an estimate" in text_report(Selected(Analysis([call])), [])) == (loss is Loss.EXACT_WRITES)


def test_a_rounded_cost_keeps_a_conversation_together_and_another_provider_is_the_cause():
    turns = [(2173, 0, 0.001628, "Anthropic"), (2192, 2170, -0.005845, "Anthropic"), (2212, 0, 0.001657, "Google")]
    rows = {
        f"{n}.json": ROW
        | {"generation_id": f"gen-{n}", "created_at": f"2026-12-01T09:0{n}:00Z"}
        | dict(zip(("tokens_prompt", "tokens_cached", "cost_cache", "provider_name"), turn, strict=True))
        for n, turn in enumerate(turns)
    }
    verdicts = Analysis(read_files(rows).calls).verdicts
    assert [(verdict.turn, verdict.cause) for verdict in verdicts] == [(0, None), (1, None), (2, "caches_split")]


def test_an_export_that_does_not_count_reads_does_not_take_their_discount_for_writes():
    assert "does not count them" in read(as_csv(ROW | {"tokens_prompt": "10003", "cost_cache": "-0.02355"})).reason


def test_a_bad_row_is_listed_with_its_line():
    table = "Title\ngeneration_id,model_permaslug,tokens_prompt\n\ngen-1,claude-x,5\ngen-2,claude-x,many\n"
    calls, [skipped], _ = read(table)
    assert (calls[0].source.line, skipped.line) == (4, 5)


def test_openrouters_daily_sums_are_no_calls():
    result = read(
        as_csv({"date": "2026-12-01", "model": MODEL, "usage": "1.5", "requests": "9", "prompt_tokens": "90"})
    )
    assert (result.calls, "sums by day" in result.reason) == ([], True)


def run(*messages, **fields):
    usage = {"input_tokens": 1003, "input_token_details": {"cache_read": 900, "cache_creation": 100}}
    extra = {"metadata": {"ls_model_name": MODEL, "usage_metadata": usage}}
    return {"id": "r1", "run_type": "llm", "extra": extra, "inputs": {"messages": [list(messages)]}} | fields


def test_langchains_tool_calls_become_the_apis_and_a_run_inside_its_parent_counts_once():
    streamed = [USE | {"input": {}, "index": 0, "partial_json": "{"}]
    child = run(
        {"id": ["langchain", "HumanMessage"], "kwargs": {"content": "Hello"}},
        {"type": "ai", "content": streamed, "tool_calls": [{"id": "t1", "name": "find", "args": {"order": 7}}]},
        {"type": "tool", "data": {"tool_call_id": "t1", "content": [{"type": "text", "text": "Shipped"} | MARK]}},
    )
    call = read({"runs": [run(id="r0", run_type="chain", child_runs=[child]), child]}).call
    result = {"type": "tool_result", "tool_use_id": "t1", "content": [{"type": "text", "text": "Shipped"}]} | MARK
    assert [message["content"] for message in call.request.to_json()["messages"][1:]] == [[USE], [result]]
    assert (counts(call), Loss.TOOLS in call.lost, Loss.MARKERS in call.lost) == ((3, 900, 100), True, False)


def test_a_langchain_prompt_that_is_not_understood_leaves_only_the_usage():
    call = read(run({"type": "human", "content": [{"cachePoint": {"type": "default"}}]})).call
    assert (call.request, counts(call)) == (None, (3, 900, 100))


def test_an_older_ai_sdk_leaves_cached_tokens_out_of_the_input():
    marked = {"providerOptions": {"anthropic": {"cacheControl": MARK["cache_control"]}}}
    prompt = [
        {"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "t1", "toolName": "find", "args": "{}"}]},
        {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "t1", "result": "Shipped"}]},
        {"role": "user", "content": "Thanks"} | marked,
    ]
    told = {"anthropic": {"cacheCreationInputTokens": 100, "cacheReadInputTokens": 900}}
    attributes = {"gen_ai.request.model": MODEL, "gen_ai.usage.input_tokens": 5000, "ai.usage.promptTokens": 5000}
    attributes |= {"ai.prompt.messages": json.dumps(prompt), "ai.response.providerMetadata": json.dumps(told)}
    call = read({"resourceSpans": [{"scopeSpans": [{"spans": [{"attributes": otlp.encoded(attributes)}]}]}]}).call
    assert counts(call) == (5000, 900, 100)
    assert call.request.to_json()["messages"][1]["content"] == [
        {"type": "tool_result", "tool_use_id": "t1", "content": "Shipped"},
        {"type": "text", "text": "Thanks"} | MARK,
    ]


def test_helicone_without_bodies_or_cache_columns_has_no_usage():
    row = {"request_created_at": TIME, "response_status": "200", "request_model": MODEL, "prompt_tokens": "3"}
    assert read(as_csv(row)).call.usage is None
    row |= {"prompt_cache_read_tokens": 900, "prompt_cache_write_tokens": 100, "signed_body_url": "https://x/?sig=1"}
    assert counts(read(f"[{json.dumps(row)},\n]").call) == (3, 900, 100)


@pytest.mark.parametrize("pieces", [[sse(events("Hi"))], [sse([one]) for one in events("Hi")], events("Hi")])
def test_a_stream_in_vertexs_rows(pieces):
    row = {"logging_time": "2026-12-01 09:00:05 UTC", "model": f"publishers/anthropic/models/{MODEL}"}
    call = read(row | {"full_request": request(), "response_payload": pieces}).call
    assert (call.platform, counts(call)) == ("google_vertex", (3, 900, 100))


@pytest.mark.parametrize("name", ["Helicone export", "Vertex AI log", "LangSmith runs"])
def test_an_export_saved_as_a_table_with_headers_in_words(name):
    [row] = example_of(name)
    cells = {
        key.replace("_", " ").title(): cell if type(cell) is str else json.dumps(cell) for key, cell in row.items()
    }
    result = read(as_csv(cells))
    assert (result.files[0].format, counts(result.call)) == (name, (3, 900, 100))


@pytest.mark.parametrize("name", ["Helicone export", "Vertex AI log", "LangSmith runs"])
def test_a_page_of_a_services_api_is_not_taken_for_a_home_made_log(name):
    assert read({"data": example_of(name), "error": None}).files[0].format == name


CHAT = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
LOOKALIKES = {
    "training data": {"messages": CHAT},
    "saved chat": {"title": "Orders", "model": MODEL, "messages": CHAT},
    "with times": request(messages=[CHAT[0] | {"createdAt": TIME}]),
    "with usage": {"model": MODEL, "usage": USAGE, "messages": [CHAT[0], CHAT[1] | {"usage": USAGE}]},
    "nested": {"chats": [{"model": MODEL, "messages": [CHAT[0], CHAT[1] | {"usage": USAGE}]}]},
    "wrapped": {"data": {"messages": CHAT}},
    "without roles": {"sessionId": "s", "messages": [{"type": "gemini", "content": "Hi"}]},
    "queue": {"messages": ["Shipped", "Refunded"]},
    "empty": {"messages": []},
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_messages_alone_make_no_request(name):
    calls, [skipped], files = read(LOOKALIKES[name])
    assert (calls, files, skipped.unread) == ([], [], True)


def test_a_faulty_request_is_still_one_and_another_vendors_is_passed_over():
    bodies = [{"model": MODEL, "messages": CHAT[:1]}, request(messages=[]), request(model="gpt-4o")]
    result = read(jsonl(*bodies))
    assert (len(result.calls), result.skipped, result.files[0].ignored) == (2, [], 1)


SESSION = {"working_dir": "/shop", "message_count": 14, "input_tokens": 9000, "output_tokens": 70}


@pytest.mark.parametrize("beside", ["message_count", "accumulated_input_tokens", "working_dir"])
def test_one_sign_of_a_session_leaves_a_call_a_call(beside):
    result = read(jsonl({"model": MODEL, "usage": USAGE, beside: 14}))
    assert (len(result.calls), result.skipped) == (1, [])


@pytest.mark.parametrize(
    "sums",
    [
        {"daily": [], "totals": {"inputTokens": 30, "cacheReadTokens": 9000, "cacheCreationTokens": 1000}},
        {"date": "2026-12-01", "inputTokens": 30, "modelBreakdowns": []},
        jsonl(SESSION | {"accumulated_input_tokens": 52_000}, *(one | {"created": 1796115600} for one in CHAT)),
        SESSION | {"id": "20261201_1", "conversation": CHAT, "model_config": {"model_name": MODEL}},
        as_csv({"id": "s1", "working_dir": "/shop", "input_tokens": "9000", "accumulated_total_tokens": "52000"}),
        {"project_path": "/shop", "assistant_message_count": 7, "input_tokens": 9000, "output_tokens": 70},
        {"type": "result", "num_turns": 4, "usage": USAGE},
        {"type": "turn.completed", "usage": {"input_tokens": 500, "cached_input_tokens": 400}},
        as_csv({"Date": "2026-12-01", "Requests": "1,200", "Input Tokens": "30", "Cache Read Tokens": "9000"}),
    ],
)
def test_a_sum_is_no_call(sums):
    result = read(sums)
    assert (result.calls, "sums several calls" in result.reason) == ([], True)


@pytest.mark.parametrize(
    "dated",
    [
        {"date": "2026-12-01"},
        {"Date": "31.12.2026"},
        {"timestamp": "Dec 1, 2026"},
        {"date": "1-Dec-26"},
        {"day": "2026-12-01"},
        {"week": "2026-W49"},
        {"month": "2026-12"},
    ],
)
@pytest.mark.parametrize("saved", [as_csv, jsonl])
def test_counts_with_only_a_date_are_no_call(dated, saved):
    result = read(saved(dated | {"model": MODEL} | USAGE))
    assert (result.calls, "may sum a day's calls" in result.reason) == ([], True)


@pytest.mark.parametrize(
    "sign", [{"time": "09:00:05"}, {"timestamp": "2026-12-01T00:00:00Z"}, {"request_id": "req_1"}, {"latency_ms": 900}]
)
def test_counts_with_a_date_and_a_sign_of_one_call_are_a_call(sign):
    result = read(as_csv({"date": "2026-12-01", "model": MODEL} | sign | USAGE))
    assert (len(result.calls), result.skipped) == (1, [])


def example_of(name):
    [content] = next(reader for reader in all_readers() if reader.name == name).example.files.values()
    return content


def test_a_message_or_a_span_out_of_its_file_is_not_taken_for_a_home_made_log():
    span = {"attributes": {"ai.operationId": "ai.generateText", "ai.prompt": json.dumps(request())}}
    assert "not in OTLP JSON" in read(span).reason
    assert "Add the whole" in read(example_of("Cline session")["messages"]).reason


@pytest.mark.parametrize("name", ["Cline session", "OpenCode session", "OpenTelemetry spans"])
def test_a_whole_log_that_is_nested_too_deeply_counts_as_not_read(name):
    [skipped] = read(example_of(name) | {"deep": json.loads("[" * 300 + "]" * 300)}).skipped
    assert (skipped.unread, "nesting" in skipped.reason) == (True, True)


def test_helicones_columns_fill_in_the_cached_tokens_that_a_body_leaves_out():
    row = {"prompt_tokens": 3, "prompt_cache_read_tokens": 900, "prompt_cache_write_tokens": 100}
    body = {"choices": [{"message": {"content": "Hi"}}], "usage": {"prompt_tokens": 3, "completion_tokens": 7}}
    assert counts(read(example_of("Helicone export")[0] | row | {"response_body": body}).call) == (3, 900, 100)


def test_exports_that_overlap_in_one_file_count_once():
    for row in (example_of("Helicone export")[0] | {"request_id": "r1"}, example_of("OpenRouter export")):
        assert counts(read(jsonl(row, row)).call) == (3, 900, 100)


@pytest.mark.parametrize("time", ["1.796115602E9", {"value": "2026-12-01T09:00:02Z"}])
def test_a_time_as_bigquerys_clients_write_it(time):
    call = read(example_of("Vertex AI log")[0] | {"logging_time": time}).call
    assert call.started.isoformat() == "2026-12-01T09:00:00+00:00"


def test_a_span_that_counts_only_reads_has_lost_its_writes():
    attributes = {"gen_ai.request.model": MODEL, "gen_ai.usage.input_tokens": 1003, "ai.usage.cachedInputTokens": 900}
    call = read({"resourceSpans": [{"scopeSpans": [{"spans": [{"attributes": otlp.encoded(attributes)}]}]}]}).call
    assert (counts(call), Loss.WRITES in call.lost) == ((103, 900, 0), True)


@pytest.mark.parametrize("cost", ["-0.002356", ""])
@pytest.mark.parametrize("order", [1, -1])
def test_a_generation_and_its_row_are_one_call_though_their_writes_differ(cost, order):
    row = ROW | {"tokens_prompt": "1003", "tokens_cached": "900", "tokens_completion": "7", "cost_cache": cost}
    generation = example_of("OpenRouter export")["data"] | {"upstream_id": "msg_1"}
    [call] = distinct(read_files({"a": as_csv(row), "b": generation}).calls[::order])
    assert (counts(call), call.lost) == ((3, 900, 100), {Loss.BODY, Loss.EXACT_WRITES})
