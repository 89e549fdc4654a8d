"""The request's parameters, by model and API version."""

from collections.abc import Iterator
from typing import Any

from inspector.engine.jsondata import as_dict, as_text
from inspector.engine.validation.outline import Subject
from inspector.engine.validation.problem import Problem, error, quoted, warning
from inspector.engine.validation.shapes import unknown_fields
from inspector.engine.validation.support import beta_problems

STRICT_VERSION = "2026-10-21"
BINDING_BETA = "thinking-binding-controls-2026-08-01"
_EFFORT_LEVELS = ("low", "medium", "high", "xhigh", "max")
_LEAST_BUDGET = 1024
_OBJECTS = ("thinking", "tool_choice", "output_config", "thread", "metadata", "context_management")
_FIELDS = frozenset(
    {*_OBJECTS, "model", "max_tokens", "messages", "system", "tools", "cache_control", "stream", "stop_sequences"}
    | {"temperature", "top_p", "top_k", "service_tier", "speed", "inference_geo", "container", "mcp_servers"}
    | {"compaction", "diagnostics", "fallbacks", "fallback_credit_token", "billing_policy", "resumption"}
    | {"server_timeout_minutes", "output_format", "anthropic_version", "anthropic_beta", "betas"}
)
_BETA_FIELDS = {"thread": "message-threads-2026-08-12", "compaction": "compact-2026-09-04"}


def settings_problems(subject: Subject) -> Iterator[Problem]:
    settings, model = subject.settings, subject.model
    if not _FIELDS.issuperset(settings):
        yield from unknown_fields(settings, _FIELDS, "")
    for name in _OBJECTS:
        if name in settings and not isinstance(settings[name], dict | None):
            yield error("malformed", name, f"`{name}` must be an object.")
    for name, beta in _BETA_FIELDS.items():
        if settings.get(name) is not None:
            yield from beta_problems(subject, (beta,), f"`{name}`", name)
    if settings.get("compaction") and settings.get("context_management"):
        yield error("settings_conflict", "compaction", "`compaction` excludes `context_management`. Remove one.")
    if settings.get("inference_geo") == "us" and model.inference_geo is False:
        advice = f"{subject.model_label} takes no `inference_geo`. Remove it."
        yield error("feature_unsupported", "inference_geo", advice, sure=model.is_sure("inference_geo"))
    if _forces_a_tool(subject) and model.forced_tool_choice is False:
        advice = f"{subject.model_label} cannot be forced to call a tool. Use `auto`, and ask for the tool in words."
        yield error("feature_unsupported", "tool_choice", advice, sure=model.is_sure("forced_tool_choice"))
    if (level := as_dict(settings.get("output_config")).get("effort")) is not None:
        yield from effort_level_problems(subject, level, "output_config.effort")
    yield from _max_tokens_problems(subject)
    yield from _sampling_problems(subject)
    if settings.get("thinking") and isinstance(settings["thinking"], dict):
        yield from _thinking_problems(subject)


def model_problems(subject: Subject) -> Iterator[Problem]:
    if subject.model.known:
        return
    if name := subject.call.model_name:
        advice = f"The model {quoted(name)} is new to us, so the rules that depend on the model were not checked."
        yield warning("unknown_model", "model", advice)
    elif "anthropic_version" in subject.settings:
        yield warning(
            "unknown_model", "model", "The log lacks the URL that names the model, so its rules were skipped."
        )
    else:
        yield error("malformed", "model", "The request needs a `model`, as a string.")


def effort_level_problems(subject: Subject, level: Any, path: str) -> Iterator[Problem]:
    model = subject.model
    levels = _EFFORT_LEVELS if model.effort.levels is None else model.effort.levels
    if level not in levels:
        choice = f"Choose from {', '.join(levels)}." if levels else "Remove it."
        sure = model.effort.levels is not None and model.is_sure("effort.levels")
        yield error("effort_level", path, f"{subject.model_label} has no effort {quoted(level)}. {choice}", sure=sure)
    elif level in model.effort.refused_without_thinking and subject.thinking_is_off:
        advice = (
            f"{subject.model_label} needs thinking for the effort `{level}`. Turn thinking on, or lower the effort."
        )
        yield error("effort_without_thinking", path, advice, sure=model.is_sure("effort.refused_without_thinking"))


