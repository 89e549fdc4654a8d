"""What a live run or a snippet may send, and what it must not."""

import json
import os
import subprocess
import sys

import msgspec
import pytest
from django.utils.html import strip_tags

from inspector.experiments.models import Experiment, Run
from inspector.experiments.proposals import proofs_of
from tests.experiments.traffic import KEY, POLICY, body, text

SNIPPETS = ("download-python", "download-curl")
EFFORT_BETA = "mid-conversation-output-config-2026-07-01"
SECRET = "sk-ant-api03-" + "a1B2" * 12


def with_block(block, turn=1):
    request = body(turn, clock=False)
    request["messages"][0]["content"].insert(0, block)
    return request


def image(data):
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def betas_of(received):
    return [one.headers["anthropic-beta"] for one in received]


@pytest.fixture
def run_snippet(stand_in, tmp_path):
    def run_snippet(route, code, **variables):
        assert stand_in.url.startswith("http://127.0.0.1:")
        env = {name: value for name, value in os.environ.items() if not name.startswith("ANTHROPIC_")}
        env |= {"ANTHROPIC_BASE_URL": stand_in.url, "ANTHROPIC_API_KEY": KEY, "NO_PROXY": "127.0.0.1"} | variables
        (tmp_path / "snippet").write_bytes(code)
        program = sys.executable if route == "download-python" else "sh"
        return subprocess.run([program, "snippet"], cwd=tmp_path, env=env, capture_output=True, text=True, check=False)

    return run_snippet


# Calls that the API would refuse


def test_a_call_that_would_be_refused_goes_only_with_an_override(draft, api, person, run_jobs):
    assert "Send it anyway" not in person.reads(person.prepares(draft))
    person.edits(draft, "breakpoint", path="tools[1]", ttl="5m")
    person.edits(draft, "breakpoint", path="system[0]", ttl="1h")
    run = person.confirms(person.prepares(draft))
    run_jobs()
    assert api.received == []
    assert all(words in person.reads(run) for words in ("The API would refuse Edited", "Send it anyway"))
    person.confirms(run, override="on")
    run_jobs()
    assert len(api.received) == 3  # The stand-in refuses the edited call, which ends its variant.
    assert draft.project.activities.get(kind="Live send").summary.endswith("overriding the checks")


def test_a_refusal_that_the_run_would_hide_needs_the_override_and_is_never_disproved(person, load, api, run_jobs):
    bodies = [body(turn, clock=False, model="claude-opus-5-6") for turn in (1, 2)]
    for request in bodies:
        request["messages"][1]["content"].insert(0, {"type": "thinking", "thinking": "", "signature": "c2ln"})
    draft = person.opens_draft(load(bodies)[1])
    person.edits(draft, "text", path="system[0]", text=POLICY)
    assert "The API would refuse this call" in person.reads(draft)
    run = person.confirms(person.prepares(draft))
    assert run.job is None
    person.confirms(run, override="on")
    run_jobs()
    assert (len(api.received), "Measured" in person.reads(run), proofs_of(draft.variants.get())) == (4, False, [])


def test_a_run_prepared_by_an_earlier_release_is_not_sent(draft, api, person, run_jobs):
    waiting, queued = person.prepares(draft), person.confirms(person.prepares(draft))
    Run.objects.update(stored_plan=msgspec.json.encode(msgspec.structs.replace(waiting.plan, checks=0)))
    person.confirms(waiting)
    run_jobs()
    assert api.received == []
    assert all("An earlier release prepared" in person.reads(run) for run in (waiting, queued))


# Betas


@pytest.mark.parametrize("all_along", ["yes", "no"])
def test_the_warming_call_carries_the_beta_that_an_edit_needs(draft, api, send, person, all_along):
    person.edits(draft, "arrival", all_along=all_along)
    person.edits(draft, "effort", level="low")
    send(draft)
    assert betas_of(api.received) == [None, None, EFFORT_BETA, EFFORT_BETA]
    assert person.downloads("download-python", draft).getvalue().count(EFFORT_BETA.encode()) == 2


