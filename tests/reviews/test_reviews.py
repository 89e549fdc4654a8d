import json

import pytest

from inspector.conversations.storage.deleting import delete_calls
from inspector.engine.layouts.baseline import read_baseline
from inspector.engine.layouts.drift import check
from inspector.projects.models import Role
from inspector.reviews.inbox import inbox
from inspector.reviews.models import LayoutVersion, Review
from tests.engine.bodies import HOUR
from tests.engine.layouts.traffic import POLICY, TONE, TOOLS, analysis, body, chats, with_clock
from tests.reviews.conftest import baseline, decide, state, words
from tests.support.people import join

NEW = "/p/default/reviews/new/"
KEY = "sk-ant-api03-" + "a1B2" * 12


def test_a_pasted_request_is_priced_on_the_traffic_that_it_is_like(client, propose):
    page = client.get(propose().get_absolute_url())
    saving = page.context["figures"].saving
    assert (saving.before, saving.after) == (
        analysis(chats(system=with_clock)).input_cost,
        analysis(chats()).input_cost,
    )
    assert [(row.path, row.changes) for row in page.context["sheet"].rows if row.changes] == [
        ("system[0]", ["edited", "now stable"])
    ]
    assert "It would have saved ≈ $" in words(page)
    assert "simulated" in words(page)


def test_it_says_what_the_target_model_would_refuse(client, propose):
    page = words(client.get(propose(last=HOUR).get_absolute_url()))
    assert "would refuse the pasted request" in page
    assert "would refuse 12 replayed calls" in page


def test_two_logged_versions_are_compared(client, add_log, run_jobs):
    add_log([*chats(), *chats(2, first=3, system=with_clock)])
    response = client.post(NEW, {"title": "A clock", "after": LayoutVersion.objects.get(number=2).pk})
    run_jobs()
    assert "It would have cost ≈ $" in words(client.get(response.url))


def test_a_request_like_no_traffic_is_reviewed_without_a_cost(client, project):
    response = client.post(NEW, {"title": "First draft", "pasted": json.dumps(body())}, follow=True)
    assert "No logged traffic is like this" in words(response)


@pytest.mark.parametrize("title", ["With a title", ""])
def test_credentials_in_a_paste_are_neither_stored_nor_shown(client, project, title):
    request = json.dumps(body(system=[f"Call the shop with {KEY}."]))
    pasted = f"curl https://api.anthropic.com/v1/messages -H 'x-api-key: {KEY}' -d '{request}'"
    page = client.post(NEW, {"title": title, "description": f"Key: {KEY}", "pasted": pasted}, follow=True)
    assert "Call the shop with [masked:" in page.text
    assert KEY not in page.text + "".join(f"{r.description}{r.revisions.get().content}" for r in Review.objects.all())


@pytest.mark.parametrize(
    ("pasted", "reason"),
    [("", "Either paste"), ("{not json", "No request could be read"), (f"{json.dumps(body())}\n" * 2, "several")],
)
def test_a_bad_paste_says_why_and_loses_nothing(client, project, pasted, reason):
    page = client.post(NEW, {"title": "My title", "pasted": pasted})
    assert page.status_code == 400
    assert reason in page.text
    assert "My title" in page.text


def test_odd_characters_in_a_prompt_survive(client, propose):
    review = propose(system=[POLICY, "<script>\x00\ud83d</script>"])
    page = client.get(review.get_absolute_url())
    assert "&lt;script&gt;" in page.text
    decide(client, review)
    assert baseline(client, review).status_code == 200


def test_alone_one_person_approves_and_downloads(client, project, propose):
    review = propose()
    assert baseline(client, review).status_code == 302
    assert list(inbox([project], None)) == [review]
    decide(client, review)
    assert read_baseline(baseline(client, review).content).title == "Stop the clock"
    assert not inbox([project], None)


def test_what_was_made_alone_becomes_the_first_owners(client, project, propose):
    approved, waiting = propose(), propose()
    decide(client, approved)
    client.post(f"{approved.get_absolute_url()}revisions/1/rows/model/comments/", {"text": "Mine"})
    client.force_login(join(project, "first", Role.OWNER))
    page = words(client.get(approved.get_absolute_url()))
    assert "While working alone Approved" in page
    assert "first now · Edit Mine" in page
    assert baseline(client, approved).status_code == 200
    assert decide(client, waiting).status_code == 400
    client.force_login(join(project, "second", Role.REVIEWER))
    decide(client, waiting)
    assert state(waiting) == "approved"


