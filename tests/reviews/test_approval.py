"""Whose word counts."""

import re

from inspector.engine.layouts.baseline import read_baseline
from inspector.projects.members import remove_member
from inspector.projects.models import Role
from inspector.reviews.inbox import inbox
from tests.engine.layouts.traffic import POLICY, TONE
from tests.reviews.conftest import baseline, decide, state, words
from tests.support.people import join


def test_an_unchanged_revision_does_not_let_the_author_approve(client, propose, owner, editor):
    client.force_login(editor)
    review = propose()
    client.force_login(owner)
    propose(review)
    client.force_login(editor)
    assert "You wrote this layout" in decide(client, review, revision=2).text
    assert (state(review), baseline(client, review, 2).status_code) == ("open", 302)
    client.force_login(owner)
    decide(client, review, revision=2)
    assert state(review) == "approved"


def test_co_authors_need_each_other_or_someone_else(client, propose, owner, editor, reviewer):
    for second in (owner, reviewer):
        client.force_login(editor)
        review = propose()
        client.force_login(owner)
        propose(review, system=[POLICY, TONE + " "])
        client.force_login(editor)
        for _ in range(2):
            decide(client, review, revision=2)
        assert (state(review), baseline(client, review, 2).status_code) == ("open", 302)
        assert "Approved as a co-author" in words(client.get(review.get_absolute_url()))
        client.force_login(second)
        decide(client, review, revision=2)
        assert state(review) == "approved"


def test_a_later_revision_does_not_undo_the_approval_of_an_earlier_one(client, propose, owner, editor):
    client.force_login(editor)
    review = propose()
    client.force_login(owner)
    decide(client, review)
    propose(review, system=[POLICY])
    assert baseline(client, review).status_code == 200


def test_a_removed_members_request_lapses_and_their_approval_stands(client, project, propose, owner, editor, reviewer):
    client.force_login(editor)
    blocked, approved = propose(), propose()
    client.force_login(reviewer)
    decide(client, blocked, "changes", note="Too long")
    decide(client, approved)
    client.force_login(owner)
    decide(client, blocked)
    assert (state(blocked), list(inbox([project], editor))) == ("changes", [blocked])

    remove_member(project, reviewer, owner)
    assert (state(blocked), state(approved), list(inbox([project], editor))) == ("approved", "approved", [])
    assert read_baseline(baseline(client, blocked).content).approved_by == ("owner",)
    assert "reviewer Lapsed: requested changes Too long" in words(client.get(blocked.get_absolute_url()))
    assert "Changes requested" not in client.get("/p/default/reviews/").text


def test_a_request_made_while_working_alone_does_not_block_a_team(client, project, propose):
    review = propose()
    decide(client, review, "changes")
    assert (state(review), list(inbox([project], None))) == ("changes", [review])
    join(project, "first", Role.OWNER)
    client.force_login(join(project, "second", Role.REVIEWER))
    decide(client, review)
    assert state(review) == "approved"


def test_every_note_stays_on_the_page(client, propose):
    review = propose()
    decide(client, review, "changes", note="First doubt")
    decide(client, review, note="Settled")
    propose(review, system=[POLICY])
    decide(client, review, revision=2)
    page = words(client.get(review.get_absolute_url()))
    assert re.search("Approved revision 1, .*Settled Requested changes to revision 1, .*First doubt", page)


def test_the_note_of_a_refused_decision_comes_back(client, propose):
    review = propose()
    client.post(f"{review.get_absolute_url()}edit/", {"title": "Old", "version": 1, "closed": "on"})
    assert "A long thought" in decide(client, review, note="A long thought").text