def test_a_beta_typed_for_one_call_alone_stays_there_and_is_named(draft, api, send, person):
    person.edits(draft, "arrival", all_along="no")
    person.edits(draft, "betas", value="new-1")
    assert "The betas change from call to call in Edited," in person.reads(send(draft))
    assert betas_of(api.received) == [None, None, None, "new-1"]


def test_an_edit_applied_to_a_conversation_turns_its_beta_on_from_the_first_call(draft, api, send, person, run_jobs):
    person.edits(draft, "effort", level="low")
    person.post("apply-to-all", draft.pk, destination="conversation")
    run_jobs()
    replay = Experiment.objects.get(kind=Experiment.Kind.TRAFFIC)
    send(replay, conversation=0, first=2, last=3)
    assert betas_of(api.received) == [None] * 3 + [EFFORT_BETA] * 3
    assert person.downloads("download-fixed-log", replay).getvalue().count(EFFORT_BETA.encode()) == 4


# Who pays


def test_nothing_that_bills_a_customer_or_takes_up_their_session_is_resent(person, load, api, send):
    skills = [{"type": "anthropic", "skill_id": "pdf"}]
    settings = {
        "billing_policy": {"type": "billing_policy", "bill_to": "user_profile"},
        "user_profile_id": "theirs",
        "workspace_id": "theirs",
        "metadata": {"user_id": "theirs"},
        "fallback_credit_token": "theirs",
        "resumption": {"type": "enabled", "token": "theirs"},
        "container": {"id": "theirs", "skills": skills},
    }
    draft = person.opens_draft(load([body(0, container="theirs"), body(1, **settings)])[1])
    run = send(draft)
    kept = {name: value for name, value in api.received[-1].json.items() if name in settings}
    assert kept == {"resumption": {"type": "enabled"}, "container": {"skills": skills}}
    sent = [one.body for one in api.received] + [person.downloads(route, draft).getvalue() for route in SNIPPETS]
    assert not any(b"theirs" in one or b"billing_policy" in one for one in sent)
    for page in (run, person.url("take-home", draft.variants.get().pk)):
        assert "<code>billing_policy</code>" in person.reads(page)


@pytest.mark.slow
@pytest.mark.parametrize("route", SNIPPETS)
@pytest.mark.parametrize("variables", [{}, {"ANTHROPIC_WORKSPACE_ID": "wrkspc_01"}])
def test_a_snippet_names_a_workspace_only_if_one_is_set(draft, person, stand_in, run_snippet, route, variables):
    assert run_snippet(route, person.downloads(route, draft).getvalue(), **variables).returncode == 0
    assert stand_in.received[-1].headers["anthropic-workspace-id"] == variables.get("ANTHROPIC_WORKSPACE_ID")


# Placeholders, losses and masks


@pytest.mark.parametrize(
    ("block", "lost"),
    [
        (image("[base64_data truncated: 210KB]"), []),
        ({"type": "document", "source": {"type": "url", "url": "<redacted>"}}, []),
        (text("Begin ... (litellm_truncated skipped 900 chars) ... end"), ["text"]),
        (text("See @@@langfuseMedia:type=image/png|id=1|source=bytes@@@"), ["media"]),
        ({"type": "blob", "modality": "image"}, ["media"]),
    ],
)
def test_a_placeholder_is_never_resent(person, load, api, block, lost):
    draft = person.opens_draft(load([with_block(block, turn) for turn in (0, 1)], lost=lost)[1])
    person.post("prepare-run", draft.pk, override="on")
    assert not Run.objects.exists()
    for page in (draft, person.url("take-home", draft.variants.get().pk)):
        assert "in messages[0].content[0], and a placeholder is never resent" in strip_tags(person.reads(page))
    assert [person.downloads(route, draft).status_code for route in SNIPPETS] == [404, 404]


