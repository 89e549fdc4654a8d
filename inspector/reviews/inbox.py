"""The open reviews that wait for a person, in any of their projects."""

from collections import defaultdict
from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value
from django.utils import timezone

from inspector.projects.models import Project
from inspector.reviews.approval import with_states
from inspector.reviews.models import Comment, Decision, Review, Revision, Visit


def inbox(projects: Iterable[Project], user: User | None) -> QuerySet[Review]:
    """Each says whether it has a `new_comment` or a `new_revision` since this person last opened it."""
    reviews = Review.objects.filter(project__in=projects, closed=False)
    on_latest = Decision.objects.filter(revision__review=OuterRef("pk"), revision__number=OuterRef("latest"))
    if user is None:
        undecided = reviews.alias(approved=on_latest.order_by("-pk").values("approves")[:1])
        undecided = undecided.filter(Q(approved=False) | Q(approved__isnull=True))
        return undecided.annotate(new_comment=Value(False), new_revision=Value(False))
    undecided_by_them = ~Exists(on_latest.filter(author=user))
    asked = Exists(Review.reviewers.through.objects.filter(review=OuterRef("pk"), user=user))
    objected = Exists(Decision.objects.filter(revision__review=OuterRef("pk"), author=user, approves=False))
    wrote = Exists(Revision.objects.filter(review=OuterRef("pk"), author=user))
    wrote_latest = Exists(Revision.objects.filter(review=OuterRef("pk"), number=OuterRef("latest"), author=user))
    disputed = reviews.filter(undecided_by_them, wrote, Exists(on_latest.filter(approves=False)))
    to_decide = Q(undecided_by_them) & (asked | Q(objected, ~wrote_latest) | Q(pk__in=_with_changes_asked(disputed)))
    news = reviews.annotate(new_comment=_has_new_comment(user), new_revision=_has_new_revision(user))
    return news.filter(to_decide | Q(new_comment=True) | Q(new_revision=True))


def note_visit(review: Review, user: User | None) -> None:
    if user:
        visit = Visit(review=review, user=user, at=timezone.now())
        Visit.objects.bulk_create(
            [visit], update_conflicts=True, unique_fields=["review", "user"], update_fields=["at"]
        )


def _with_changes_asked(disputed: QuerySet[Review]) -> list[int]:
    """A request by someone who has left does not count."""
    by_project = defaultdict(list)
    for review in disputed.select_related("project").defer("description"):
        by_project[review.project].append(review)
    states = (pair for project, reviews in by_project.items() for pair in with_states(project, reviews))
    return [review.pk for review, state in states if state == Review.State.CHANGES]


def _has_new_comment(user: User) -> Exists:
    """By someone else, on a review that they wrote or in a thread that they took part in."""
    review = OuterRef("thread__revision__review")
    wrote = Exists(Revision.objects.filter(review=review, author=user))
    took_part = Exists(Comment.objects.filter(thread=OuterRef("thread"), author=user, pk__lt=OuterRef("pk")))
    answered = Exists(Comment.objects.filter(thread=OuterRef("thread"), author=user, pk__gt=OuterRef("pk")))
    seen = Exists(Visit.objects.filter(review=review, user=user, at__gte=OuterRef("created_at")))
    comments = Comment.objects.filter(thread__revision__review=OuterRef("pk")).exclude(author=user)
    return Exists(comments.filter(wrote | took_part, ~answered, ~seen))


def _has_new_revision(user: User) -> Exists:
    """By someone else, since they commented or asked for changes."""
    earlier = {"author": user, "created_at__lt": OuterRef("created_at")}
    commented = Exists(Comment.objects.filter(thread__revision__review=OuterRef("review"), **earlier))
    objected = Exists(Decision.objects.filter(revision__review=OuterRef("review"), approves=False, **earlier))
    decided = Exists(Decision.objects.filter(revision=OuterRef("pk"), author=user))
    seen = Exists(Visit.objects.filter(review=OuterRef("review"), user=user, at__gte=OuterRef("created_at")))
    latest = Revision.objects.filter(review=OuterRef("pk"), number=F("review__latest")).exclude(author=user)
    return Exists(latest.filter(commented | objected, ~decided, ~seen))
