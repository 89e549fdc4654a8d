"""Open, revise, edit and decide. Each change locks its review, and names the state on which it was made."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from msgspec.structs import replace

from inspector.engine.layouts.baseline import Baseline, baseline_of
from inspector.engine.layouts.respelling import respelled
from inspector.formats.masking import mask
from inspector.jobs.lifecycle import enqueue
from inspector.projects.activity import ActivityKind, record_activity
from inspector.projects.models import Project
from inspector.reviews.approval import approval_of
from inspector.reviews.content import Content, encode
from inspector.reviews.errors import ConflictError, ReviewError
from inspector.reviews.models import Comment, Estimate, Review, Revision
from inspector.reviews.proposals import Proposal
from inspector.reviews.rows import anchors_for, summary_of

_EXPIRED = "Its layout has passed the project's retention. Add a new revision to go on."


@transaction.atomic
def open_review(
    project: Project,
    author: User | None,
    proposal: Proposal,
    title: str,
    description: str = "",
    reviewers: Iterable[User] = (),
) -> Review:
    review = project.reviews.create(author=author, title=title, description=description)
    review.reviewers.set(reviewers)
    revise(review, author, proposal, seen=0)
    return review


@transaction.atomic
def revise(review: Review, author: User | None, proposal: Proposal, seen: int) -> Revision:
    """`seen` is the latest revision that the author knew of. Earlier decisions become stale."""
    _lock(review)
    if review.closed:
        raise ReviewError("This review is closed. Reopen it first.")
    if review.latest != seen:
        raise ConflictError(
            f"Revision {review.latest} was added meanwhile. Look at it, and send yours again to follow it."
        )
    previous = review.revisions.filter(number=seen).first()
    anchors = anchors_for(proposal.content, seen + 1, previous.content if previous else None)
    revision = review.revisions.create(
        number=seen + 1,
        author=author,
        unchanged=previous is not None and _repeats(proposal.content, previous.content),
        call_ids=proposal.call_ids,
        quoted_ids=proposal.quoted_ids,
        quoted_ranges=list(proposal.quoted_ranges),
        logged_at=proposal.logged_at,
        stored_content=encode(replace(proposal.content, anchors=anchors)),
    )
    revision.co_writers.set(proposal.co_writers)
    if proposal.figures:
        Estimate.objects.create(revision=revision, stored_figures=encode(proposal.figures))
    else:
        job = enqueue(review.project, "estimate") if proposal.call_ids else None
        Estimate.objects.create(revision=revision, job=job)
    review.latest = revision.number
    review.save()
    return revision


def _repeats(content: Content, previous: Content) -> bool:
    return not summary_of(previous.after, content.after) and content.steps in ((), previous.steps)


@transaction.atomic
def edit(review: Review, seen: int, reviewers: Iterable[User], **fields: Any) -> None:
    _lock(review)
    if review.version != seen:
        raise ConflictError("Someone else edited this meanwhile. Theirs is shown below. Save again to replace it.")
    vars(review).update(fields, version=seen + 1)
    review.save()
    review.reviewers.set(reviewers)


def decision_blocker(revision: Revision, user: User | None) -> str:
    """Why this person cannot decide on this revision. Empty if they can."""
    review = revision.review
    if review.closed:
        return "This review is closed."
    if revision.number != review.latest:
        return f"Revision {review.latest} has replaced this one. Look at it before you decide."
    if not revision.content.has_layout:
        return _EXPIRED
    if approval_of(revision).is_sole_writer(user):
        return "You wrote this layout, so someone else has to approve it."
    return ""


@transaction.atomic
def decide(revision: Revision, user: User | None, *, approves: bool, note: str = "") -> None:
    review = revision.review
    _lock(review)
    revision = review.revisions.get(pk=revision.pk)  # Its text may have expired meanwhile.
    if blocker := decision_blocker(revision, user):
        raise ReviewError(blocker)
    revision.decisions.create(author=user, approves=approves, note=note)
    review.save()
    summary = f"{'Approved' if approves else 'Requested changes to'} revision {revision.number} of review {review.pk}"
    record_activity(review.project, user, ActivityKind.APPROVAL, summary, revision.get_absolute_url())


def baseline_for(revision: Revision) -> Baseline:
    review, approval = revision.review, approval_of(revision)
    if approval.state != Review.State.APPROVED:
        raise ReviewError(f"Revision {revision.number} is not approved, so it has no baseline.")
    if not revision.content.has_layout:
        raise ReviewError(_EXPIRED)
    approvers = tuple(one.author.get_username() for one in approval.approvals if one.author)
    return baseline_of(respelled(revision.content.after, mask), review.title, revision.number, approvers)


def reviews_quoting(project: Project, call_ids: Iterable[int]) -> list[tuple[str, str]]:
    """The name and URL of each review that keeps the tools or system prompt of any of these calls."""
    wanted, revisions = set(call_ids), Revision.objects.filter(review__project=project)
    in_order = sorted(wanted)
    keeping = {
        review
        for review, ids, ranges in revisions.values_list("review", "quoted_ids", "quoted_ranges")
        if not wanted.isdisjoint(ids)
        or any(bisect_left(in_order, low) < bisect_right(in_order, high) for low, high in ranges)
    }
    reviews = project.reviews.filter(pk__in=keeping).order_by("pk")
    return [(f"Review: {review.title}", review.get_absolute_url()) for review in reviews]


def adopt_work(instance: User, created: bool, raw: bool, **signal_arguments: object) -> None:
    """The first account belongs to whoever worked alone until then. Decisions stay marked as made alone."""
    if created and not raw and not User.objects.exclude(pk=instance.pk).exists():
        for model in (Review, Revision, Comment):
            model.objects.filter(author=None).update(author=instance)


def _lock(review: Review) -> None:
    """Also reads it afresh. The project stays as it was loaded."""
    fields = [field.attname for field in Review._meta.concrete_fields if field.name != "project"]
    try:
        review.refresh_from_db(fields=fields, from_queryset=Review.objects.select_for_update())
    except Review.DoesNotExist:
        raise ReviewError("This review was deleted.") from None
