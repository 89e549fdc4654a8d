"""A revision as its page shows it: rows with their comments, and who has decided what."""

from collections import defaultdict
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import F
from django.urls import is_valid_path

from inspector.reviews.approval import approval_of
from inspector.reviews.models import Decision, Revision
from inspector.reviews.rows import Row, rows_of, summary_of
from inspector.reviews.threads import Discussion, discussions

_LONGEST_OPEN_RUN = 3


class Run(NamedTuple):
    folded: bool
    rows: list[tuple[Row, list[Discussion]]]


class Standing(NamedTuple):
    person: User | None
    decision: Decision | None  # Their latest, up to the revision that is shown.
    stale: bool = False
    lapsed: bool = False
    earlier: tuple[Decision, ...] = ()  # Those before it that have a note.


class Sheet:
    def __init__(self, revision: Revision) -> None:
        self.revision, self.review = revision, revision.review
        self.approval = approval_of(revision)
        self.rows = rows_of(revision.content)
        self.discussions = discussions(revision__review=self.review, revision__number__lte=revision.number)

    @property
    def runs(self) -> list[Run]:
        """Tools without a change or a comment are folded where there are many."""
        by_anchor = defaultdict(list)
        for discussion in self.discussions:
            by_anchor[discussion.thread.anchor].append(discussion)
        rows = [(row, by_anchor[row.anchor]) for row in self.rows]
        runs = [(is_quiet, list(run)) for is_quiet, run in groupby(rows, lambda pair: _is_quiet_tool(*pair))]
        return [Run(is_quiet and len(run) > _LONGEST_OPEN_RUN, run) for is_quiet, run in runs]

    @property
    def outdated(self) -> list[Discussion]:
        """Those whose block is not in this revision."""
        anchors = {row.anchor for row in self.rows}
        return [discussion for discussion in self.discussions if discussion.thread.anchor not in anchors]

    @property
    def changed(self) -> int:
        return sum(bool(row.changes) for row in self.rows)

    @cached_property
    def decisions(self) -> list[Decision]:
        found = Decision.objects.filter(revision__review=self.review, revision__number__lte=self.revision.number)
        return list(found.select_related("author").annotate(on=F("revision__number")).order_by("pk"))

    def last_judged_by(self, user: User | None) -> int:
        """The earlier revision that this person would compare with: that of their last decision, or the one before."""
        number = self.revision.number
        theirs = [vars(one)["on"] for one in self.decisions if one.author == user]
        return max((on for on in theirs if on < number), default=number - 1)

    @cached_property
    def standings(self) -> list[Standing]:
        """Nobody waits for someone who left the project."""
        asked = self.review.reviewers.filter(memberships__project=self.review.project_id).order_by("username")
        people = {user.pk: Standing(user, None) for user in asked if not self.approval.is_sole_writer(user)}
        for person in dict.fromkeys(one.author_id for one in self.decisions):
            *earlier, last = (one for one in self.decisions if one.author_id == person)
            people[person or 0] = Standing(
                last.author,
                last,
                stale=last.revision_id != self.revision.pk,
                lapsed=self.approval.has_lapsed(last),
                earlier=tuple(one for one in reversed(earlier) if one.note),
            )
        return list(people.values())

    @property
    def has_another_base(self) -> bool:
        """It is compared with another logged layout than the revision before, so their costs cannot be."""
        previous = (
            self.review.revisions.only("review", "stored_content").filter(number=self.revision.number - 1).first()
        )
        old, new = previous.content.before if previous else None, self.revision.content.before
        return bool(old and new and summary_of(old, new))

    @property
    def source_is_deleted(self) -> bool:
        """A logged version is known by its first call. Versions are numbered anew when calls are deleted."""
        link = is_valid_path(self.revision.content.source_url)
        call = link.kwargs.get("call") if link else None
        return call is not None and not self.review.project.calls.filter(pk=call).exists()

    @property
    def numbers(self) -> range:
        return range(1, self.review.latest + 1)


def _is_quiet_tool(row: Row, its_discussions: list[Discussion]) -> bool:
    return row.path.startswith("tools[") and not (row.changes or its_discussions)
