"""Confirm a deletion. It lives here because the confirmation names what other apps keep of the calls."""

from django.contrib import messages
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from inspector.conversations.models import SourceRecord, StoredCall
from inspector.conversations.storage import sources
from inspector.conversations.storage.deleting import queue_deletion
from inspector.conversations.storage.rows import listed
from inspector.conversations.views.lookup import conversation_or_404
from inspector.engine.figures import counted
from inspector.experiments.copies import copies_of
from inspector.projects.access import Permission, needs, user_of
from inspector.projects.activity import ActivityKind, record_activity
from inspector.projects.models import Project
from inspector.reviews.models import Revision
from inspector.reviews.reviewing import reviews_quoting


@needs(Permission.EDIT)
@require_http_methods(["GET", "HEAD", "POST"])
def delete_upload(request: HttpRequest, project: Project, upload: int) -> HttpResponse:
    doomed = get_object_or_404(project.uploads, pk=upload)
    shared = sources.shared(doomed)
    calls = doomed.calls.count() - shared.filter(upload=doomed).count()
    if request.method != "POST":
        losing_text = sources.losing_text(doomed) & shared
        holders = project.uploads.filter(pk__in=SourceRecord.objects.filter(call__in=shared).values("upload"))
        context = {
            "what": f"the {'source' if hasattr(doomed, 'source') else 'upload'} “{doomed.name}”",
            "may_send_again": hasattr(doomed, "source") and not doomed.watch_key,
            "calls": calls,
            "back": _came_from(request, project) or reverse("add-logs", args=[project.slug]),
            "has_report": doomed.report_buckets.exists(),
            "kept": shared.count(),
            "holders": holders.exclude(pk=upload).order_by("pk").values_list("name", flat=True),
            "losing_text": losing_text.count(),
            "copies": copies_among(project, sources.only_in(doomed), losing_text),
        }
        return render(request, "conversations/delete.html", context)
    queue_deletion(project, upload=doomed)
    held = counted(calls, "call")
    if doomed.report_rows:
        held = f"{held} and usage reports" if calls else "usage reports"
    _record(request, project, f"an upload of {held}")
    return redirect("add-logs", project.slug)


@needs(Permission.EDIT)
@require_http_methods(["GET", "HEAD", "POST"])
def delete_conversation(request: HttpRequest, project: Project, call: int) -> HttpResponse:
    doomed = conversation_or_404(project, call)
    calls = StoredCall.objects.filter(verdict__conversation=doomed.pk)
    if request.method != "POST":
        back = _came_from(request, project) or reverse("conversation", args=[project.slug, doomed.pk])
        context = {"what": f"the conversation “{doomed.title}”", "calls": doomed.calls, "back": back}
        return render(request, "conversations/delete.html", context | {"copies": copies_among(project, calls)})
    call_ids = list(calls.values_list("pk", flat=True))
    queue_deletion(project, call_ids=call_ids)
    _record(request, project, f"a conversation of {counted(len(call_ids), 'call')}")
    return redirect("conversations", project.slug)


def copies_among(project: Project, *doomed: QuerySet[StoredCall]) -> list[tuple[str, str]]:
    """The name and URL of whatever keeps text of these calls. It starts from the copies, since those are far fewer."""
    revisions = Revision.objects.filter(review__project=project).values_list("quoted_ids", flat=True)
    if not (copied := set[int]().union(*project.experiments.values_list("call_ids", flat=True), *revisions)):
        return []
    among = RawSQL(listed(copied), ())
    quoted = [pk for calls in doomed for pk in calls.filter(pk__in=among).values_list("pk", flat=True)]
    return copies_of(project, quoted) + reviews_quoting(project, quoted)


def _came_from(request: HttpRequest, project: Project) -> str:
    """The project's page that led here, if the browser names one."""
    referrer, home = request.headers.get("Referer", ""), project.get_absolute_url()
    _, found, rest = referrer.partition(f"://{request.get_host()}{home}")
    return home + rest if found and home + rest != request.get_full_path() else ""


def _record(request: HttpRequest, project: Project, what: str) -> None:
    record_activity(project, user_of(request), ActivityKind.DELETION, f"Deleted {what}")
    messages.success(request, f"Deleting {what}.")