def test_a_reviewer_who_wrote_an_earlier_revision_is_asked_about_the_latest(client, project, propose, owner, editor):
    client.force_login(owner)
    review = propose(reviewers=[editor])
    for person in (editor, owner):
        client.force_login(person)
        propose(review, system=[POLICY])
    assert "editor Waiting" in words(client.get(review.get_absolute_url()))
    assert list(inbox([project], editor)) == [review]
    client.force_login(editor)
    decide(client, review, "changes", revision=3)
    assert (list(inbox([project], editor)), list(inbox([project], owner))) == ([], [review])


def test_a_request_for_changes_stands_until_its_author_approves(client, project, propose, owner, editor, reviewer):
    client.force_login(editor)
    review = propose(reviewers=[reviewer])

    def waits_for():
        return [person for person in (owner, editor, reviewer) if inbox([project], person).exists()]

    assert waits_for() == [reviewer]
    client.force_login(reviewer)
    assert "Reviews1 waiting for you" in words(client.get("/p/default/"))
    decide(client, review, "changes")
    client.force_login(owner)
    decide(client, review)
    assert (state(review), waits_for()) == ("changes", [editor])
    client.force_login(reviewer)
    decide(client, review)
    assert (state(review), waits_for()) == ("approved", [])
    assert [(one.actor, one.summary[:8]) for one in project.activities.filter(kind="Approval")] == [
        ("reviewer", "Approved"),
        ("owner", "Approved"),
        ("reviewer", "Requeste"),
    ]


def test_a_new_revision_makes_approvals_stale_and_leaves_the_old_one_as_it_was(
    client, project, propose, editor, reviewer
):
    client.force_login(editor)
    review = propose(reviewers=[reviewer])
    client.force_login(reviewer)
    decide(client, review)
    approved = baseline(client, review).content
    client.force_login(editor)
    propose(review, system=[POLICY, TONE + " Smile."])
    assert "Stale: approved revision 1" in words(client.get(review.get_absolute_url()))
    assert (state(review), list(inbox([project], reviewer))) == ("open", [review])
    assert (baseline(client, review).content, baseline(client, review, 2).status_code) == (approved, 302)
    client.force_login(reviewer)
    late = decide(client, review, note="Looks fine")
    assert "Revision 2 has replaced this one" in late.text
    assert "Looks fine" in late.text
    assert state(review) == "open"


def test_only_members_can_be_asked(client, project, editor, outsider):
    client.force_login(editor)
    assert client.post(NEW, {"title": "T", "pasted": json.dumps(body()), "reviewers": outsider.pk}).status_code == 400


def test_a_version_of_another_project_cannot_be_proposed(client, add_log, outsider):
    add_log([*chats(), *chats(first=3, system=with_clock)])
    before, after = LayoutVersion.objects.values_list("pk", flat=True)
    client.force_login(outsider)
    page = client.post("/p/other/reviews/new/", {"title": "T", "before": before, "after": after})
    assert (page.status_code, "boots" in page.text) == (400, False)


def test_two_editors_never_overwrite_each_other_silently(client, propose):
    review = propose()
    url = review.get_absolute_url()
    client.post(f"{url}edit/", {"title": "Theirs", "version": 1})
    refused = client.post(f"{url}edit/", {"title": "Mine", "version": 1})
    assert (refused.status_code, Review.objects.get().title) == (409, "Theirs")
    assert all(part in refused.text for part in ("Theirs", 'value="Mine"', 'name="version" value="2"'))
    propose(review)
    refused = client.post(f"{url}revise/", {"pasted": json.dumps(body(system=["My words"])), "seen": 1})
    assert (refused.status_code, review.revisions.count()) == (409, 2)
    assert "My words" in refused.text


def test_a_closed_review_takes_no_decision(client, project, propose):
    review = propose()
    client.post(f"{review.get_absolute_url()}edit/", {"title": "Old", "version": 1, "closed": "on"})
    assert (decide(client, review).status_code, inbox([project], None).count()) == (400, 0)


def test_a_review_outlives_its_calls_and_the_confirmation_says_so(client, project, propose):
    review, upload = propose(), project.uploads.get()
    assert "Review: Stop the clock" in client.get(f"/p/default/logs/{upload.pk}/delete/").text
    before = words(client.get(review.get_absolute_url()))
    delete_calls(project, [], upload)
    assert (
        words(client.get(review.get_absolute_url())).partition("It would")[2] == before.partition("It would")[2] != ""
    )


