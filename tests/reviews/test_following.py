"""How people learn that a review has moved on, and what has changed."""

from html import unescape

from inspector.projects.models import Role
from inspector.reviews.inbox import inbox
from tests.reviews.conftest import decide, words

REVIEWS = "/p/default/reviews/"


def comment(client, review):
    client.post(f"{review.get_absolute_url()}revisions/1/rows/model/comments/", {"text": "Why this one?"})
    return review.revisions.get(number=1).threads.latest("pk")


def test_a_revision_shows_what_it_changed_since_an_earlier_one(client, propose):
    review = propose(system=["Be brief.\nBe kind."])
    propose(review, system=["Be brief.\nBe cheerful."])

    assert "revisions/2/since/1/" in client.get(review.get_absolute_url()).text
    page = words(client.get(f"{review.get_absolute_url()}revisions/2/since/1/"))
    assert "1 change to the proposed layout" in page
    assert "kind" in page
    assert "cheerful" in page
    assert "Current time" not in page
    assert client.get(f"{review.get_absolute_url()}revisions/2/since/7/").status_code == 404


def test_whoever_asked_for_changes_is_told_of_the_next_revision_until_they_decide(
    client, project, editor, reviewer, propose
):
    client.force_login(editor)
    review = propose()
    client.force_login(reviewer)
    decide(client, review, "changes")
    assert not inbox([project], reviewer)

    client.force_login(editor)
    propose(review, system=["Be brief."])
    client.force_login(reviewer)

    assert "new revision" in words(client.get(REVIEWS))
    client.get(review.get_absolute_url())
    assert list(inbox([project], reviewer)) == [review]
    decide(client, review, revision=2)
    assert not inbox([project], reviewer)


def test_comments_and_revisions_reach_those_concerned_until_they_look(
    client, project, owner, editor, reviewer, propose
):
    def told():
        return [person for person in (owner, editor, reviewer) if inbox([project], person)]

    client.force_login(editor)
    review = propose()
    client.force_login(reviewer)
    thread = comment(client, review)
    assert told() == [editor]

    client.force_login(editor)
    assert "new comment" in words(client.get(REVIEWS))
    client.post(f"/p/default/threads/{thread.pk}/", {"text": "It is cheaper."})
    assert told() == [reviewer]

    client.force_login(reviewer)
    client.get(review.get_absolute_url())
    assert told() == []

    client.force_login(editor)
    propose(review, system=["Be brief."])
    assert told() == [reviewer]


def test_a_review_shows_in_other_projects_of_its_reviewer_alone(
    client, editor, reviewer, other_project, outsider, propose
):
    other_project.memberships.create(user=reviewer, role=Role.REVIEWER)
    client.force_login(editor)
    review = propose(reviewers=[reviewer])
    there = f"/p/{other_project.slug}/reviews/"

    client.force_login(reviewer)
    assert review.get_absolute_url() in client.get(there).text
    assert "Default 1 review waiting" in words(client.get(other_project.get_absolute_url()))
    assert "Default 1 review waiting" in words(client.get("/projects/"))

    client.force_login(outsider)
    assert "Stop the clock" not in unescape(client.get(there).text)


def test_a_closed_review_still_says_that_it_was_approved(client, propose):
    review = propose()
    decide(client, review)
    type(review).objects.update(closed=True)

    assert "Approved Closed" in words(client.get(REVIEWS))
