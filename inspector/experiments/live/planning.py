"""Freeze what a live run will send, and say beforehand what a person should know of it."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import chain, pairwise

import msgspec
from django.utils import timezone

from inspector.engine.cache.lookup import LIFETIME
from inspector.engine.cache.prefix import Prefix
from inspector.engine.calls.call import Call
from inspector.engine.calls.platforms import CLAUDE_API
from inspector.engine.edits import EditError, sendable
from inspector.engine.edits.blocks import DropThinking
from inspector.engine.edits.body import SetSetting
from inspector.engine.edits.highest_cost import MOST_TOOL_ROUNDS, TOKENS_PER_RESULT, highest_cost
from inspector.engine.edits.missing_content import has_masked_login, missing_content, why_unsendable
from inspector.engine.edits.server_work import mcp_servers, server_tools
from inspector.engine.figures import duration
from inspector.engine.jsondata import dumps, printable
from inspector.engine.validation import Problem, validate
from inspector.experiments.live.addressing import addressed, model_id
from inspector.experiments.live.destinations import destination, place_on, usual_platform
from inspector.experiments.models import Experiment, Run
from inspector.experiments.packing import pack
from inspector.experiments.plan import CHECKS, NO_PINGS, PLATFORMS, SENT_TWICE, Place, Plan, RunVariant, Send
from inspector.experiments.resend_warnings import resend_notes, resend_warnings

MOST_CALLS = 30
MOST_TRIALS = 5

_UNCONFIRMED_KEPT = timedelta(days=1)
_DROP_THINKING = DropThinking(label="")
_ASK_FOR_DIAGNOSTICS = SetSetting(("diagnostics",), '{"previous_message_id":null}', label="")
_ALLOWANCE = (
    f"Each server tool is allowed its `max_uses`, or else {MOST_TOOL_ROUNDS} uses, and {TOKENS_PER_RESULT:,} tokens "
    "for each result. A call that takes more may pass the cap."
)


def plan_run(
    experiment: Experiment,
    call_ids: Sequence[int],
    variants: dict[RunVariant, list[Call]],
    *,
    trials: int,
    cheap: bool,
    refusal: str = "",
    platform: str = "",
    elsewhere: bool = False,
) -> Run:
    """Each variant has one call for each id, and the first variant is the original. Nothing is sent yet.

    `refusal` is what the editor says of the edit, and `elsewhere` makes it a run for a script to send.
    Raises `EditError` for calls that may never be sent.
    """
    logged = next(iter(variants.values()))
    every = [call for calls in variants.values() for call in calls]
    _refuse_placeholders(every)
    drops_thinking = any(map(sendable.has_bound_thinking, every))
    place = _place(experiment, platform, logged[-1].platform, elsewhere)
    models = {
        call: model_id(call, place, was) for own in variants.values() for call, was in zip(own, logged, strict=True)
    }
    ready = [[_ready(call, place, models[call], cheap, drops_thinking) for call in own] for own in variants.values()]
    sends, calls, nonces = [], [], []
    for trial in range(trials):
        for variant, (own, unready) in enumerate(zip(ready, variants.values(), strict=True)):
            nonces.append(nonce := secrets.token_hex(8))
            for turn, call in enumerate(own):
                calls.append(sendable.with_fresh_prefix(call, nonce))
                reported = logged[turn].first_pass
                most = highest_cost(calls[-1], reported.prompt if reported else 0)
                sends.append(Send(trial, variant, turn, call_ids[turn], *most, models[unready[turn]]))
    sent = dict(zip(variants, ready, strict=True))
    gaps = list(_unseen_gap(logged))
    # Such as thinking that the edit invalidates: the run leaves it out, so the API's answer is no judgement on it.
    untested = refusal if refusal and not _first_error(ready[-1]) else ""
    objections = (*filter(None, [untested]), *_refusals(sent), *missing_content(list(chain(*ready))))
    warnings = (*_nothing_to_show(call_ids, sent), *resend_warnings(every), *_changing_betas(sent), *gaps)
    warnings += (NO_PINGS,) if any(variant.keeps_alive for variant in variants) else ()
    plan = Plan(
        tuple(variants),
        tuple(sends),
        notes=tuple(_notes(every, place, cheap, drops_thinking)),
        warnings=tuple(map(printable, warnings)),
        refusal=untested,
        with_longer_ttl=_with_longer_ttl(ready) if gaps else (),
        objections=tuple(map(printable, objections)),
        workspace="" if elsewhere or place.platform != CLAUDE_API else experiment.project.workspace_id,
        allowance=_ALLOWANCE if any(server_tools(call) or mcp_servers(call) for call in every) else "",
        checks=CHECKS,
        place=place,
        script_id=secrets.token_hex(16) if elsewhere else "",
        prefixes=tuple(nonces[: len(ready)]) if elsewhere else (),
    )
    unconfirmed = experiment.runs.filter(live=True, elsewhere=False, confirmed_at=None)
    unconfirmed.filter(created_at__lt=timezone.now() - _UNCONFIRMED_KEPT).delete()
    return experiment.runs.create(
        live=True,
        elsewhere=elsewhere,
        stored_plan=msgspec.json.encode(plan),
        calls=pack(calls),
        destination="" if elsewhere else destination(place),
    )


def _place(experiment: Experiment, chosen: str, logged: str, elsewhere: bool) -> Place:
    if elsewhere:
        return Place(chosen or (logged if logged in PLATFORMS else CLAUDE_API))
    return place_on(experiment.project, chosen or usual_platform(experiment.project, logged))


def _refuse_placeholders(calls: list[Call]) -> None:
    if reason := why_unsendable(calls):
        raise EditError(f"No live run is possible. {reason} Use a log with whole requests, such as the recorder's.")
    if any(map(has_masked_login, calls)):
        raise EditError(
            "No live run is possible. The credential for an MCP server was masked, and a mask is never sent as one. "
            "“Take it home” gives code that you can put it into."
        )


def _ready(call: Call, place: Place, model: str, cheap: bool, drops_thinking: bool) -> Call:
    call = addressed(sendable.for_claude_api(call), place, model)
    call = _ASK_FOR_DIAGNOSTICS.apply(call) if place.platform == CLAUDE_API else call  # No cloud has them.
    call = _DROP_THINKING.apply(call) if drops_thinking else call
    return sendable.without_output(call) if cheap else call


def _notes(calls: list[Call], place: Place, cheap: bool, drops_thinking: bool) -> Iterator[str]:
    yield (
        "Each variant of each trial has a fresh prefix, so nothing else warms it: "
        "a tiny tool with a random name comes first or, without tools, a line of system text."
    )
    if drops_thinking:
        yield "The fresh prefix would invalidate the thinking blocks in the history, so every variant leaves them out."
    yield "The history holds the logged replies, not the new ones."
    if place.platform == CLAUDE_API:
        yield "Each call asks for the API's cache diagnostics."
    yield "A prediction takes the prompt's size from the API, and says how much of it should be read and written."
    if cheap:
        yield "Cheap mode: it asks for no output, or the least that a forced tool, format or thinking budget allows."
    yield from resend_notes(calls, place.platform)


def _refusals(variants: dict[RunVariant, list[Call]]) -> Iterator[str]:
    for variant, calls in variants.items():
        if problem := _first_error(calls):
            yield f"The API would refuse {variant.name}, at `{problem.path or 'the request'}`: {problem.message}"


def _first_error(calls: list[Call]) -> Problem | None:
    """What a log lost excuses the application, but not a request that we send."""
    problems = (problem for call in calls for problem in validate(replace(call, lost=frozenset())))
    return next((problem for problem in problems if problem.severity == "error"), None)


def _changing_betas(variants: dict[RunVariant, list[Call]]) -> Iterator[str]:
    """Only the log, or a beta typed for one call alone, brings this about."""
    if names := [variant.name for variant, calls in variants.items() if len({call.betas for call in calls}) > 1]:
        yield f"The betas change from call to call in {' and '.join(names)}, which may itself cause a miss."


def _nothing_to_show(call_ids: Sequence[int], variants: dict[RunVariant, list[Call]]) -> Iterator[str]:
    """What the run would pay for without showing anything."""
    if len(set(call_ids)) == 1:
        yield SENT_TWICE
    first_with: dict[bytes, RunVariant] = {}
    for variant, calls in variants.items():
        spelled = dumps([(call.request and call.request.to_json(), call.headers) for call in calls])
        if (twin := first_with.setdefault(spelled, variant)) is not variant:
            yield f"{variant.name} sends the same calls as {twin.name}, so this run pays for it and shows no change."


def _with_longer_ttl(variants: list[list[Call]]) -> tuple[int, ...]:
    """The variants that have more 1h breakpoints than the original."""
    hours = [sum(point.ttl == "1h" for call in calls for point in Prefix(call).breakpoints) for calls in variants]
    return tuple(variant for variant, count in enumerate(hours) if count > hours[0])


def _unseen_gap(calls: list[Call]) -> Iterator[str]:
    gaps = [(b.started - a.started).total_seconds() for a, b in pairwise(calls) if a.started and b.started]
    if (longest := max(gaps, default=0)) > LIFETIME["5m"]:
        yield (
            f"The log has a pause of {duration(longest)}, but a live run sends its calls one after another. "
            "It cannot show an expiry, or what a longer TTL saves: only the simulation does."
        )
