import html
import io
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import pytest

from inspector.analyze import main
from inspector.conversations.ingest.importing import Incoming, queue_upload
from inspector.conversations.storage.deleting import delete_calls
from inspector.conversations.storage.findings import stored_findings
from inspector.conversations.storage.store import Store
from inspector.engine.analysis import Analysis
from inspector.engine.reports.findings import findings
from inspector.experiments import outcomes, steps, traffic
from inspector.experiments.models import Experiment
from inspector.experiments.proposals import proposal_of
from inspector.experiments.simulation import layouts_of
from inspector.formats import native
from tests.conversations.logs import ingest
from tests.engine.causes import waste
from tests.engine.causes.waste import documents_in_system
from tests.engine.fixes.traffic import analysed
from tests.engine.fixing.test_applications import mixed
from tests.experiments.traffic import KEY, POLICY, body, call, log, text, tool
from tests.support.services import find_program


def asking(question, turn, **settings):
    request = body(turn, **settings)
    request["messages"][0]["content"][0]["text"] = question
    for message in request["messages"][1:]:
        block = message["content"][0]
        block["id" if "id" in block else "tool_use_id"] += question
    return request


def offered(page, name="fix"):
    return list(map(html.unescape, re.findall(rf'name="{name}" value="(.*?)"', page)))


@pytest.fixture
def press(person, run_jobs):
    def press(experiment, variant=None, **button):
        named = {"variant": variant.pk, "version": variant.version} if variant else {}
        response = person.post("change-variants", experiment.pk, **named, **button)
        run_jobs()
        return person.reads(response.url)

    return press


@pytest.fixture
def experiment(person, load, run_jobs):
    load()
    experiment = person.tries_fix()
    run_jobs()
    return experiment


def test_trying_a_fix_simulates_in_the_worker_and_shows_the_saving(person, load, run_jobs):
    load()
    experiment = person.tries_fix()
    assert "Simulating…" in person.reads(experiment)
    run_jobs()
    page = person.reads(experiment)
    assert all(words in page for words in ("Variant A would have saved", "No miss is left", "one cold write"))
    assert "A monthly figure needs" in page


def test_a_long_log_carries_a_monthly_figure(person, load, run_jobs):
    load([asking(f"q{number}", turn) for number in range(17) for turn in range(3)], gap=1800)
    experiment = person.tries_fix()
    run_jobs()
    assert "In 30 days" in person.reads(experiment)


@pytest.mark.parametrize("is_over", [False, True])
def test_the_monthly_saving_follows_the_findings_figure_in_the_whole_project(person, load, run_jobs, is_over):
    clocks = [not (is_over and number > 16) for number in range(30)]
    load([asking(f"q{n}", turn, clock=clock) for n, clock in enumerate(clocks) for turn in range(3)], gap=1800)
    finding = next(one for one in stored_findings(Store(person.project)) if one.volatile)
    experiment = person.tries_fix(finding.key)
    run_jobs()
    column = person.client.get(experiment.get_absolute_url()).context["columns"][1]
    assert (finding.monthly is None) == is_over
    assert column.monthly == (
        finding.monthly and pytest.approx(column.outcome.saving.saved * finding.monthly / finding.avoidable)
    )


def test_a_fix_takes_all_conversations_with_the_finding_or_just_one(person, load):
    healthy = [asking("healthy", turn, model="claude-haiku-4-5", clock=False) for turn in range(3)]
    ids = load([*(asking(question, turn) for question in ("one", "two") for turn in range(3)), *healthy])
    assert person.tries_fix().call_ids == ids[:6]
    assert person.tries_fix(conversation=ids[1]).call_ids == ids[:3]


def test_an_experiment_too_large_takes_the_latest_conversations_and_says_so(person, load, run_jobs, monkeypatch):
    monkeypatch.setattr(traffic, "MOST_CALLS", 4)
    ids = load([asking(question, turn) for question in ("one", "two") for turn in range(3)])
    experiment = person.tries_fix()
    run_jobs()
    assert (experiment.call_ids, "leaves out 3 calls" in person.reads(experiment)) == (ids[3:], True)


def test_fixes_stack_show_the_next_cause_and_can_be_undone(person, load, run_jobs, press):
    tools = [tool("track"), tool("refund")]
    load([body(turn, tools=tools[:: (-1) ** turn]) for turn in range(4)])
    experiment = person.tries_fix("tools_reordered")
    run_jobs()
    page = person.reads(experiment)
    assert "What breaks the cache next" in page
    assert "No miss is left" in press(experiment, experiment.variants.get(), fix=offered(page)[-1])
    assert "What breaks the cache next" in press(experiment, experiment.variants.get(), undo=1)


def test_a_change_made_on_an_old_version_is_refused(experiment, press):
    stale = experiment.variants.get()
    press(experiment, stale, fix='{"kind":"ttl"}')
    assert "Someone else changed this" in press(experiment, stale, undo=0)
    assert len(proposal_of(experiment.variants.get()).steps) == 2


