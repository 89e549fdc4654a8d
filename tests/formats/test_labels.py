import copy
import json

import pytest

from inspector.formats import native, otlp
from inspector.formats.exchange import Exchange, call_from
from inspector.formats.identity import content_digest
from inspector.formats.labels import LabelError, labelled, listed_labels, typed_labels
from inspector.formats.logged_labels import logged_labels
from inspector.formats.matching import distinct
from inspector.formats.readers import all_readers
from tests.formats.examples import spans, telemetry
from tests.formats.logs import KEY, MODEL, TIME, URL, jsonl, line, read, read_files, request, response

SESSION = "0b9a41de-77c1-4f0e-9d35-5c6f0a8e21aa"
CLAUDE_CODE_USER = json.dumps({"device_id": "d1", "account_uuid": "a1", "session_id": SESSION})
SPAN = {"gen_ai.request.model": MODEL, "gen_ai.usage.input_tokens": 9}
EVENT = {"event.name": "api_request", "input_tokens": 9}


def example(name, **fields):
    reader = next(one for one in all_readers() if one.name == name)
    record = next(iter(reader.example.files.values()))
    return (record[0] if isinstance(record, list) else record["data"]) | fields


def with_resource(export, attributes):
    export = copy.deepcopy(export)
    next(iter(export.values()))[0]["resource"] = {"attributes": otlp.encoded(attributes)}
    return export


LOGS = {
    "spans": (
        with_resource(
            spans(SPAN | {"user.id": "ada", "ai.telemetry.metadata.plan": "pro", "session.id": SESSION}),
            {"service.name": "shop", "service.version": "1.4.0", "service.instance.id": "i", "host.name": "h"},
        ),
        {"app": "shop", "release": "1.4.0", "user": "ada", "plan": "pro"},
    ),
    "spans of a nameless service": (with_resource(spans(SPAN), {"service.name": "unknown_service:node"}), {}),
    "Claude Code telemetry": (
        with_resource(
            telemetry(EVENT | {"user.id": "d1", "user.account_uuid": "a1", "organization.id": "o"}),
            {"service.name": "claude-code", "service.version": "2.1.358", "team.id": "search"},
        ),
        {"client": "claude-code", "client_version": "2.1.358", "user": "a1", "team": "search"},
    ),
    "LiteLLM": (
        example(
            "LiteLLM",
            end_user=CLAUDE_CODE_USER,
            metadata={"user_api_key_alias": "ci", "user_api_key_team_alias": "ml", "user_api_key_hash": "abc"},
            request_tags=["User-Agent: claude-cli", "User-Agent: claude-cli/2.1.39 (cli)", "prod", "app:shop", "beta"],
        ),
        {"app": "shop", "user": "a1", "key": "ci", "team": "ml", "tags": "beta,prod"}
        | {"client": "claude-code", "client_version": "2.1.39"},
    ),
    "Langfuse": (
        example("Langfuse export", userId="ada", release="r7", environment="default", metadata='{"tier": "gold"}'),
        {"user": "ada", "release": "r7", "tier": "gold"},
    ),
    "LangSmith": (
        example(
            "LangSmith runs",
            tags=["seq:step:2", "nightly"],
            extra={"metadata": {"ls_model_name": MODEL, "thread_id": "t", "revision_id": "9f1c2ab", "customer_id": 7}},
        ),
        {"release": "9f1c2ab", "customer": "7", "tags": "nightly"},
    ),
    "Helicone": (
        example(
            "Helicone export",
            request_user_id="ada",
            request_properties={"Helicone-Session-Id": "s", "App": "shop", "BillingPlan": "pro"},
        ),
        {"app": "shop", "user": "ada", "billing_plan": "pro"},
    ),
    "OpenRouter": (
        example("OpenRouter export", app_name="Shop", api_key_name="ci", external_user="ada"),
        {"app": "Shop", "key": "ci", "user": "ada"},
    ),
    "Bedrock": (
        example(
            "Bedrock invocation log",
            accountId="123456789012",
            identity={"arn": "arn:aws:sts::123456789012:assumed-role/shop/botocore-session-1796115600"},
            requestMetadata={"team": "ml"},
        ),
        {"identity": "shop", "team": "ml"},
    ),
    "native": (line(labels={"application": "shop", "paid": True}), {"app": "shop", "paid": "true"}),
    "home-made": (
        line(service="shop", customer_id=7, user="Where is my parcel", level="info", labels={"app": "support"}),
        {"app": "support", "customer": "7"},
    ),
}


