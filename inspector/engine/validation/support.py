"""Whether a call may use a feature: on its model, on its platform, and with its betas."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.engine.validation.outline import Subject
from inspector.engine.validation.problem import Problem, error, warning


class Feature(NamedTuple):
    fact: str  # Its key in a model's `platforms_with`.
    name: str
    betas: tuple[str, ...]  # Any one of them enables it. The first works on the most platforms.
    instead: str


INLINE_TOOLS_BETA = "inline-tools-2026-09-15"
SYSTEM_MESSAGES = Feature("system_messages", "system messages", (), "Put the text in a user message.")
CLEAR_AT = Feature(
    "clear_at", "turn-scoped messages", ("mid-conversation-system-clear-at-2026-08-21",), "Remove `clear_at`."
)
TOOL_REFERENCES = Feature(
    "tool_changes_by_reference",
    "tool additions and removals",
    ("mid-conversation-tool-changes-2026-07-01", INLINE_TOOLS_BETA),
    "Keep `tools` fixed, and refuse unwanted calls in their results.",
)
INLINE_TOOLS = Feature(
    "inline_tool_definitions",
    "inline tool definitions",
    (INLINE_TOOLS_BETA,),
    "Declare the tool in `tools` with `defer_loading`, and add it by reference.",
)
PER_MESSAGE_EFFORT = Feature(
    "per_message_effort",
    "effort changes by message",
    ("mid-conversation-output-config-2026-07-01",),
    "Set the top-level `output_config.effort`, which loses the cached messages.",
)


def feature_problems(subject: Subject, feature: Feature, path: str) -> Iterator[Problem]:
    yield from _availability(subject, feature, path)
    if feature.betas:
        yield from beta_problems(subject, feature.betas, feature.name, path)


def _availability(subject: Subject, feature: Feature, path: str) -> Iterator[Problem]:
    model, platform = subject.model, subject.call.platform
    platforms = model.platforms_with.get(feature.fact)
    sure = model.is_sure(f"platforms_with.{feature.fact}")
    if platforms is None:
        yield warning("support_unconfirmed", path, f"We don't know whether {subject.model_label} takes {feature.name}.")
    elif platform not in platforms:
        # A URL doesn't tell who hosts a Foundry deployment.
        hosts = [name for name in platforms if name.startswith(f"{platform}_hosted_on_")]
        if len(hosts) == 1:
            only = f"only where it is hosted on {hosts[0].rpartition('_')[2].title()}"
            advice = f"On {subject.platform.name}, {subject.model_label} takes {feature.name} {only}."
            yield warning("support_unconfirmed", path, advice)
        elif not hosts:
            where = f" on {subject.platform.name}" if platforms else ""
            advice = f"{subject.model_label} takes no {feature.name}{where}. {feature.instead}"
            yield error("feature_unsupported" if sure else "support_unconfirmed", path, advice, sure=sure)


def beta_problems(subject: Subject, betas: tuple[str, ...], what: str, path: str) -> Iterator[Problem]:
    sent = subject.call.betas
    if sent is not None and not sent.isdisjoint(betas):
        return
    needed = f"The API takes {what} only with the beta `{betas[0]}`."
    in_body = subject.call.platform == "bedrock_runtime"
    if sent is None:
        yield warning("beta_unconfirmed", path, f"{needed} The log doesn't show which betas were sent.")
    else:
        place = "the body's `anthropic_beta` list" if in_body else "the `anthropic-beta` header"
        yield error("beta_missing", path, f"{needed} Add it to {place}.")
