"""Real senders against `serve`."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from playwright.sync_api import expect

from inspector.conversations.storage.store import Store
from inspector.projects.tokens import recording_secret
from inspector.sources.receiving import waiting_batches
from tests.sources.calls import KEY, line, request, rows
from tests.sources.telemetry import DETAILS, messages, usage
from tests.support.browser import assert_accessible
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def snippet(server, name):
    panel = httpx2.get(f"{server.url}/p/default/recorder/").text
    return html.unescape(re.search(rf'<pre id="send-{name}">(.*?)</pre>', panel, re.DOTALL)[1])


def settled(project, count):
    wait_until(lambda: not waiting_batches(project).exists() and project.calls.filter(analysed=True).count() >= count)
    store = Store(project)
    return [call for _, call in store.calls(store.all_ids())]


def send(server, secret, body, **headers):
    return httpx2.post(
        f"{server.url}/v1/calls", content=body, headers={"Authorization": f"Bearer {secret}"} | headers, timeout=60
    )


def test_the_real_exporters_and_capture_work_as_add_logs_sets_them_up(
    same_database, serve, project, stand_in, monkeypatch
):
    server = serve()
    for name, value in re.findall(r'export (\w+)="?([^"\n]*)', snippet(server, "otlp")):
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_LOGS_COMPRESSION", "gzip")
    traces, logs = TracerProvider(), LoggerProvider()
    traces.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
    logs.add_log_record_processor(SimpleLogRecordProcessor(OTLPLogExporter()))
    tracer, logger = traces.get_tracer("shop"), logs.get_logger("shop")

    with tracer.start_as_current_span("GET /"), tracer.start_as_current_span("chat", attributes=usage(0)):
        logger.emit(event_name=DETAILS, attributes=messages(0))
        logger.emit(body="An ordinary line")
    (span := tracer.start_span("chat", attributes=usage(1))).end()
    assert len(settled(project, 2)) == 2
    logger.emit(event_name=DETAILS, attributes=messages(1), context=trace.set_span_in_context(span))
    assert [call.request is not None for call in settled(project, 2)] == [True, True]

    # The SDK traces its own calls, so this one comes both ways.
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", traces)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", stand_in.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    exec(snippet(server, "capture"), pasted := {})
    client = pasted["client"]
    assert client.base_url.host == "127.0.0.1"
    client.messages.create(**request(2))
    assert pasted["capture"].flush(30)
    traces.shutdown(), logs.shutdown()
    assert [call.request.to_json() for call in settled(project, 3)[2:]] == [request(2)]
    assert sorted((one.kind, one.upload.calls_read) for one in project.sources.all()) == [
        ("Capture", 1),
        ("OpenTelemetry", 3),
    ]
    assert "Traceback" not in server.output


def test_senders_that_race_and_repeat_each_other_store_each_call_once(same_database, serve, project):
    server, secret = serve(), recording_secret(project)

    def twice(number):
        turn = number // 2
        headers = {"X-Prefix-Batch": str(turn), "X-Prefix-Dropped": "1"}
        return wait_until(lambda: send(server, secret, line(turn, "ab"[turn % 2]), **headers).is_success)

    with ThreadPoolExecutor(8) as senders:
        list(senders.map(twice, range(60)))
    assert (len(settled(project, 30)), rows(project)) == (30, {"a": 15, "b": 15})
    assert [source.dropped for source in project.sources.all()] == [15, 15]
    assert "WARNING" not in server.output
    assert "ERROR" not in server.output


def test_an_acknowledged_batch_survives_a_killed_server(same_database, serve, project, process_env):
    process_env["INSPECTOR_LEASE_SECONDS"] = "2"
    server, question = serve(), "Where? " * 200_000
    assert send(server, recording_secret(project), line(0, request=request(0, question))).status_code == 202
    server.kill()
    serve()
    assert [call.request.to_json() for call in settled(project, 1)] == [request(0, question)]


def test_a_source_appears_on_the_open_page_and_its_reasons_stay_open(same_database, serve, project, page):
    server, secret = serve(), recording_secret(project)
    page.goto(f"{server.url}/p/default/logs/")
    send(server, secret, line(0) + b"oops\n" * 6)
    page.get_by_text("Skipped 6").click()
    send(server, secret, line(1))
    expect(page.locator("#sources").get_by_role("link", name="2 calls")).to_be_visible(timeout=30_000)
    expect(page.get_by_text("line 7: This is not valid JSON")).to_be_visible()
    assert_accessible(page)
