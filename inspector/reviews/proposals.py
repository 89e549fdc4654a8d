"""Turn two versions or a pasted request into what a revision holds."""

import io
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from django.utils import timezone
from django.utils.dateformat import format as format_date
from msgspec import structs

from inspector.conversations.storage.ages import oldest
from inspector.conversations.storage.store import Store
from inspector.engine.calls.call import Call
from inspector.engine.layouts.clocks import TIMESTAMP
from inspector.engine.layouts.pasted import with_variations
from inspector.engine.layouts.prompt import PromptLayout, has_layout, text_of
from inspector.engine.layouts.similarity import sketch_of
from inspector.engine.layouts.survey import sized
from inspector.engine.validation import validate
from inspector.formats.reading import LogFile, Skipped, read_logs
from inspector.projects.models import Project
from inspector.reviews.content import PASTED, Content, Figures
from inspector.reviews.errors import ReviewError
from inspector.reviews.models import LayoutVersion, Revision, Survey
from inspector.reviews.quoting import as_sent_by
from inspector.reviews.rows import summary_of
from inspector.reviews.version_calls import id_range, latest_calls, versions_with

MOST_CALLS = 2000
_KEPT = (
    "The logged calls keep their own messages and settings. Only tools, system, breakpoints and the model are swapped."
)


class Proposal(NamedTuple):
    content: Content
    call_ids: list[int]  # The traffic to price it on.
    quoted_ids: list[int]
    figures: Figures | None = None  # None leaves the simulation to a worker.
    quoted_ranges: Sequence[Sequence[int]] = ()
    co_writers: Collection[int] = ()  # The accounts that made it, whoever proposes it.
    logged_at: datetime | None = None  # Of its oldest logged text.


def from_versions(before: LayoutVersion, after: LayoutVersion) -> Proposal:
    if before.pk == after.pk:
        raise ReviewError("Choose two different versions.")
    other = "" if before.kind == after.kind else " of another kind of traffic"
    source = f"Logged {_name_of(before)} against {_name_of(after)}{other}"
    content = Content(before.layout, after.layout, source, after.get_absolute_url(), notes=(_KEPT,))
    return _priced_on(before, content, also_quoting=after)


def repeated(revision: Revision) -> Proposal:
    """With all that its experiment gave it, of which a pasted request would hold only the layout."""
    return Proposal(
        revision.content,
        revision.call_ids,
        revision.quoted_ids,
        revision.estimate.figures,
        revision.quoted_ranges,
        logged_at=revision.logged_at,
    )


def from_paste(project: Project, text: str, before: LayoutVersion | None, previous: Revision | None = None) -> Proposal:
    """The text is read like a log, which masks credentials. Its messages are checked, and not kept.

    Without `before` it is compared with what the `previous` revision was, if need be with that one's own copy.
    """
    call = _only_call(text)
    layout, kept = sized(call), previous.content.before if previous else None
    if before is None:
        if _is_surveying(project):
            raise ReviewError("The layouts in your logs are still being found. Send this again in a moment.")
        before = compared_version(previous) if previous and kept else _most_like(project, layout)
    logged = before.layout if before else kept
    layout = with_variations(layout, logged, timezone.now().date())
    problems = tuple(validate(replace(call, response=None, status=None)))
    notes = notes_on_paste(logged, layout)
    if previous and previous.content.goes_beyond:
        notes = (f"Revision {previous.number} also changed messages or settings. This one does not.", *notes)
    content = Content(logged, layout, PASTED, problems=problems, notes=notes)
    if before:
        source = f"{PASTED} against logged {_name_of(before)}"
        content = structs.replace(content, source=source, source_url=before.get_absolute_url())
        return _priced_on(before, content)
    if previous and kept:
        content = structs.replace(content, source=f"{PASTED} against the review's copy of the logged layout")
        return Proposal(
            content, [], previous.quoted_ids, quoted_ranges=previous.quoted_ranges, logged_at=previous.logged_at
        )
    return Proposal(content, [], [])


