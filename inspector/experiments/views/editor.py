"""The page of a draft. Every change is saved at once, and answered with the new prediction."""

from decimal import Decimal
from itertools import pairwise
from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from inspector.conversations.pages.prefix_map import prefix_map, scale_of
from inspector.engine.calls.in_force import in_force
from inspector.engine.calls.request import Request
from inspector.engine.catalog import catalog
from inspector.engine.edits import EditError
from inspector.engine.edits.mid_conversation import turn_ends
from inspector.engine.edits.targets import place_at
from inspector.engine.edits.text import shown, text_field, text_in
from inspector.engine.jsondata import pretty
from inspector.engine.misses.explanation import explain
from inspector.engine.rewrite.blocks import item_at
from inspector.engine.verdict import Verdict
from inspector.experiments import actions, apply_to_all, variants
from inspector.experiments.comparison import EVEN
from inspector.experiments.drafts import Draft
from inspector.experiments.outline import Outline
from inspector.experiments.settings_fields import EFFORT_LEVELS, choices
from inspector.experiments.views.lookup import CONFLICT, as_seen, author_of, draft_in, go_to
from inspector.experiments.views.runs import recent_runs
from inspector.experiments.writers import note_editor
from inspector.projects.access import Permission, needs, user_of
from inspector.projects.models import Project
from inspector.projects.views.fields import number_in

_TABS = {"blocks": "Blocks", "settings": "Model and settings", "json": "JSON"}
_TURNS_OFFERED = 50
_PROBLEMS_SHOWN = 8


def page(request: HttpRequest, draft: Draft) -> HttpResponse:
    outline = Outline(draft)
    context = _preview(draft, outline) | _editor(draft, outline, request.GET.get("tab", ""))
    context |= {"runs": recent_runs(draft.experiment), "destinations": apply_to_all.destinations(draft)}
    return render(request, "experiments/draft.html", context)


@needs(Permission.READ)
@require_safe
def blocks(request: HttpRequest, project: Project, experiment: int) -> HttpResponse:
    draft = draft_in(project, experiment)
    outline = Outline(draft)
    rows = outline.unfolded(number_in(request.GET, "start", 0), number_in(request.GET, "stop", 0))
    context = {"experiment": draft.experiment, "rows": rows, "focus": number_in(request.GET, "start")}
    return render(request, "experiments/_rows.html", context)


@needs(Permission.READ)
@require_safe
def block(request: HttpRequest, project: Project, experiment: int) -> HttpResponse:
    draft = draft_in(project, experiment)
    body = draft.call.request or Request({})
    try:
        place = place_at(body, request.GET.get("path", ""))
    except EditError as error:
        raise BadRequest from error
    item = item_at(body, place)
    text = text_in(item.blocks[0].value, field) if (field := text_field(item.blocks[0])) else None
    context: dict[str, Any] = {"experiment": draft.experiment, "place": place, "has_text": text is not None}
    context["order"] = number_in(request.GET, "order")
    if text is None or "json" in request.GET:
        context["json"] = pretty(item.to_json() if item.markers else item.blocks[0].value)
    else:
        context |= {
            "text": shown(text),
            "has_symbols": shown(text) != text,
            "lines": text.count("\n") + len(text) // 90,
        }
    return render(request, "experiments/_block_editor.html", context)


@needs(Permission.EDIT)
@require_POST
def edit(request: HttpRequest, project: Project, experiment: int) -> HttpResponse:
    fields, earlier = request.POST, draft_in(project, experiment)
    try:
        draft = _changed(earlier, request)
    except variants.ConflictError:
        return render(request, "experiments/_not_saved.html", {"problem": CONFLICT, "reload": True}, status=409)
    except EditError as error:
        return render(request, "experiments/_not_saved.html", {"problem": f"Not saved. {error}"}, status=422)
    if draft.variant.version != number_in(fields, "version"):
        note_editor(draft.experiment, user_of(request))
    outline, path = Outline(draft), fields.get("path", "")
    context = _preview(draft, outline)
    if fields["action"] not in actions.TYPED:
        order = number_in(fields, "order")
        if fields["action"] == "move":
            order = outline.moved_row(earlier, order, 1 if fields.get("to") == "down" else -1)
        context |= _editor(draft, outline, fields.get("tab", ""), around=order)
        context["control"] = fields.get("to") or fields["action"]
    elif path in outline.orders:
        context["row"] = outline.row(outline.orders[path])
    return render(request, "experiments/_saved.html", context)


