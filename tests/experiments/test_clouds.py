import json
import logging
from decimal import Decimal

import anthropic
import pytest

from inspector.engine.edits import EditError
from inspector.experiments.comparison import Comparison
from inspector.experiments.live.addressing import model_id
from inspector.experiments.live.destinations import own_url
from inspector.experiments.live.spending import spent_this_month
from inspector.experiments.models import Attempt
from inspector.experiments.plan import Place
from inspector.projects import clouds
from inspector.projects.clouds import account_for
from tests.experiments.clouds import LOGGED, SECRET, SIGNING, enter, key_file
from tests.experiments.traffic import MODEL, body, call
from tests.support import stand_in as answers

pytestmark = pytest.mark.usefixtures("loopback")

PATHS = {
    "bedrock_runtime": f"/model/eu.anthropic.{MODEL}/invoke",
    "bedrock_mantle": "/mantle/anthropic/v1/messages",
    "google_vertex": f"/v1/projects/own-project/locations/europe-west1/publishers/anthropic/models/{MODEL}:rawPredict",
    "foundry": "/foundry/anthropic/v1/messages",
}
ENVIRONMENT = {
    "AWS_REGION": "us-east-1",
    "AWS_BEARER_TOKEN_BEDROCK": "from-environment",
    "AWS_ACCESS_KEY_ID": "from-environment",
    "AWS_SECRET_ACCESS_KEY": "from-environment",
    "AWS_SESSION_TOKEN": "from-environment",
    "ANTHROPIC_AWS_API_KEY": "from-environment",
    "ANTHROPIC_AUTH_TOKEN": "from-environment",
    "ANTHROPIC_FOUNDRY_RESOURCE": "from-environment",
    "ANTHROPIC_FOUNDRY_API_KEY": "from-environment",
    "ANTHROPIC_VERTEX_PROJECT_ID": "from-environment",
    "CLOUD_ML_REGION": "global",
    "ANTHROPIC_CUSTOM_HEADERS": "x-extra: from-environment",
    **{
        f"ANTHROPIC_{name}_BASE_URL": "http://127.0.0.1:1"
        for name in ("BEDROCK", "BEDROCK_MANTLE", "VERTEX", "FOUNDRY")
    },
}


@pytest.fixture
def environment(monkeypatch, tmp_path):
    (tmp_path / "key.json").write_text(key_file())
    for name, value in (ENVIRONMENT | {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "key.json")}).items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("platform", LOGGED)
def test_a_run_goes_where_it_was_logged_on_the_owners_account(
    platform, stream, draft_on, api, person, send, environment
):
    enter(person, LOGGED[platform][0])
    run = send(draft_on(platform, stream=stream))

    assert [(one.platform, SECRET in str(one.headers)) for one in api.received] == [(platform, True)] * 4
    assert "from-environment" not in str(api.received[0].headers)
    assert stream or api.received[0].path == PATHS[platform]
    assert f"{api.url}{api.received[0].path}".startswith(run.destination)
    assert Comparison(run).best.read[0] == 0 < Comparison(run).best.read[1]
    assert "Measured: the edit saves" in person.reads(run)


def test_a_regional_endpoint_is_capped_and_billed_at_its_own_prices(draft, api, person, send, project):
    costs = []
    for region in ("global", "europe-west1"):
        enter(person, "vertex", region=region)
        before, run = spent_this_month(project), send(draft, platform="google_vertex")
        costs.append((run.plan.most_cost, spent_this_month(project) - before))
    assert [round(regional / usual, 2) for usual, regional in zip(*costs, strict=True)] == [Decimal("1.1")] * 2


@pytest.mark.parametrize("platform", ["bedrock_runtime", "bedrock_mantle"])
def test_an_access_key_signs_and_is_kept_nowhere(platform, draft, api, person, send, environment, caplog):
    caplog.set_level(logging.DEBUG)
    enter(person, "bedrock", **SIGNING)
    api.script(answers.raw(403, json.dumps({"message": "Signed dummy-session for dummy-key-id"}).encode()))
    page = person.reads(send(draft, platform=platform))

    assert api.received[0].headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=dummy-key-id/")
    assert "It said: Signed [key] for [key]" in page
    assert "dummy-session" not in caplog.text + repr(list(Attempt.objects.values()))