def _priced_on(version: LayoutVersion, content: Content, also_quoting: LayoutVersion | None = None) -> Proposal:
    calls = {one: latest_calls(one, MOST_CALLS) for one in (version, also_quoting) if one}
    ranges = [id_range(one) for one in calls if one.calls > MOST_CALLS]
    quotes = {one: _quote(one, ids) for one, ids in calls.items()}
    after = quotes[also_quoting][0] if also_quoting else content.after
    return Proposal(
        structs.replace(content, before=quotes[version][0], after=after),
        calls[version],
        list(chain(*calls.values())),
        quoted_ranges=ranges,
        logged_at=oldest(version.project, [call_id for _, call_id in quotes.values()]),
    )


def _quote(version: LayoutVersion, call_ids: list[int]) -> tuple[PromptLayout, int]:
    """Its layout, and the call whose text that is."""
    for call_id, call in Store(version.project).calls(call_ids[-1:]):
        if layout := as_sent_by(version.layout, call):
            return layout, call_id
    return version.layout, version.pk


def notes_on_paste(logged: PromptLayout | None, pasted: PromptLayout) -> tuple[str, ...]:
    notes = [
        f"`{item.path}` is taken to vary, since it holds a clock or a value like one that varies in the logs."
        for item in pasted.items
        if item.variation
    ]
    notes += [
        f"The time in `{item.path}` is taken to be constant."
        for item in pasted.cached
        if not item.variation and item.section == "system" and TIMESTAMP.search(text_of(item.block))
    ]
    if logged and logged.shuffled:
        notes.insert(0, "The logged tools come in varying orders. The pasted order is taken to be the only one.")
    return (*notes[:5], *([_KEPT] if logged else []))


def compared_version(revision: Revision) -> LayoutVersion | None:
    """The logged version that it was compared with, so that the next revision's cost can be set beside its own.

    Numbers shift when calls are deleted, so a version is known by its layout, and else by the calls that it holds.
    """
    before, project = revision.content.before, revision.review.project
    if before is None:
        return None
    versions = project.layout_versions.defer("stored_savings").order_by("-calls")
    sharing = list(versions.filter(pk__in=versions_with(project, revision.call_ids)))
    others = versions.filter(tools=sum(item.section == "tools" for item in before.items))
    same = (version for version in chain(sharing, others) if not summary_of(version.layout, before))
    alike = (version for version in sharing if sketch_of(version.layout).is_like(sketch_of(before)))
    return next(chain(same, alike), None)


def _name_of(version: LayoutVersion) -> str:
    """With a date, which still holds once the versions are numbered anew."""
    return f"version {version.number}" + (f" of {format_date(version.started, 'j M Y')}" if version.started else "")


def _is_surveying(project: Project) -> bool:
    survey = Survey.objects.filter(project=project).select_related("job").first()
    return bool(survey and survey.job and survey.job.is_active and project.calls.exists())


def _only_call(text: str) -> Call:
    events = list(read_logs([LogFile("pasted text", lambda: io.BytesIO(text.encode()))]))
    calls = [event for event in events if isinstance(event, Call) and has_layout(event)]
    if len(calls) > 1:
        raise ReviewError("This holds several requests. Paste one, or add them as a log and compare two versions.")
    if not calls:
        reason = next((f" ({event.reason.rstrip('.')})" for event in events if isinstance(event, Skipped)), "")
        raise ReviewError(f"No request could be read from this{reason}. Paste a JSON body or a curl command.")
    return calls[0]


def _most_like(project: Project, layout: PromptLayout) -> LayoutVersion | None:
    """The version in use, of the kind of traffic that this is most like."""
    in_use = dict(project.layout_versions.order_by("ended", "number").values_list("kind", "pk"))
    sketch = sketch_of(layout)
    theirs = {version: sketch_of(version.layout) for version in project.layout_versions.filter(pk__in=in_use.values())}
    alike = [version for version, its in theirs.items() if its.is_like(sketch) or its.is_half_like(sketch)]
    return max(alike, key=lambda version: (sum(theirs[version].similarity(sketch)), version.calls), default=None)