@needs(Permission.EDIT)
@require_POST
def apply_to_all_calls(request: HttpRequest, project: Project, experiment: int) -> HttpResponse:
    draft = draft_in(project, experiment)
    try:
        replay = apply_to_all.apply_edits(
            as_seen(draft, request), request.POST.get("destination", ""), author_of(request)
        )
    except EditError as error:
        return go_to(request, draft.experiment.get_absolute_url(), error)
    note_editor(replay, user_of(request))
    return go_to(request, replay.get_absolute_url())


def _changed(draft: Draft, request: HttpRequest) -> Draft:
    fields = request.POST
    action, seen = fields.get("action", ""), number_in(fields, "version")
    if action in actions.ACTIONS:
        box = f"{action} {fields.get('path') or fields.get('name')}"[:80] if action in actions.TYPED else ""
        return draft.change(seen, lambda call: actions.ACTIONS[action](actions.Form(call, fields)), box)
    if action == "match":
        return draft.change(seen, lambda _: draft.match.edits)
    if action == "undo":
        variants.undo(draft.variant, seen, number_in(fields, "step"))
    elif action == "arrival":
        variants.save(draft.variant, seen, all_along=fields.get("all_along") == "yes")
    else:
        raise BadRequest
    return Draft(draft.experiment, draft.variant)


def _preview(draft: Draft, outline: Outline) -> dict[str, Any]:
    original, edited = draft.originals.simulated.verdicts, draft.prediction.verdicts
    scale, after = scale_of([*original, *edited]), edited[1]
    old_cost, new_cost = _cost_of_both(original), _cost_of_both(edited)
    saved = None if old_cost is None or new_cost is None else old_cost - new_cost
    idle = [later is earlier for earlier, later in pairwise(draft.stages)]
    return {
        "draft": draft,
        "experiment": draft.experiment,
        "outline": outline,
        "variants": [
            ("As logged", prefix_map(original, scale=scale), original, old_cost),
            ("Edited", prefix_map(edited, scale=scale), edited, new_cost),
        ],
        "after": after,
        "saved": saved if saved and abs(saved) > EVEN * (old_cost or 0) else None,
        "explanation": explain(after) if after.cause else None,
        "edits": list(zip(draft.edits, idle, strict=True)),
        "problems": draft.problems[:_PROBLEMS_SHOWN],
        "more_problems": len(draft.problems[_PROBLEMS_SHOWN:]),
        "state": in_force(draft.call.request or Request({}), draft.call.model),
    }


def _cost_of_both(verdicts: list[Verdict]) -> Decimal | None:
    """An edit may make a call cheaper at the cost of the one that warms the cache, as a longer TTL does."""
    first, second = (verdict.input_cost for verdict in verdicts)
    return None if first is None or second is None else first + second


def _editor(draft: Draft, outline: Outline, tab: str, around: int = -1) -> dict[str, Any]:
    call, body = draft.call, draft.call.request or Request({})
    context = {"tabs": _TABS, "tab": tab if tab in _TABS else "blocks", "call": call}
    if tab == "json":
        return context | {"json": pretty(body.to_json())}
    if tab == "settings":
        return context | {"choices": choices(call), "models": catalog().facts.models, "betas": sorted(call.betas or ())}
    return context | {
        "rows": outline.rows(around),
        "focus": around,
        "turns": turn_ends(body)[::-1][:_TURNS_OFFERED],
        "levels": call.model.effort.levels or EFFORT_LEVELS,
    }