def _forces_a_tool(subject: Subject) -> bool:
    return as_dict(subject.settings.get("tool_choice")).get("type") in ("any", "tool")


def _max_tokens_problems(subject: Subject) -> Iterator[Problem]:
    max_tokens, most = subject.settings.get("max_tokens"), subject.model.max_output_tokens
    if type(max_tokens) not in (int, float) or max_tokens is None or not max_tokens >= 0:
        if not subject.call.url.partition("?")[0].endswith(("count_tokens", "count-tokens")):
            yield error("malformed", "max_tokens", "The request needs `max_tokens`, as a number from 0 up.")
    elif most and max_tokens > most:
        advice = f"{subject.model_label} writes at most {most:,} tokens, unless a beta allows more. Lower `max_tokens`."
        yield warning("support_unconfirmed", "max_tokens", advice)
    elif max_tokens == 0:
        conflicts = {
            "streaming": subject.settings.get("stream") is True,
            "a thinking budget": as_dict(subject.settings.get("thinking")).get("type") == "enabled",
            "an output format": as_dict(subject.settings.get("output_config")).get("format"),
            "a forced tool": _forces_a_tool(subject),
            "a batch": subject.call.batch,
        }
        for conflict in filter(conflicts.get, conflicts):
            advice = f"`max_tokens: 0` warms the cache, but not with {conflict}. Use `max_tokens: 1` or more."
            yield error("settings_conflict", "max_tokens", advice)


def _sampling_problems(subject: Subject) -> Iterator[Problem]:
    for name in ("temperature", "top_p", "top_k"):
        if (value := subject.settings.get(name)) is None:
            continue
        if subject.version == STRICT_VERSION:
            yield error("sampling", name, f"API version {STRICT_VERSION} takes no `{name}`. Remove it.")
        elif value == -1 and name != "temperature":
            continue  # The old way to leave it unset.
        elif not isinstance(value, int | float) or (name != "top_k" and not 0 <= value <= 1):
            yield error("sampling", name, f"`{name}` must be a number{' from 0 to 1' * (name != 'top_k')}.")
        elif subject.model.custom_sampling is False and (name == "top_k" or value != 1):
            # The default of `top_p` is not documented exactly.
            sure = subject.model.is_sure("custom_sampling") and not (name == "top_p" and value >= 0.99)
            yield error(
                "sampling", name, f"{subject.model_label} takes only the default `{name}`. Remove it.", sure=sure
            )


def _thinking_problems(subject: Subject) -> Iterator[Problem]:
    thinking, accepted = subject.settings["thinking"], subject.model.thinking.accepted_types
    kind = as_text(thinking.get("type"))
    if accepted is not None and kind not in accepted:
        advice = f"{subject.model_label} has no thinking type {quoted(kind)}. Use {' or '.join(map(quoted, accepted))}."
        yield error("thinking_type", "thinking", advice, sure=subject.model.is_sure("thinking.accepted_types"))
    elif kind == "enabled":
        yield from _budget_problems(subject, thinking.get("budget_tokens"))
    if thinking.get("block_binding") is not None:
        yield from beta_problems(subject, (BINDING_BETA,), "`block_binding`", "thinking.block_binding")
        if subject.thinking_is_off:
            yield error("settings_conflict", "thinking.block_binding", "`block_binding` needs thinking to be on.")


def _budget_problems(subject: Subject, budget: Any) -> Iterator[Problem]:
    max_tokens, betas, path = subject.settings.get("max_tokens"), subject.call.betas, "thinking.budget_tokens"
    if not isinstance(budget, int | float) or budget < _LEAST_BUDGET:
        yield error("thinking_budget", path, f"`budget_tokens` must be a number from {_LEAST_BUDGET:,} up.")
    elif isinstance(max_tokens, int) and 0 < max_tokens <= budget:
        advice = "Without interleaved thinking, `budget_tokens` must be below `max_tokens`. Raise `max_tokens`."
        if betas is None:
            yield warning("beta_unconfirmed", path, advice)
        elif not any(beta.startswith("interleaved-thinking") for beta in betas):
            yield error("thinking_budget", path, advice)