def test_an_experiment_holds_three_variants(experiment, press):
    pages = [press(experiment, experiment.variants.first(), copy="") for _ in range(3)]
    assert ["at most three" in page for page in pages] == [False, False, True]
    press(experiment, experiment.variants.first(), remove="")
    assert [variant.name for variant in experiment.variants.all()] == ["Variant B", "Variant C"]


def test_where_no_fix_is_possible_it_says_why(person, load, run_jobs):
    load([body(0, clock=False), body(1, clock=False, model="claude-sonnet-5-5")])
    experiment = person.tries_fix("model_changed:model")
    run_jobs()
    assert "Each model has its own cache" in person.reads(experiment)


@pytest.mark.parametrize("fields", [{}, {"finding": "gone"}, {"finding": "a\0"}, {"conversation": "9" * 30}])
def test_a_finding_that_is_not_there_starts_nothing(person, load, fields):
    load()
    assert "notice error" in person.reads(person.post("try-fix", **fields).url)
    assert not Experiment.objects.exists()


def test_an_edit_by_hand_applies_to_every_call(draft, person, run_jobs):
    url = person.post("apply-to-all", draft.pk, destination="conversation").url
    run_jobs()
    assert "changes 4 calls" in person.reads(url)
    proposal = proposal_of(Experiment.objects.latest("pk").variants.get())
    assert [one.request.to_json() for one in proposal.after] == [body(turn, clock=False) for turn in range(4)]


def test_an_edit_by_hand_can_join_an_experiment(experiment, person, run_jobs):
    draft = person.opens_draft(experiment.call_ids[1])
    person.edits(draft, "remove", path="tools[1]")
    for destination in (f"{experiment.pk}:{experiment.variants.get().pk}", f"{experiment.pk}:"):
        person.post("apply-to-all", draft.pk, destination=destination)
    run_jobs()
    assert [len(proposal_of(variant).steps) for variant in experiment.variants.all()] == [2, 1]


def test_the_best_layout_stands_beside_the_others_and_becomes_a_variant(person, load, run_jobs, press):
    load([body(turn, clock=False) for turn in range(6)], gap=900)
    url = person.post("best-layout").url
    run_jobs()
    page = person.reads(url)
    for words in ("Present layout", "Automatic caching", "No caching", "Keep-alive", "Lower bound", "would have saved"):
        assert words in page
    assert "Turn caching off" in press(Experiment.objects.get(), layout=offered(page, "layout")[-1])


def test_on_mixed_traffic_each_application_gets_its_own_layout_and_fix(person, project, run_jobs, press):
    data = b"".join(map(native.write, analysed(*mixed()).calls))
    queue_upload(project, [Incoming("mixed.jsonl", len(data), io.BytesIO(data))])
    run_jobs()
    url = person.post("best-layout").url
    run_jobs()
    page = person.reads(url)
    assert all(f" in “You are the {name}”" in page for name in ("tutor", "guide"))
    assert '“You are the clerk” <span class="muted">No rule' in page
    press(experiment := Experiment.objects.get(), layout=offered(page, "layout")[0])
    best = layouts_of(experiment)[1].input_cost
    assert [outcomes.decode(variant.outcome).cost for variant in experiment.variants.all()] == [best, best]

    tried = person.tries_fix("no_breakpoint")
    run_jobs()
    (step,) = steps.decode(tried.variants.get().steps)
    assert (step.label, step.fix.blocks[0].path) == (
        "Put breakpoints on lasting content in “You are the guide”",
        "system[0]",
    )


def test_an_experiment_outlives_its_calls_and_a_new_version_of_the_analysis(
    experiment, person, project, run_jobs, monkeypatch
):
    delete_calls(project, experiment.call_ids, None)
    monkeypatch.setattr(outcomes, "current_version", lambda: "later")
    assert "Simulating…" in person.reads(experiment)
    run_jobs()
    assert "would have saved" in person.reads(experiment)


def test_a_live_range_is_replayed_in_order_and_counts_as_proof(experiment, person, api, run_jobs):
    run = person.confirms(person.prepares(experiment, conversation=0, first=3, last=4))
    run_jobs()
    assert [send.call_id for send in run.plan.sends] == experiment.call_ids[1:] * 2
    assert [len(one.json["messages"]) for one in api.received[:3]] == [3, 5, 7]
    [proof] = proposal_of(experiment.variants.get()).proofs
    assert proof.totals.share > 0.5


def test_a_range_of_one_first_call_is_refused(experiment, person, api):
    assert "needs two calls" in person.reads(
        person.post("prepare-run", experiment.pk, conversation=0, first=1, last=1).url
    )