def test_bedrock_takes_its_version_and_the_betas_in_the_body(load, api, person, send):
    enter(person, "bedrock")
    ids = load(headers={"anthropic-version": "2023-06-01", "anthropic-beta": "a-1,b-2"})
    send(person.opens_draft(ids[1]), platform="bedrock_runtime")
    sent = api.received[0].json
    assert (sent["anthropic_version"], sent["anthropic_beta"]) == ("bedrock-2023-05-31", ["a-1", "b-2"])


def test_no_url_in_a_key_file_is_contacted(draft, api, person, send):
    with answers.StandIn() as decoy:
        enter(person, "vertex", key="", key_file=key_file(token_uri=f"{decoy.url}/token"))
        send(draft, platform="google_vertex")
    assert (decoy.received, api.received[0].path) == ([], "/token")
    assert api.received[1].headers["authorization"] == f"Bearer {answers.GOOGLE_TOKEN}"


def test_a_refused_key_file_costs_nothing(draft, api, person, send, project):
    enter(person, "vertex", key="", key_file=key_file())
    api.script(answers.raw(400))
    assert "The call was not sent. Google did not accept" in person.reads(send(draft, platform="google_vertex"))
    assert (len(api.received), spent_this_month(project)) == (1, 0)


@pytest.mark.parametrize("status", [500, 408])
@pytest.mark.parametrize("platform", LOGGED)
def test_a_call_that_may_have_been_billed_is_not_sent_again(platform, status, draft, api, person, send):
    enter(person, LOGGED[platform][0])
    api.script(answers.error(status))
    assert ([one.state for one in send(draft, platform=platform).attempts.all()], len(api.received)) == (["unsure"], 1)


def test_without_credentials_for_the_logged_cloud_the_confirmation_names_the_claude_api(draft_on, api, person):
    draft = draft_on("foundry")
    assert "Logged on Microsoft Foundry, and sent to the Claude API" in person.reads(person.prepares(draft))
    run = person.confirms(person.prepares(draft, platform="foundry"))
    assert (run.job, "no credentials for Microsoft Foundry" in person.reads(run)) == (None, True)


def test_another_region_since_the_confirmation_stops_the_run(draft, api, person, run_jobs):
    enter(person, "bedrock")
    run = person.confirms(person.prepares(draft, platform="bedrock_runtime"))
    enter(person, "bedrock", region="us-east-1")
    run_jobs()
    assert (api.received, "not the destination that was confirmed" in person.reads(run)) == ([], True)


def test_a_missing_library_is_named_before_anything_is_sent(draft, api, person, monkeypatch):
    monkeypatch.setattr(clouds, "find_spec", lambda module: None)
    enter(person, "bedrock", **SIGNING)
    run = person.confirms(person.prepares(draft, platform="bedrock_runtime"))
    assert (run.job, "anthropic[bedrock]" in person.reads(run)) == (None, True)


def test_the_environment_serves_only_someone_working_alone(project, environment, request):
    assert all(account_for(project, cloud) for cloud in ("bedrock", "vertex", "foundry"))
    request.getfixturevalue("owner")
    assert not any(account_for(project, cloud) for cloud in ("bedrock", "vertex", "foundry"))


def test_credentials_are_sealed_never_shown_and_removable(person, project):
    enter(person, "foundry")
    shown = person.reads(person.url("clouds")) + person.reads(person.url("activity"))
    assert "own-resource" in shown
    assert SECRET not in shown + repr(account_for(project, "foundry")) + repr(bytes(project.clouds.get().sealed))
    person.post("remove-cloud", "foundry", confirmed="")
    assert account_for(project, "foundry") is None


@pytest.mark.parametrize(
    ("cloud", "change"),
    [
        ("bedrock", {"region": "us-east-1.other.invalid/"}),
        ("bedrock", {"region": "s3-us-west-2"}),
        ("bedrock", {"key": "", "access_key_id": "without-its-secret"}),
        ("bedrock", {"key": ""}),
        ("vertex", {"region": "other.invalid#"}),
        ("vertex", {"project_id": "../../other"}),
        ("vertex", {"key": "", "key_file": '{"type": "external_account", "token_url": "http://127.0.0.1:1"}'}),
        ("vertex", {"key": "", "key_file": '{"type": "service_account", "client_email": "a@b", "private_key": "x"}'}),
        ("foundry", {"resource": "other.invalid/"}),
    ],
)
def test_what_could_lead_elsewhere_is_refused_and_not_repeated(cloud, change, person, project):
    page = enter(person, cloud, **change).content.decode()
    assert (project.clouds.count(), "errorlist" in page or "notice error" in page) == (0, True)
    assert not any(value in page for value in (SECRET, *change.values()) if value)


