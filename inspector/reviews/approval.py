"""Whether a revision is approved. It depends on who is a member today, so it is worked out and never stored."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.db.models import F

from inspector.projects.models import Project
from inspector.projects.team import is_team
from inspector.reviews.models import Decision, Review, Revision


@dataclass
class Approval:
    """People are account ids, and None is whoever worked alone."""

    members: set[int | None]
    writers: set[int] = field(default_factory=set)  # Who changed the proposal, in this revision or an earlier one.
    latest: dict[int | None, Decision] = field(default_factory=dict)  # Each person's, on this revision.

    @property
    def approvals(self) -> list[Decision]:
        return [decision for decision in self.latest.values() if decision.approves]

    @property
    def state(self) -> Review.State:
        """Nobody's own work may pass on their word alone, so a writer's approval needs a second one."""
        if any(not one.approves and not self.has_lapsed(one) for one in self.latest.values()):
            return Review.State.CHANGES
        approvers = {decision.author_id for decision in self.approvals}
        return Review.State.APPROVED if approvers - self.writers or len(approvers) > 1 else Review.State.OPEN

    def has_lapsed(self, decision: Decision) -> bool:
        """A request for changes by someone who can no longer take it back."""
        return not decision.approves and decision.author_id not in self.members

    def is_sole_writer(self, user: User | None) -> bool:
        return user is not None and self.writers == {user.pk}


def approval_of(revision: Revision) -> Approval:
    return _approvals(revision.review.project, {revision.review_id: revision.number})[revision.review_id]


def with_states(project: Project, reviews: Iterable[Review]) -> list[tuple[Review, Review.State]]:
    """Each with the state of its latest revision."""
    reviews = list(reviews)
    approvals = _approvals(project, {review.pk: review.latest for review in reviews}) if reviews else {}
    return [(review, approvals[review.pk].state) for review in reviews]


def _approvals(project: Project, numbers: dict[int, int]) -> dict[int, Approval]:
    """By review, for the revision with the given number. A few queries, however many reviews there are."""
    accounts = project.memberships.filter(user__is_active=True).values_list("user", flat=True)
    members: set[int | None] = set(accounts) if is_team() else {None}
    found = {review: Approval(members) for review in numbers}
    changes = Revision.objects.filter(review__in=numbers, unchanged=False)
    for review, number, *writers in changes.values_list("review", "number", "author", "co_writers"):
        if number <= numbers[review]:
            found[review].writers.update(filter(None, writers))
    decisions = Decision.objects.filter(revision__review__in=numbers).select_related("author").order_by("pk")
    for one in decisions.annotate(review_id=F("revision__review"), on=F("revision__number")):
        if one.on == numbers[one.review_id]:
            found[one.review_id].latest[one.author_id] = one
    return found
