"""A variant as things to take away: its diff, code that sends it, and the fixed log."""

from collections.abc import Iterable
from itertools import islice

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from inspector.engine.calls.call import Call
from inspector.engine.calls.hashed import NO_PROMPTS
from inspector.engine.edits import EditError
from inspector.engine.edits.abridged import Abridged
from inspector.engine.edits.missing_content import missing_content, why_unsendable
from inspector.engine.edits.sendable import for_claude_api
from inspector.engine.edits.snippets import curl_snippet, python_snippet
from inspector.engine.policies.keep_alive_code import keep_alive_code
from inspector.engine.tasks.sdk import language_of
from inspector.experiments.differences import differences
from inspector.experiments.proposals import Proposal, proposal_of
from inspector.experiments.resend_warnings import resend_notes, resend_warnings
from inspector.experiments.steps import code_rule, keep_alive_among
from inspector.experiments.views.lookup import go_to, variant_in
from inspector.formats.fixed_log import fixed_lines
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project
from inspector.projects.views.fields import number_in

_MOST_DIFFERENCES = 40
_LONGEST_SHOWN = 30_000


@needs(Permission.READ)
@require_safe
def page(request: HttpRequest, project: Project, variant: int) -> HttpResponse:
    found = variant_in(project, variant)
    try:
        proposal = proposal_of(found)
    except EditError as error:
        return go_to(request, found.experiment.get_absolute_url(), error)
    index = _chosen(proposal, request)
    listed = list(islice(differences(proposal.before[index], proposal.after[index]), _MOST_DIFFERENCES + 1))
    pair = proposal.pair(index)
    unsendable = why_unsendable(pair)
    snippets = {} if unsendable else {"python": python_snippet(pair), "curl": curl_snippet(pair[-1])}
    is_long = any(len(code) > _LONGEST_SHOWN for code in snippets.values())
    context = {
        "variant": found,
        "experiment": found.experiment,
        "proposal": proposal,
        "number": index + 1,
        "rules": [(step.label, code_rule(step)) for step in proposal.steps],
        "keep_alive": keep_alive_code(keeping.repeats) if (keeping := keep_alive_among(proposal.steps)) else "",
        "differences": listed[:_MOST_DIFFERENCES],
        "unsendable": unsendable,
        "hashed": _any_hashed(proposal.after),
        "missing": list(missing_content(list(map(for_claude_api, pair)))),
        "resend_warnings": [*resend_warnings(pair), *resend_notes(pair)],
        "more": len(listed) > _MOST_DIFFERENCES,
        "abridged": _abridged(proposal.before[index], proposal.after[index])
        if listed and (is_long or unsendable)
        else None,
        **{name: code if len(code) <= _LONGEST_SHOWN else "" for name, code in snippets.items()},
    }
    return render(request, "experiments/export.html", context)


@needs(Permission.READ)
@require_safe
def python(request: HttpRequest, project: Project, variant: int) -> HttpResponseBase:
    return _download("resend.py", [python_snippet(_sendable_pair(request, project, variant)).encode()])


@needs(Permission.READ)
@require_safe
def curl(request: HttpRequest, project: Project, variant: int) -> HttpResponseBase:
    return _download("resend.sh", [curl_snippet(_sendable_pair(request, project, variant)[-1]).encode()])


@needs(Permission.READ)
@require_safe
def log(request: HttpRequest, project: Project, variant: int) -> HttpResponseBase:
    calls = _ready(project, variant).after
    if _any_hashed(calls):
        return go_to(request, reverse("take-home", args=[project.slug, variant]), EditError(NO_PROMPTS))
    return _download("fixed.jsonl", fixed_lines(calls))


def _abridged(before: Call, after: Call) -> dict[str, str]:
    abridged = Abridged(language_of(before))
    return {"before": abridged.call(before, after), "after": abridged.call(after, before)}


def _any_hashed(calls: Iterable[Call]) -> bool:
    return any(call.hashed_with for call in calls)


def _ready(project: Project, variant: int) -> Proposal:
    try:
        return proposal_of(variant_in(project, variant))
    except EditError:
        raise Http404 from None


def _sendable_pair(request: HttpRequest, project: Project, variant: int) -> list[Call]:
    proposal = _ready(project, variant)
    if why_unsendable(pair := proposal.pair(_chosen(proposal, request))):
        raise Http404
    return pair


def _chosen(proposal: Proposal, request: HttpRequest) -> int:
    number = number_in(request.GET, "call")
    return number - 1 if 0 < number <= len(proposal.after) else proposal.focus


def _download(name: str, content: Iterable[bytes]) -> HttpResponseBase:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingHttpResponse(content, content_type="text/plain; charset=utf-8", headers=headers)
