import io
import json
import os
import runpy
import subprocess
import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from inspector.experiments.comparison import Comparison
from inspector.experiments.expiry import expire_experiment
from inspector.experiments.live.spending import spent_this_month
from inspector.experiments.models import Run
from inspector.experiments.proposals import proofs_of
from tests.experiments.clouds import LOGGED, SECRET
from tests.experiments.traffic import POLICY, body
from tests.support import stand_in as answers
from tests.support.processes import CHECKOUT

pytestmark = pytest.mark.usefixtures("loopback")


class Script:
    """Downloaded for an experiment, and run in this process."""

    def __init__(self, person, experiment, folder, monkeypatch, **options):
        self.person, self.monkeypatch = person, monkeypatch
        assert "/runs/" in person.post("prepare-script", experiment.pk, **options).url
        self.run = Run.objects.first()
        self.file, self.result = folder / f"script_{self.run.pk}.py", folder / f"result_{self.run.pk}.json"
        self.file.write_bytes(person.client.get(person.url("download-script", self.run.pk)).content)

    def runs(self, typed="yes\n"):
        """Gives the message with which it stopped, if it did."""
        self.monkeypatch.setattr(sys, "argv", [str(self.file), str(self.result)])
        self.monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        try:
            runpy.run_path(str(self.file), run_name="__main__")
        except SystemExit as stop:
            return stop.code
        return None

    def imports(self, data=None):
        file = io.BytesIO(self.result.read_bytes() if data is None else data)
        self.person.post("import-result", self.run.pk, result=file)
        self.run.refresh_from_db()
        return self.person.reads(self.run)


