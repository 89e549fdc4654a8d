import html
import queue
import re

import pytest

from inspector.engine.policies.keep_alive_code import keep_alive_code
from inspector.experiments.expiry import expire_experiment, left_of
from inspector.experiments.models import Experiment
from inspector.experiments.plan import NO_PINGS
from inspector.experiments.simulation import layouts_of
from tests.experiments.traffic import body

BUDGET = {"thinking": {"type": "enabled", "budget_tokens": 1024}, "max_tokens": 2000, "model": "claude-haiku-4-5"}


@pytest.fixture
def tried(person, load, run_jobs):
    def tried(**settings):
        load([body(turn, clock=False, **settings) for turn in range(6)], gap=900)
        url = person.post("best-layout").url
        run_jobs()
        (repeats,) = re.findall(r'name="keep_alive" value="(\d+)"', person.reads(url))
        person.post("change-variants", Experiment.objects.get().pk, keep_alive=repeats)
        run_jobs()
        return Experiment.objects.get()

    return tried


def test_the_variant_costs_what_the_table_says_and_counts_its_pings(person, tried):
    experiment = tried()
    page = person.client.get(experiment.get_absolute_url())
    original, *_, column = page.context["columns"]
    option = next(option for option in layouts_of(experiment) if option.key == "keep_alive")
    assert column.outcome.cost == column.outcome.saving.after == option.input_cost < original.outcome.cost
    assert [bool(verdict.cause) for verdict in original.outcome.verdicts] == [False] + [True] * 5
    assert [(one.call, one.cause) for one in column.outcome.verdicts] == [(call, None) for call in range(6)]
    assert "It sends 18 pings for" in page.text
    assert NO_PINGS in page.text
    assert "REPEATS = 3" in html.unescape(person.reads(person.url("take-home", column.variant.pk)))


def test_a_live_run_says_that_it_sends_no_pings(person, tried, api):
    experiment = tried()
    run = person.prepares(experiment, conversation=0, first=2, last=3)
    assert NO_PINGS in run.plan.warnings


def test_a_review_has_the_cost_with_the_pings(person, tried, run_jobs):
    column = person.client.get(tried().get_absolute_url()).context["columns"][-1]
    url = person.post("review-variant", column.variant.pk, title="Pings", seen=column.variant.version).url
    run_jobs()
    page = person.client.get(url)
    assert page.context["figures"].saving == column.outcome.saving
    assert "Keep the cache alive with pings" in page.text


def test_its_figures_outlast_retention(person, tried):
    experiment = tried()
    saving = person.client.get(experiment.get_absolute_url()).context["columns"][-1].outcome.saving
    assert expire_experiment(experiment, lambda _: None)
    assert left_of(Experiment.objects.get()).variants[-1].saving == saving


def test_a_call_with_a_thinking_budget_is_not_repeated(person, tried):
    page = person.reads(tried(**BUDGET))
    assert "It sends 0 pings" in page
    assert "6 calls: not repeated" in page


def test_other_numbers_of_pings_are_refused(person, tried):
    experiment = tried()
    before = experiment.variants.count()
    for repeats in ("0", "14", "x"):
        person.post("change-variants", experiment.pk, keep_alive=repeats)
    assert experiment.variants.count() == before


@pytest.mark.parametrize(("settings", "least"), [({"stream": True}, 0), ({"tool_choice": {"type": "any"}}, 1)])
def test_the_code_resends_the_request_as_it_was_and_asks_for_no_output(settings, least):
    code, sent, request = {}, queue.Queue(), body(0, **settings)
    exec(keep_alive_code(2), code)
    code["INTERVAL"] = 0.01
    code["keep_alive"](lambda **ping: sent.put(ping), request)
    request["messages"].append({"role": "assistant", "content": "Later."})
    assert [sent.get(timeout=10) for _ in range(2)] == [
        body(0, **settings) | {"max_tokens": least, "stream": False}
    ] * 2