def test_only_its_author_or_an_owner_deletes_a_review(client, project, propose, owner, editor):
    client.force_login(owner)
    review = propose()
    for person, left in ((editor, 1), (owner, 0)):
        client.force_login(person)
        client.post(f"{review.get_absolute_url()}delete/")
        assert project.reviews.count() == left


@pytest.mark.parametrize(
    "odd",
    [
        {"tools": [1, None, {}, {"name": 5}, {"name": "twice"}, {"name": "twice"}, {"name": "\x00\ud83d"}]},
        {"tools": {"a": 1}, "system": 5, "model": None},
        {"system": [None, {"type": "text"}, {"type": "image", "cache_control": 3}, ""], "model": "\x00\ud83d"},
        {"system": "A bare string.", "messages": [7, {"role": "user"}]},
    ],
)
def test_a_request_of_any_shape_can_be_surveyed_reviewed_and_checked(client, add_log, run_jobs, odd):
    bodies = [body(0, turn) | odd for turn in range(2)]
    add_log([*bodies, body(1)])
    for version in LayoutVersion.objects.all():
        client.get(version.get_absolute_url())
        client.post(NEW, {"title": "Odd", "pasted": json.dumps(bodies[0]), "before": version.pk})
        run_jobs()
        assert client.get(version.get_absolute_url()).context["savings"]
        review = Review.objects.latest("pk")
        assert client.get(review.get_absolute_url()).context["figures"]
    decide(client, review)
    assert check(analysis(bodies), read_baseline(baseline(client, review).content)).passed


def filled_in(page):
    return {name: page.context["source"][name].value() or "" for name in ("pasted", "before")}


def test_a_change_starts_from_the_logged_layout_and_a_revision_from_the_one_before(client, add_log):
    add_log([*chats(), *chats(first=3, system=with_clock)])
    older = LayoutVersion.objects.get(number=1)
    fields = filled_in(client.get(NEW, {"before": older.pk}))
    url = client.post(NEW, fields | {"title": "T", "pasted": fields["pasted"].replace("kind", "warm")}).url
    assert [row.path for row in client.get(url).context["sheet"].rows if row.changes] == ["system[1]"]
    fields = filled_in(client.get(f"{url}revise/"))
    assert ("brief and warm" in fields["pasted"], fields["before"]) == (True, older.pk)
    untouched = {"pasted": fields["pasted"].replace("\n", "\r\n"), "after": LayoutVersion.objects.get(number=2).pk}
    assert client.post(f"{url}revise/", untouched | {"seen": 1}).status_code == 302


def test_another_projects_layout_is_not_filled_in(client, add_log, outsider):
    add_log(chats())
    client.force_login(outsider)
    assert "boots" not in client.get("/p/other/reviews/new/", {"before": LayoutVersion.objects.get().pk}).text


def test_a_paste_waits_for_the_layouts_and_is_not_left_without_a_cost(client, add_log, run_jobs):
    add_log(chats(), survey=False)
    client.get(NEW)
    fields = {"title": "T", "pasted": json.dumps(body())}
    assert "still being found" in client.post(NEW, fields).text
    run_jobs()
    assert client.post(NEW, fields, follow=True).context["content"].before


def test_a_review_warns_that_its_baseline_will_accept_shuffled_tools(client, add_log):
    def tools(chat, turn):
        return TOOLS[turn:] + TOOLS[:turn]

    add_log([*chats(tools=tools), *chats(first=3, tools=tools, system=[POLICY])])
    page = client.post(NEW, {"title": "T", "after": LayoutVersion.objects.get(number=2).pk}, follow=True)
    assert "will accept any order" in page.text


def test_nobody_waits_for_someone_who_left(client, propose, editor, reviewer):
    client.force_login(editor)
    review = propose(reviewers=[reviewer])
    assert "reviewer Waiting" in words(client.get(review.get_absolute_url()))
    reviewer.memberships.all().delete()
    assert "reviewer Waiting" not in words(client.get(review.get_absolute_url()))


def test_every_edited_line_is_shown_and_a_long_new_block_says_where_the_rest_is(client, propose):
    review = propose(system=[POLICY.replace("30", "14"), TONE, "\n".join(f"Rule {n}." for n in range(40))])
    page = words(client.get(review.get_absolute_url()))
    assert "When hats ship with hats, offer a refund within 14 days" in page
    assert page.count("to read all of it") == page.count("Open system[2] above") == 1