@pytest.mark.parametrize(
    ("logged", "place", "sent"),
    [
        (MODEL, Place("bedrock_runtime", "us-east-1"), f"global.anthropic.{MODEL}"),
        ("claude-opus-4-6", Place("bedrock_runtime", "us-gov-west-1"), "us-gov.anthropic.claude-opus-4-6-v1"),
        (f"jp.anthropic.{MODEL}", Place("bedrock_runtime", "ap-northeast-1"), f"jp.anthropic.{MODEL}"),
        (f"bedrock/eu.anthropic.{MODEL}", Place("bedrock_runtime"), f"eu.anthropic.{MODEL}"),
        ("claude-haiku-4-5", Place("bedrock_runtime"), "global.anthropic.claude-haiku-4-5-20251001-v1:0"),
        ("claude-haiku-4-5", Place("bedrock_mantle"), "anthropic.claude-haiku-4-5"),
        ("claude-haiku-4-5", Place("google_vertex"), "claude-haiku-4-5@20251001"),
    ],
)
def test_each_cloud_gets_its_own_id_for_a_model(logged, place, sent):
    assert model_id(one := call(body(0, model=logged)), place, one) == sent


def test_a_variant_with_another_model_is_routed_like_the_original():
    logged, edited = call(body(0, model=f"eu.anthropic.{MODEL}")), call(body(0, model="claude-sonnet-5"))
    assert model_id(edited, Place("bedrock_runtime", "eu-west-1"), logged) == "eu.anthropic.claude-sonnet-5"


@pytest.mark.parametrize(
    ("platform", "named", "sent"),
    [
        ("foundry", "our-deployment", "our-deployment"),
        ("bedrock_runtime", "arn:aws:bedrock:us-east-1:1:application-inference-profile/a1", f"eu.anthropic.{MODEL}"),
    ],
)
def test_a_model_behind_another_name_keeps_its_prices(platform, named, sent, load, person, api, send):
    cloud, url, _ = LOGGED[platform]
    enter(person, cloud)
    ids = load([body(turn, model=named) for turn in range(2)], url=url, response={"type": "message", "model": MODEL})
    run = send(person.opens_draft(ids[1]))
    assert (run.plan.models, run.plan.most_cost > 0, Comparison(run).best.before > 0) == ([sent], True, True)


@pytest.mark.parametrize("name", ["..", "a/..", "a?b", "a#b", "a%2Fb", "a:predict", "a\n"])
def test_a_logged_model_cannot_steer_the_path(name):
    with pytest.raises(EditError):
        model_id(one := call(body(0, model=name)), Place("google_vertex"), one)


def test_the_default_addresses_are_the_sdks_own():
    """The clients are only made, and send nothing."""
    clients = {
        Place("bedrock_runtime", "eu-west-1"): anthropic.AnthropicBedrock(api_key="dummy", aws_region="eu-west-1"),
        Place("bedrock_mantle", "eu-west-1"): anthropic.AnthropicBedrockMantle(api_key="dummy", aws_region="eu-west-1"),
        Place("foundry", resource="own"): anthropic.AnthropicFoundry(api_key="dummy", resource="own"),
    }
    for region in ("global", "eu", "us-east5"):
        clients[Place("google_vertex", region)] = anthropic.AnthropicVertex(access_token="dummy", region=region)
    assert [f"{own_url(place)}/" for place in clients] == [
        str(one.base_url).rstrip("/") + "/" for one in clients.values()
    ]


def test_the_headline_gives_the_reason_of_a_refusal(draft, api, person, send):
    enter(person, "bedrock")
    api.script(answers.reply(), answers.reply(), answers.raw(400, b'{"message": "No <such> model."}'))
    headline = person.reads(send(draft, platform="bedrock_runtime")).partition("<h1>")[2].partition("</h1>")[0]
    assert "The API refused the edit</span>: No &lt;such&gt; model." in headline


def test_every_run_is_listed(draft, person):
    for _ in range(10):
        person.post("resend-simulated", draft.pk)
    page = person.reads(draft)
    assert [f'"{run.get_absolute_url()}"' in page for run in draft.runs.all()] == [True] * 10
