"""Retention takes the logged text out of experiments and reviews, and nothing else."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from inspector.conversations.storage import ages
from inspector.engine.figures import dollars
from inspector.experiments import outcomes
from inspector.experiments.models import Experiment
from inspector.experiments.steps import without_logged_words
from inspector.jobs.models import Job
from inspector.jobs.schedule import queue_due
from inspector.reviews.models import Review
from inspector.reviews.surveying import refresh
from tests.experiments.traffic import START, body
from tests.reviews.conftest import baseline, decide
from tests.support import stand_in as answers
from tests.support.stored import tables_holding

LOGGED = ("parcel shop", "class 17", "order 4471", "Leg 0", "Use this to", "09:02:00", "refund", answers.REPLY)
TYPED = "Always greet people in Welsh."


@pytest.fixture
def expire(project, run_jobs, monkeypatch):
    def past(moment=START + timedelta(days=1)):
        monkeypatch.setattr(ages, "_midnight", lambda _: moment + timedelta(days=7))
        project.retention_days = 7
        project.save()
        project.jobs.filter(kind="expire").delete()  # Or the next would wait its turn.
        queue_due()
        run_jobs()
        assert not Job.objects.filter(kind="expire").exclude(state="done").exists()

    return past


@pytest.fixture
def edited(person, draft):
    system = body(0, clock=False)["system"][0]["text"]
    person.edits(draft, "text", path="system[0]", text=f"{system.replace('within 3 days', 'within 99 days')}{TYPED}")
    person.edits(draft, "remove", path="tools[1]")
    return draft


def reviews(person, experiment):
    variant = experiment.variants.first()
    assert person.post("review-variant", variant.pk, title="Steady", seen=variant.version).status_code == 302
    return Review.objects.latest("pk")


def assert_nothing_logged_is_left():
    assert {words: found for words in LOGGED if (found := tables_holding(words))} == {}


def test_no_table_keeps_logged_text_but_figures_and_edits_stay(person, edited, api, send, run_jobs, expire):
    fix = person.tries_fix()
    layout = Experiment.objects.get(pk=person.post("best-layout").url.split("/")[-2])
    person.post("resend-simulated", edited.pk)
    run_jobs()
    simulated, live = edited.runs.get(), send(edited)
    person.prepares(edited)
    review = reviews(person, edited)
    reviews(person, fix)
    headlines = [person.reads(run).split("<h1>")[1].split("</h1>")[0] for run in (simulated, live)]
    saving = outcomes.decode(fix.variants.get().outcome).saving
    variant = fix.variants.get()
    assert all(map(tables_holding, LOGGED))

    expire()

    assert_nothing_logged_is_left()
    for page in map(person.reads, (edited, review)):
        assert TYPED in page
        assert "99" in page
    assert "Remove a tool" in person.reads(edited)
    assert [person.reads(run).split("<h1>")[1].split("</h1>")[0] for run in (simulated, live)] == headlines
    assert dollars(saving.before) in person.reads(fix)
    assert dollars(saving.after) in person.reads(fix)
    assert "Keep the system prompt fixed" in person.reads(fix)
    assert "Lower bound" in person.reads(layout)
    assert person.client.get(person.url("download-fixed-log", variant.pk)).status_code == 404
    assert person.post("prepare-run", edited.pk).status_code == 404
    assert person.reads(person.url("experiments")).count("text expired") == 3


def test_a_copy_expires_though_its_calls_were_deleted_by_hand(person, project, draft, run_jobs, expire):
    person.post("delete-upload", project.uploads.get().pk)
    run_jobs()
    assert tables_holding("class 17")

    expire()

    assert_nothing_logged_is_left()


def test_a_copy_of_younger_calls_stays_and_says_until_when(person, project, draft, expire):
    project.retention_days = 400
    project.save()
    assert "Retention removes its logged text on 6 Jan 2028" in person.reads(draft)

    expire(START - timedelta(days=1))

    assert tables_holding("class 17") >= {"Copy.calls", "Variant.steps"}


def test_a_run_under_way_is_waited_for_and_cannot_be_taken_up_afterwards(person, project, draft, api, expire):
    run = person.confirms(person.prepares(draft))
    Job.objects.filter(pk=run.job_id).update(state="running", lease_until=timezone.now() + timedelta(hours=1))
    expire()
    assert not Experiment.objects.get().has_expired

    Job.objects.filter(pk=run.job_id).update(state="failed", ended_at=timezone.now(), error="On class 17")
    expire()
    person.post("go-on-with-run", run.pk, job=run.job_id)
    expire()

    assert_nothing_logged_is_left()
    assert api.received == []


def test_an_approved_layout_and_its_baseline_stay(person, client, edited, expire):
    review = reviews(person, edited)
    anchor = review.revisions.get().content.anchors["system[0]"]
    client.post(f"{review.get_absolute_url()}revisions/1/rows/{anchor}/comments/", {"text": "Why Welsh?"})
    decide(client, review)
    before, cost = baseline(client, review).content, client.get(f"{review.get_absolute_url()}revisions/1/cost/").text

    expire()

    assert baseline(client, review).content == before
    assert client.get(f"{review.get_absolute_url()}revisions/1/cost/").text == cost
    assert "class 17" in client.get(f"{review.get_absolute_url()}revisions/1/rows/{anchor}/").text
    page = person.reads(review)
    assert "Why Welsh?" in page
    assert "block changed since" not in page
    assert not any(map(tables_holding, ("09:02:00", "Use this to refund", "order 4471")))


def test_an_expired_layout_cannot_be_approved_but_can_be_revised(person, client, edited, run_jobs, expire):
    review = reviews(person, edited)
    expire()

    assert "retention" in decide(client, review).text
    assert baseline(client, review).status_code == 302
    pasted = {"pasted": json.dumps(body(0, clock=False)), "seen": 1}
    assert client.post(f"{review.get_absolute_url()}revise/", pasted).status_code == 302
    assert decide(client, review, revision=2).status_code == 302
    assert baseline(client, review, 2).status_code == 200


def test_a_review_of_a_layout_in_use_outlives_that_layouts_first_calls(person, client, project, load, run_jobs, expire):
    load(gap=86_400)
    refresh(project)
    run_jobs()
    client.post(person.url("new-review"), {"title": "Mine", "pasted": json.dumps(body(0, clock=False, policy=TYPED))})
    run_jobs()
    review = Review.objects.get()

    expire(START + timedelta(days=2, hours=1))

    assert "09:03:00" in person.reads(review)
    assert not tables_holding("time: 2026-12-01 09:00")

    expire(START + timedelta(days=5))

    assert not tables_holding("class 17")
    assert decide(client, review).status_code == 302
    assert baseline(client, review).status_code == 200


def test_comments_outlive_their_calls(person, client, load, expire):
    call = load()[1]
    client.post(person.url("comment-on-call", call), {"text": "This one looks odd."})

    expire()

    assert person.url("expired-comments") in person.reads(person.url("reviews"))
    page = person.reads(person.url("expired-comments"))
    assert "This one looks odd." in page
    assert "1 Dec 2026, 09:00 UTC" in page


@pytest.mark.parametrize(
    ("label", "left"),
    [
        ("Cache for an hour in “You help customers”", "Cache for an hour"),
        ("Move the tool track after the tool refund", "Move a tool after a tool"),
        ('Set metadata to {"user_id":"ann"}', "Set metadata"),
        ("Set temperature to 1", "Set temperature to 1"),
        ("Add the tool greet", "Add the tool greet"),
        ("Add “use the tool x in “Welsh”” to the system prompt",) * 2,
    ],
)
def test_a_label_loses_the_names_from_the_log(label, left):
    assert without_logged_words(label) == left