def download(person, route, experiment):
    return b"".join(person.client.get(person.url(route, experiment.variants.get().pk)).streaming_content)


def test_the_fixed_log_reads_back_without_the_finding(experiment, person):
    lines = list(map(json.loads, download(person, "download-fixed-log", experiment).splitlines()))
    assert [sorted(line) for line in lines] == [["headers", "request", "timestamp"]] * 4
    assert findings(Analysis(call(line["request"]) for line in lines).verdicts) == []


def test_the_diff_shows_what_the_fix_moved(experiment, person):
    page = person.reads(person.url("take-home", experiment.variants.get().pk))
    assert all(
        words in page
        for words in ("<code>system[0]</code>", "added as a system message", "Send <code>system</code> unchanged")
    )


def test_a_prompt_too_long_for_the_page_gets_a_short_before_and_after(experiment, person, monkeypatch):
    address = person.url("take-home", experiment.variants.get().pk)
    after = person.reads(address).partition('<pre id="after">')[2].partition("</pre>")[0]
    assert '{"role": "system"' in after.replace("&quot;", '"')
    monkeypatch.setattr("inspector.experiments.views.export._LONGEST_SHOWN", 10**7)
    assert "The call in your code" not in person.reads(address)


HOSTILE = "'''\"\"\"\\ {0} $(touch made) `touch made`\nJSON\nimport os; os.mkdir('made') </pre><script>\r\0\ud83d 包裹"


@pytest.mark.parametrize("route", ["download-python", "download-curl"])
@pytest.mark.slow
def test_the_snippets_send_hostile_text_as_it_is(person, load, stand_in, tmp_path, route):
    bodies = [body(turn, system=[text(POLICY + HOSTILE)], temperature=1, stream=True) for turn in range(2)]
    beta = "it's-$(touch${IFS}made)"
    draft = person.opens_draft(load(bodies, headers={"anthropic-beta": beta})[1])
    assert "<script>" not in person.reads(person.url("take-home", draft.variants.get().pk))
    (tmp_path / "snippet").write_bytes(download(person, route, draft))
    program = sys.executable if route == "download-python" else find_program("curl") and "sh"
    env = os.environ | {"ANTHROPIC_BASE_URL": stand_in.url, "ANTHROPIC_API_KEY": KEY}
    done = subprocess.run([program, "snippet"], cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
    assert stand_in.received[-1].json | {"stream": True} == bodies[1]
    assert stand_in.received[-1].headers["anthropic-beta"] == beta
    assert re.search(r"Call 2: read [1-9]|cache_read_input_tokens", done.stdout)
    assert not (tmp_path / "made").exists()


def test_the_fixed_log_is_the_one_that_the_command_writes(person, project, run_jobs, tmp_path):
    lines = [json.loads(line) | {"status": 200} for line in log(map(body, range(5))).splitlines()]
    del lines[1]["request"]["model"]  # As on a cloud platform, only the reply names it.
    lines[2]["response"] = {"type": "error", "error": {"type": "overloaded_error"}}
    lines[3]["cut_short"] = True
    data = "\n".join(map(json.dumps, lines)).encode()
    queue_upload(project, [Incoming("a.jsonl", len(data), io.BytesIO(data))])
    run_jobs()
    experiment = person.tries_fix()
    run_jobs()
    download = person.client.get(person.url("download-fixed-log", experiment.variants.get().pk)).getvalue()
    (tmp_path / "a.jsonl").write_bytes(data)
    main([str(tmp_path / "a.jsonl"), "--fix", "system", "--write-fixed", str(tmp_path / "fixed.jsonl")])
    assert len(download.splitlines()) == 4
    assert download == (tmp_path / "fixed.jsonl").read_bytes()


@pytest.mark.parametrize(("routes", "cause"), [("------", "markers_ignored"), ("ABCABC", "caches_split")])
def test_an_experiment_keeps_what_no_rewrite_mends(project, run_jobs, routes, cause):
    ingest(project, calls := waste.served(waste.chat(6), routes))
    experiment = traffic.start(project, "As logged", None, "")
    run_jobs()
    experiment.refresh_from_db()
    simulated = outcomes.decode(experiment.outcome).verdicts
    assert [one.cause for one in simulated] == [None, *[cause] * 5]
    assert [one.billed.read for one in simulated] == [call.usage.read for call in calls]


@pytest.mark.parametrize("one_returns", [False, True])
def test_a_fix_for_one_off_prompts_is_tried_on_enough_of_them_to_show(person, project, run_jobs, one_returns):
    calls = documents_in_system(12)
    again = replace(calls[-1], started=calls[-1].started + timedelta(seconds=5))
    ingest(project, calls + [again] * one_returns)
    experiment = person.tries_fix("unread_write")
    run_jobs()
    page = person.reads(experiment)
    assert "Stop caching one-off input in “Prompts that are sent once”" in page
    assert "would have saved" in page