@pytest.fixture
def script(person, api, tmp_path, monkeypatch):
    """A function that gives an experiment's script. Its user's own credentials all lead to the stand-in."""
    variables = {
        "ANTHROPIC_BASE_URL": api.url,
        **{f"ANTHROPIC_{name[:-4]}_BASE_URL": url for name, url in api.settings.items()},
        **dict.fromkeys(["ANTHROPIC_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_FOUNDRY_API_KEY"], SECRET),
        "AWS_REGION": "us-east-1",
        "CLOUD_ML_REGION": "global",
        "ANTHROPIC_VERTEX_PROJECT_ID": "own-project",
        "ANTHROPIC_CUSTOM_HEADERS": f"Authorization: Bearer {SECRET}",  # So that Vertex's client looks for none.
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return lambda experiment, **options: Script(person, experiment, tmp_path, monkeypatch, **options)


@pytest.mark.parametrize("platform", LOGGED)
def test_it_runs_where_the_calls_were_logged_and_its_result_is_a_proof(platform, draft_on, script, api, project):
    draft = draft_on(platform, stream=True)
    own = script(draft, trials=2)
    assert own.runs() is None
    page = own.imports()

    assert [one.platform for one in api.received] == [platform] * 8
    assert all(words in page for words in ("Measured: the edit saves", "run elsewhere", api.url))
    assert [result.verdict.observed.read for result in Comparison(own.run).results if not result.send.turn] == [0] * 4
    assert ([proof.run for proof in proofs_of(draft.variants.get())], spent_this_month(project)) == ([own.run], 0)


@pytest.mark.slow
def test_it_needs_nothing_of_ours_and_logged_text_stays_data(person, load, script, api):
    policy = POLICY + "'''\"\"\")\nraise SystemExit('escaped')\\ \u2028 \x1b[2J DATA = \"\" {0} é"
    own = script(person.opens_draft(load([body(turn, policy=policy) for turn in range(2)])[1]))
    guarded = (
        "import runpy, sys\n"
        f"with runpy.run_path({str(CHECKOUT / 'tests/support/loopback.py')!r})['only_loopback']():\n"
        "    sys.modules['inspector'] = None; sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    env = {name: value for name, value in os.environ.items() if name.startswith("ANTHROPIC_")}
    command = [sys.executable, "-c", guarded, own.file, own.result]
    done = subprocess.run(command, input="yes\n", env=env, capture_output=True, text=True, cwd=own.file.parent)

    assert done.returncode == 0, done.stderr
    assert [one.json["system"][0]["text"].endswith(policy) for one in api.received] == [True] * 4
    assert "Measured" in own.imports()


@pytest.mark.parametrize("typed", ["", "\n", "no\n"])
def test_it_shows_the_highest_cost_and_sends_nothing_without_a_yes(typed, draft, script, api, capsys):
    own = script(draft)
    assert (own.runs(typed), api.received, own.result.exists()) == ("Nothing was sent.", [], False)
    assert f"4 calls to {api.url}.\nThe highest cost is $0." in capsys.readouterr().out


def test_without_a_key_it_says_so_and_leaves_no_file(draft, script, api, monkeypatch):
    own = script(draft)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(own.file.parent))
    monkeypatch.delenv("ANTHROPIC_CUSTOM_HEADERS")
    assert (own.runs().startswith("Nothing was sent. "), api.received, own.result.exists()) == (True, [], False)


@pytest.mark.parametrize("status", [401, 403])
def test_after_a_refused_key_it_can_be_started_again(status, draft, script, api):
    own = script(draft)
    api.script(answers.error(status))
    assert (own.runs().startswith("Stopped"), own.runs(), len(api.received)) == (True, None, 5)


def test_without_a_connection_or_a_place_for_the_result_nothing_is_sent(draft, script, api, monkeypatch):
    own = script(draft)
    with answers.StandIn() as stopped:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", stopped.url)
    assert (own.runs().startswith("Nothing was sent. "), own.result.exists()) == (True, False)
    own.result = own.result.parent / "missing" / "result.json"
    assert "cannot be written" in own.runs()


def test_a_second_start_sends_nothing_and_a_deliberate_one_starts_cold(draft, script, api):
    own = script(draft)
    own.runs()
    assert ("may have been sent already" in own.runs(), len(api.received)) == (True, 4)
    own.result.unlink()
    own.runs()
    assert len({one.json["tools"][0]["name"] for one in api.received}) == 4


@pytest.mark.parametrize("failure", [answers.error(500), answers.error(429), answers.cut(), answers.nonsense()])
def test_it_stops_at_a_failure_and_that_file_is_not_taken(failure, draft, script, api):
    own = script(draft)
    api.script(answers.reply(), failure)
    assert (own.runs().startswith("Stopped"), len(api.received)) == (True, 2)
    assert "stopped after 1 of 4 calls, so nothing was imported" in own.imports()


def test_a_refusal_is_a_result_and_holds_no_credential_or_text(draft, script, api):
    own = script(draft)
    api.script(answers.reply(), answers.reply(), answers.error(400, f"Bad block, says {SECRET}"))
    own.runs()
    assert not any(words in own.result.read_text() for words in (SECRET, "parcel", answers.REPLY))
    assert "The API refused the edit</span>: Bad block, says [key]" in own.imports()


def test_a_wrong_edited_or_repeated_file_gets_its_own_answer(draft, script):
    own, other = script(draft), script(draft)
    own.runs()
    data = own.result.read_bytes()
    for wrong in (b"[]", b"\xff", data[:200], b"[" * 100_000, own.file.read_bytes()):
        assert "not a result of the script" in own.imports(wrong)
    assert f"the result of run {own.run.pk}" in other.imports(data)
    assert "has been edited" in own.imports(data.replace(b'"input_tokens": ', b'"input_tokens": 1'))
    other.file.write_text(other.file.read_text().replace("Rule 7:", "Rule seven:"))
    other.runs()
    assert "has been edited" in other.imports()
    assert "Measured" in own.imports(json.dumps(json.loads(data)).encode())
    assert ("has its result already" in own.imports(), own.run.attempts.count()) == (True, 4)


def test_the_server_never_sends_a_scripts_run_and_lets_it_wait(draft, script, person):
    run = script(draft).run
    assert person.confirms(run).job is None
    Run.objects.update(created_at=timezone.now() - timedelta(days=3))
    person.prepares(draft)
    assert run.get_absolute_url() in person.reads(draft)


def test_retention_takes_the_text_of_waiting_and_imported_runs(draft, script, person):
    own, _ = script(draft), script(draft)
    own.runs()
    own.imports()
    assert expire_experiment(draft, lambda stage: None)
    assert [(run.pk, bytes(run.calls)) for run in Run.objects.all()] == [(own.run.pk, b"")]
    assert own.run.get_absolute_url() in person.reads(draft)
    assert "Measured: the edit saves" in person.reads(own.run)
    assert person.client.get(person.url("download-script", own.run.pk)).status_code == 404


def test_a_review_says_that_its_proof_was_run_elsewhere(draft, script, person, run_jobs):
    own = script(draft)
    own.runs()
    own.imports()
    review = person.post("review-variant", draft.variants.get().pk, title="No clock", seen=draft.variants.get().version)
    run_jobs()
    assert "run elsewhere" in person.reads(review.url)
