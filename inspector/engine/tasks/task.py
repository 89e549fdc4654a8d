"""The task of a finding. Whatever comes from the log stands in one block of data, and nowhere else."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.engine.calls.platforms import CLAUDE_API
from inspector.engine.catalog import catalog
from inspector.engine.causes.expired import Expired
from inspector.engine.figures import counted, dollars
from inspector.engine.finished_agents.known import Agent, agent_of
from inspector.engine.misses.cause import in_manual
from inspector.engine.misses.explanation import Explanation, explain
from inspector.engine.misses.triggers import public
from inspector.engine.reports.findings import Finding
from inspector.engine.reports.maintainers import maintainers_report
from inspector.engine.tasks.location import SEARCH, location
from inspector.engine.tasks.miss import CallOf, ShownMiss
from inspector.engine.tasks.patterns import before_and_after, pattern_for, takes_messages
from inspector.engine.tasks.proof import proof
from inspector.engine.tasks.quoting import Fact, as_data, fenced
from inspector.engine.tasks.sdk import Language, language_of
from inspector.engine.verdict import How

_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_WHY = (
    "The Claude API reads a request from its cache only as far as `tools`, `system` and `messages`, in that order, "
    "exactly repeat an earlier request up to a breakpoint (`cache_control`)."
)
_PLACEHOLDERS = "Its names stand for your own. Keep all the information that the model gets now."
_LANGUAGES = {Language.PYTHON: "Python", Language.TYPESCRIPT: "TypeScript"}
_CONVERSE = 'In the Converse API a breakpoint is a block `{"cachePoint": {"type": "default"}}` after the one it marks.'
_HOUR_PAYS = "In this log it pays: the saving above allows for the dearer writes."
_CAUTIONS = {
    "update": "Move only the line that changes. The rest of `system` stays as it is, and so do your breakpoints.",
    "sent_once": "What changes here looks like such content.",
    "effort": "After a tool result no message can change the level, so wait for the next user input. "
    "The first effort is that of each conversation's first call.",
    "unmark": "A top-level `cache_control` also marks the last block, so remove that too.",
    "hour": "It shows only on traffic with pauses of over five minutes.",
    "split_system": "Leave the second block out when it is empty, since the API refuses an empty one.",
    "split_message": "Leave the second block out when it is empty, since the API refuses an empty one.",
    "tool_order": "If the order was a hint to the model, give that hint in the user's turn instead.",
    "same_settings": "That can change the replies, so check them.",
    "shared_first": 'The model then sees the text in another order: mend words such as "above", and check its answers.',
    "trim": "The model then sees older turns for longer, so check that twice the window fits its context.",
}
_BOUND_THINKING = (
    "This model may refuse thinking blocks once anything before them has changed. Where the history was sent with "
    "other content, as in a conversation that began before this fix, leave out the thinking blocks after the change."
)
_KEEP_CONTENT = {"mark_history", "mark_shared", "mark_before_change", "mark_previous_end", "unmark", "first_alone"}
_KEEP_CONTENT |= {"hour", "hour_on_shared", "same_settings", "effort", "whole_reply"}


def task(finding: Finding, call_of: CallOf) -> str:
    miss = ShownMiss.of(finding.dearest, call_of)
    told, agent, language = _explanation(finding, miss), agent_of(miss.verdict.client), language_of(miss.call)
    hour_does_not_pay = miss.verdict.cause == Expired.name and not finding.avoidable
    pattern = "" if agent or hour_does_not_pay else pattern_for(miss)
    paragraphs = [
        f"# Fix a prompt cache miss: {told.summary}",
        f"{_WHY} {_saving(finding)} Prefix Inspector's manual has more at `{in_manual(finding.dearest)}`.",
        "## Where",
        as_data(_facts(finding, miss, call_of)),
        *_what_the_log_lacks(miss),
        "## What to change",
        *(_for_users_of(agent, told, miss) if agent else _for_developers(told, miss, pattern, language)),
        "## Prove it",
        *proof(miss, pattern, language),
    ]
    if report := maintainers_report(finding):
        paragraphs += ["## For its maintainers", report]
    return "\n\n".join(paragraphs) + "\n"


def _explanation(finding: Finding, miss: ShownMiss) -> Explanation:
    """Of the log's words only a well-formed tool name is left in the summary and the advice."""
    changes = tuple(
        one if one.how is How.VOLATILE or _TOOL_NAME.fullmatch(one.subject) else replace(one, subject=one.path)
        for one in miss.verdict.changes
    )
    return explain(
        replace(miss.verdict, changes=changes),
        varies_by=finding.varies_by,
        flips_back=finding.flips_back,
        trigger=finding.trigger and public(finding.trigger),
        takes_messages=takes_messages(miss),
    )