def test_removing_a_placeholder_gives_code_but_no_run_since_the_original_still_has_it(person, load, api):
    draft = person.opens_draft(load([with_block(image("[truncated]"), turn) for turn in (0, 1)])[1])
    person.edits(draft, "remove", path="messages[0].content[0]")
    person.post("prepare-run", draft.pk)
    assert not Run.objects.exists()
    assert b"[truncated]" not in person.downloads("download-python", draft).getvalue()


def test_a_prompt_that_only_speaks_of_a_placeholder_is_sent(person, load, api, send):
    send(person.opens_draft(load([with_block(text("What does litellm_truncated mean?"))])[0]))
    assert len(api.received) == 4


def test_the_end_of_a_threads_prompt_is_not_offered_as_a_whole_request(person, load, run_jobs):
    rest = {"model": "claude-opus-5-5", "max_tokens": 5, "messages": [{"role": "user", "content": "And then?"}]}
    load([body(0), rest | {"thread": {"type": "continue", "previous_message_id": "msg_0"}}])
    person.post("best-layout")
    run_jobs()
    variant = Experiment.objects.get().variants.first() or Experiment.objects.get().variants.create(name="A")
    person.reads(variant.experiment)
    run_jobs()
    assert "does not hold the whole request" in person.reads(person.url("take-home", variant.pk) + "?call=2")


@pytest.mark.parametrize(
    ("block", "lost", "words"),
    [
        (text(f"My key is {SECRET}"), [], "were masked"),
        (text("Hello."), ["tools"], "does not keep: tools"),
        (text("Hello."), ["text"], "does not keep: parts of long text"),
    ],
)
def test_an_incomplete_request_goes_only_with_an_override(person, load, api, run_jobs, block, lost, words):
    run = person.confirms(person.prepares(person.opens_draft(load([with_block(block)], lost=lost)[0])))
    assert (run.job, words in person.reads(run)) == (None, True)
    person.confirms(run, override="on")
    run_jobs()
    assert (len(api.received), "It was sent anyway" in person.reads(run)) == (4, True)


def test_a_mask_is_never_sent_as_an_mcp_servers_credential(person, load, api):
    server = {"type": "url", "url": "https://tools.example/mcp", "name": "t", "authorization_token": "abcdefgh1234"}
    draft = person.opens_draft(load([body(0, mcp_servers=[server])])[0])
    person.post("prepare-run", draft.pk)
    assert (Run.objects.exists(), "a mask is never sent as one" in person.reads(draft)) == (False, True)


@pytest.mark.slow
@pytest.mark.parametrize("route", SNIPPETS)
def test_a_snippet_with_a_mask_sends_nothing_until_it_is_mended(person, load, stand_in, run_snippet, route):
    draft = person.opens_draft(load([body(0, system=[text(f"{POLICY} {SECRET}")])])[0])
    code = person.downloads(route, draft).getvalue()
    stopped = run_snippet(route, code)
    assert (stopped.returncode, "were masked" in stopped.stderr, stand_in.received) == (1, True, [])
    mended = b"".join(line for line in code.splitlines(keepends=True) if b"delete this line" not in line)
    assert (run_snippet(route, mended).returncode, bool(stand_in.received)) == (0, True)


def test_thinking_that_the_log_redacted_is_in_no_run_and_no_snippet(person, load, api, send):
    request = body(1, model="claude-haiku-4-5")
    request["messages"][1]["content"].insert(0, {"type": "thinking", "thinking": "<REDACTED>", "signature": "c2ln"})
    draft = person.opens_draft(load([request], lost=["thinking"])[0])
    send(draft)
    sent = [json.dumps(one.json).encode() for one in api.received]
    sent += [person.downloads(route, draft).getvalue() for route in SNIPPETS]
    assert [b"REDACTED" in one for one in sent] == [False] * 6
