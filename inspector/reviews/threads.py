"""Comment threads, on calls and on the rows of revisions."""

from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F

from inspector.projects.activity import name_of
from inspector.reviews.errors import ConflictError
from inspector.reviews.models import Comment, Thread


class Discussion(NamedTuple):
    thread: Thread
    comments: list[Comment]
    revision: int | None  # The number of the revision that it was started on.


def discussions(**thread_filters: Any) -> list[Discussion]:
    """In one query, however many there are."""
    comments = Comment.objects.filter(**{f"thread__{name}": value for name, value in thread_filters.items()})
    found: dict[int, Discussion] = {}
    for one in comments.select_related("thread", "author").annotate(on=F("thread__revision__number")).order_by("pk"):
        found.setdefault(one.thread_id, Discussion(one.thread, [], one.on)).comments.append(one)
    return list(found.values())


@transaction.atomic
def start_thread(author: User | None, text: str, **place: Any) -> Thread:
    thread = Thread.objects.create(**place)
    thread.comments.create(author=author, text=text)
    return thread


def resolve(thread: Thread, user: User | None, *, resolved: bool) -> None:
    name = name_of(user) if resolved else ""
    Thread.objects.filter(pk=thread.pk).update(resolved=resolved, resolved_by=name)


def rewrite(comment: Comment, seen: int, text: str) -> None:
    if not Comment.objects.filter(pk=comment.pk, version=seen).update(text=text, version=seen + 1):
        raise ConflictError(
            "This comment was edited in another window. That text is shown below. Save again to replace it."
        )


@transaction.atomic
def remove(comment: Comment) -> None:
    comment.delete()
    Thread.objects.filter(pk=comment.thread_id, comments=None).delete()