def _saving(finding: Finding) -> str:
    about, calls = "about " if finding.estimated else "", counted(finding.calls, "call")
    paid = f"paid again for {about}{finding.paid_again:,} tokens" if finding.paid_again else "paid for unread writes"
    if finding.avoidable is None:
        return f"In the log, {calls} {paid}. The model has no known price."
    if not finding.avoidable:
        return f"In the log, {calls} {paid}. No change is known to make those calls cheaper."
    monthly = f", or about {dollars(finding.monthly)} a month" if finding.monthly else ""
    return f"In the log, {calls} {paid}. The fix saves up to {dollars(finding.avoidable)} on them{monthly}."


def _facts(finding: Finding, miss: ShownMiss, call_of: CallOf) -> Iterator[Fact]:
    others = (call_of(verdict.call) for verdict in (finding.last, finding.first))
    yield Fact("application", str(finding.application or ""))
    yield Fact("called at", miss.call.caller or next((call.caller for call in others if call and call.caller), ""))
    yield Fact("model", miss.verdict.model)
    if miss.call.platform != CLAUDE_API:
        platform = catalog().facts.platforms[miss.call.platform].name
        yield Fact("platform", platform.replace("InvokeModel", "Converse") if miss.uses_converse else platform)
    found = list(location(miss))
    if agent_of(miss.verdict.client):
        found = [one for one in found if one.name != SEARCH]
    yield from found
    if not any(one.name.endswith(("earlier call", "this call")) and one.value for one in found):
        yield Fact("evidence", finding.explanation.evidence)


def _what_the_log_lacks(miss: ShownMiss) -> Iterator[str]:
    if miss.verdict.predicted is None:
        yield "The log does not hold the requests, so it cannot name a block or a text to search for."
    elif miss.call.hashed_with:
        yield "Text not kept: the log holds only digests. Print that block of two calls in a row to see what is in it."


def _for_users_of(agent: Agent, told: Explanation, miss: ShownMiss) -> Iterator[str]:
    yield f"You cannot edit the requests of {agent.name}. {told.advice}"
    change = miss.verdict.blamed_change
    if change and change.character is not None and change.how in (How.VOLATILE, How.EDITED, How.GREW):
        yield "If that text comes from your own instructions, hooks or MCP servers, keep it the same for a session."


def _for_developers(told: Explanation, miss: ShownMiss, pattern: str, language: Language) -> Iterator[str]:
    caution = _HOUR_PAYS if pattern and miss.verdict.cause == Expired.name else _CAUTIONS.get(pattern)
    yield " ".join(filter(None, [told.advice, _why_no_message(told, miss), caution]))
    if not pattern:
        return
    if pattern not in _KEEP_CONTENT and _binds_thinking(miss):
        yield _BOUND_THINKING
    before, after = before_and_after(pattern, miss, language)
    if miss.uses_converse and "cache_control" in after:
        yield _CONVERSE
    yield f"This example uses Anthropic's {_LANGUAGES[language]} SDK. {_PLACEHOLDERS} Before:"
    yield from (fenced(language, before), "After:", fenced(language, after))


def _why_no_message(told: Explanation, miss: ShownMiss) -> str:
    """The advice blames the model, which may well take such a message in other circumstances."""
    if takes_messages(miss) or "this model" not in told.advice.lower():
        return ""
    if not miss.call.model.known:
        return "(That is assumed, since the model is not a known one.)"
    return "(That is so with this platform and these settings.)" if any(miss.call.model.platforms_with.values()) else ""


def _binds_thinking(miss: ShownMiss) -> bool:
    is_checked = miss.call.model.thinking.prefix_check not in (None, "none")
    return is_checked and any(slot.block.is_thinking for slot in miss.prefix.slots)
