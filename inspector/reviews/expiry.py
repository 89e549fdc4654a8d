"""Take the logged text out of revisions. Comments, decisions, figures and what people wrote or approved stay."""

from collections.abc import Collection
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from msgspec import structs

from inspector.engine.edits.typed_text import LoggedText
from inspector.engine.layouts.prompt import PromptLayout, text_of
from inspector.engine.reports.figures_only import without_quotes
from inspector.experiments.steps import without_logged_words
from inspector.projects.models import Project
from inspector.reviews.approval import approval_of
from inspector.reviews.content import Content, Expired, Refusal, RowLeft, encode
from inspector.reviews.models import Estimate, Review, Revision, Thread
from inspector.reviews.rereading import reread
from inspector.reviews.rows import Row, rows_of


def expired_revisions(project: Project, cutoff: datetime) -> QuerySet[Revision]:
    return Revision.objects.filter(review__project=project, logged_at__lt=cutoff)


@transaction.atomic
def expire_revision(pk: int) -> None:
    # The review's lock, so that nobody approves a layout while it is being removed.
    if (review := Review.objects.select_for_update(of=["self"]).filter(revisions=pk).first()) is None:
        return
    reread(review.revisions.get(pk=pk))
    revision = review.revisions.get(pk=pk)
    content, figures = revision.content, revision.estimate.figures
    keeps_layout = content.is_pasted or approval_of(revision).state == Review.State.APPROVED
    left = encode(_without_logged_text(content, keeps_layout=keeps_layout))
    review.revisions.filter(pk=pk).update(stored_content=left, logged_at=None, quoted_ids=[], quoted_ranges=[])
    if figures:
        refusals = tuple(Refusal(without_quotes(one.problem), one.calls) for one in figures.refusals)
        Estimate.objects.filter(pk=pk).update(stored_figures=encode(structs.replace(figures, refusals=refusals)))
    if content.steps and review.title == content.steps[0].replace("`", "")[:200]:  # As the form once proposed it.
        Review.objects.filter(pk=review.pk).update(title=without_logged_words(review.title))


def _without_logged_text(content: Content, *, keeps_layout: bool) -> Content:
    logged = LoggedText(text_of(item.block) for item in content.before.items) if content.before else LoggedText([])
    # Only an experiment's steps are a person's own. Two logged versions differ by logged text.
    typed = logged if content.steps and not keeps_layout and not content.copies_logged_text else None
    rows = tuple(
        RowLeft(row.key, row.path, tuple(row.changes), row.digest, "" if row.pair else row.label, _typed_in(row, typed))
        for row in rows_of(content)
    )
    return structs.replace(
        content,
        before=None,
        after=content.after if keeps_layout else PromptLayout(content.after.model),
        steps=tuple(map(without_logged_words, content.steps)),
        expired=Expired(rows, content.tokens, keeps_layout),
    )


def _typed_in(row: Row, logged: LoggedText | None) -> str:
    if not (logged and row.pair and row.pair.after and row.changes) or row.pair.after.variation:
        return ""
    return logged.added(text_of(row.pair.before.block) if row.pair.before else "", text_of(row.pair.after.block))


def keep_comments(call_ids: Collection[int]) -> None:
    """Before retention deletes these calls."""
    for thread in Thread.objects.filter(call__in=call_ids).select_related("call").defer("call__record"):
        assert thread.call
        Thread.objects.filter(pk=thread.pk).update(
            call=None, expired_call=thread.call_id, call_started=thread.call.started
        )