@pytest.mark.parametrize("name", LOGS)
def test_a_format_gives_its_labels_and_an_export_keeps_them(name):
    log, expected = LOGS[name]
    call = read(log).call
    assert call.all_labels == expected
    assert read(native.write(call)).call.all_labels == expected


def test_what_belongs_to_one_call_is_no_label():
    metadata = {
        "requestId": "first",
        "ticket": "T-20931",
        "job": SESSION,
        "sent": TIME,
        "tries": 3,
        "question": "refund",
        "note": "asks about a late parcel",
        "ls_provider": "anthropic",
        "région": "eu-west-1",
    }
    assert logged_labels({}, metadata, [SESSION, f"trace:{SESSION}"]) == {"région": "eu-west-1"}


def test_headers_label_a_call_and_do_not_change_which_call_it_is():
    headers = {"X-Prefix-Labels": "app=shop, customer=Smith%2C Inc", "X-Prefix-Caller": "shop/chat.py:88"}
    headers |= {"Helicone-Property-Plan": "pro", "X-Title": "Other"}
    plain, call = (call_from(Exchange(url=URL, request_body=request(), request_headers=one)) for one in ({}, headers))
    assert (call.labels, call.caller) == ({"app": "shop", "customer": "Smith, Inc", "plan": "pro"}, "shop/chat.py:88")
    assert content_digest(call) == content_digest(plain)


def test_a_span_names_the_calling_line():
    assert read(spans(SPAN | {"code.file.path": "chat.py", "code.line.number": 88})).call.caller == "chat.py:88"


@pytest.mark.parametrize("second", [line(), line(request=None)])
def test_each_log_of_a_call_adds_its_labels(second):
    logs = {"a": line(labels={"app": "shop"}), "b": second | {"labels": {"app": "other", "release": "2"}}}
    [call] = distinct(read_files(logs).calls)
    assert call.labels == {"app": "shop", "release": "2"}


def test_a_request_and_its_response_each_bring_labels():
    halves = jsonl({"id": 1, "request": request(), "app": "shop"}, {"id": 1, "response": response(), "env": "prod"})
    assert read(halves).call.labels == {"app": "shop", "environment": "prod"}


def test_given_labels_win_names_and_room():
    call = read(line(labels={"app": "shop"} | {f"n{number}": "old" for number in range(15)})).call
    labels = labelled(call, {"n0": "new", "release": "2"}).labels
    assert (len(labels), labels["app"], labels["n0"], labels["release"]) == (16, "shop", "new", "2")


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["release"], "not KEY=VALUE"),
        (["release="], "not KEY=VALUE"),
        ([KEY], "not KEY=VALUE"),
        (["n" * 65 + "=1"], "64 characters"),
        (["n=" + "v" * 201], "200 characters"),
        ([f"n{number}=1" for number in range(17)], "at most 16"),
        (["app=a", "application=b"], "twice"),
        (["model=a"], "another name"),
    ],
)
def test_a_typed_label_is_refused_rather_than_cut(texts, words):
    with pytest.raises(LabelError, match=words) as refusal:
        typed_labels(texts)
    assert KEY[:25] not in str(refusal.value)


def test_a_list_keeps_its_usable_labels_and_masks_them():
    labels, problem = listed_labels(f"oops, app=shop,, note={KEY}")
    assert (list(labels), KEY in labels["note"], "oops" in problem) == (["app", "note"], False, True)
