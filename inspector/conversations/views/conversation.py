"""One conversation: its prefix map with a call in detail, its transcript, and any two calls compared."""

from itertools import islice
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from inspector.conversations.outcomes import Outcome
from inspector.conversations.pages.call_detail import CallDetail
from inspector.conversations.pages.diff import breakpoints_diff, request_diff
from inspector.conversations.pages.fix_preview import fixed_verdict
from inspector.conversations.pages.prefix_map import prefix_map
from inspector.conversations.pages.transcript import transcript_page
from inspector.conversations.storage.remaining import whole_prompt
from inspector.conversations.storage.store import VERDICT_ORDER, Store
from inspector.conversations.views.lookup import conversation_or_404, verdict_or_404, with_current_analysis
from inspector.engine.verdict import Verdict
from inspector.projects.access import Permission, needs
from inspector.projects.models import Project

_ROWS_A_PAGE = 200
_MISSES_LINKED = 12
_DIFFERENCES_A_PAGE = 40


class Turn(NamedTuple):
    call: int
    outcome: str
    avoidable: int | None
    errors: int


class Place:
    """A call among the others of its conversation."""

    def __init__(self, store: Store, verdict: Verdict) -> None:
        self.conversation = get_object_or_404(store.project.conversations, pk=verdict.conversation)
        rows = store.verdict_rows().filter(conversation=verdict.conversation).order_by(*VERDICT_ORDER)
        self.turns = [Turn(*row) for row in rows.values_list("pk", "outcome", "avoidable_nano", "errors")]
        self.numbers = {turn.call: number for number, turn in enumerate(self.turns, 1)}
        self.call, self.number = verdict.call, self.numbers[verdict.call]
        self.page_start = (self.number - 1) // _ROWS_A_PAGE * _ROWS_A_PAGE

    @property
    def page(self) -> list[int]:
        return [turn.call for turn in self.turns[self.page_start : self.page_start + _ROWS_A_PAGE]]

    @property
    def neighbours(self) -> list[tuple[int, int]]:
        """The id and number of the calls that it can be compared with from a menu."""
        return [(call, self.numbers[call]) for call in self.page if self.numbers[call] != self.number]

    @property
    def misses(self) -> list[Turn]:
        """The dearest first."""
        return sorted((t for t in self.turns if t.outcome == Outcome.MISS), key=lambda turn: -(turn.avoidable or 0))

    @property
    def linked_misses(self) -> list[tuple[int, int]]:
        return sorted(
            ((turn.call, self.numbers[turn.call]) for turn in self.misses[:_MISSES_LINKED]), key=lambda m: m[1]
        )


@needs(Permission.READ)
@require_safe
@with_current_analysis
def conversation(request: HttpRequest, project: Project, call: int) -> HttpResponse:
    """Open the conversation that holds a call, at its dearest miss or else its first refused call."""
    store = Store(project)
    place = Place(store, verdict_or_404(store, conversation_or_404(project, call).last_call_id))
    refused = [turn for turn in place.turns if turn.errors]
    return redirect("call", project.slug, (place.misses or refused or place.turns[-1:])[0].call)


@needs(Permission.READ)
@require_safe
@vary_on_headers("HX-Target")
@with_current_analysis
def call(request: HttpRequest, project: Project, call: int) -> HttpResponse:
    store = Store(project)
    verdict = verdict_or_404(store, call)
    place = Place(store, verdict)
    url = reverse("call", args=[project.slug, 0]).removesuffix("0/")
    verdicts = store.verdicts(pk__in=place.page)
    end = place.page_start + _ROWS_A_PAGE
    context = {
        "place": place,
        "detail": CallDetail(store, verdict),
        "reference_number": place.numbers.get(verdict.reference or 0),
        "map": prefix_map(
            verdicts, selected=call, url_of=lambda v: f"{url}{v.call}/", first_number=place.page_start + 1
        ),
        "earlier_url": f"{url}{place.turns[place.page_start - 1].call}/" if place.page_start else "",
        "later_url": f"{url}{place.turns[end].call}/" if end < len(place.turns) else "",
    }
    only_call = request.headers.get("HX-Target") == "call"
    return render(
        request, "conversations/_chosen_call.html" if only_call else "conversations/conversation.html", context
    )


@needs(Permission.READ)
@require_safe
@with_current_analysis
def with_fix(request: HttpRequest, project: Project, call: int) -> HttpResponse:
    """A row for the verdict's table, loaded after it: the call as it would have gone with the offered fix."""
    store = Store(project)
    verdict = verdict_or_404(store, call)
    return render(request, "conversations/_with_fix.html", {"verdict": verdict, "fixed": fixed_verdict(store, verdict)})


@needs(Permission.READ)
@require_safe
@with_current_analysis
def transcript(request: HttpRequest, project: Project, call: int) -> HttpResponse:
    store = Store(project)
    verdict = verdict_or_404(store, call)
    place = Place(store, verdict)
    call_ids = [turn.call for turn in place.turns]
    page = transcript_page(store, verdict, call_ids, request.GET.get("page"))
    return render(request, "conversations/transcript.html", {"place": place, "call_id": call, **page})


@needs(Permission.READ)
@require_safe
@with_current_analysis
def compare(request: HttpRequest, project: Project, call: int) -> HttpResponse:
    """`?with=` names any call of the project, by id or by its URL. The default is the call it should have reused."""
    store = Store(project)
    verdict = verdict_or_404(store, call)
    place = Place(store, verdict)
    asked = request.GET.get("with", "").strip().rpartition("calls/")[2].partition("/")[0] or str(verdict.reference)
    others = store.verdicts(pk=int(asked)) if asked.isdecimal() and len(asked) < 18 else []
    context: dict[str, Any] = {"place": place, "call_id": call, "verdict": verdict, "asked": request.GET.get("with")}
    if others:
        (other,) = others
        start = int(offset) if (offset := request.GET.get("from", "")).isdecimal() and len(offset) < 7 else 0
        context |= {"other": other, "other_number": place.numbers.get(other.call), "next": start + _DIFFERENCES_A_PAGE}
        if (earlier := whole_prompt(store, other)) and (later := whole_prompt(store, verdict)):
            differences, context["breakpoints"] = request_diff(earlier, later), breakpoints_diff(earlier, later)
            shown = list(islice(differences, start, start + _DIFFERENCES_A_PAGE + 1))
            context |= {"differences": shown[:_DIFFERENCES_A_PAGE], "more": len(shown) > _DIFFERENCES_A_PAGE}
    return render(request, "conversations/compare.html", context)
