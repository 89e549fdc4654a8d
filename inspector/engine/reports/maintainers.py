"""A finding in a few lines, for the maintainers of the agent that made the calls. It quotes nothing from a prompt."""

from collections.abc import Iterator

from msgspec.structs import replace

from inspector.engine.catalog import catalog
from inspector.engine.figures import counted, dollars, duration
from inspector.engine.finished_agents.advice import is_for_maintainers
from inspector.engine.finished_agents.known import agent_of
from inspector.engine.misses.explanation import explain
from inspector.engine.misses.triggers import how_often, public
from inspector.engine.reports.findings import Finding
from inspector.engine.verdict import Verdict

_BASES = {
    "seen": "Seen in the request bodies.",
    "reported": "Reported by the API's cache diagnostics.",
    "inferred": "Inferred from usage: the log holds no request bodies.",
}


def maintainers_report(finding: Finding) -> str:
    """Empty unless a finished agent made the calls and is likely to be at fault."""
    miss = finding.dearest
    if not ((agent := agent_of(miss.client)) and is_for_maintainers(miss)):
        return ""
    client, usage = f"{agent.name} {miss.client.partition('/')[2]}".strip(), miss.billed
    about, model = "about " if finding.estimated else "", catalog().find(miss.model)
    money = f", {about}{dollars(finding.avoidable)} at list prices" if finding.avoidable else ""
    gap = "" if miss.idle is None else f", {duration(miss.idle)} after the call before it"
    lines = [
        f"Prompt cache misses in {client}: `{miss.cause}`" + (f" at `{miss.place}`" if miss.place else ""),
        f"{counted(finding.calls, 'call')} in {counted(finding.conversations, 'conversation')} paid again for "
        f"{about}{finding.paid_again:,} tokens{money}.",
        f"The dearest{f', on {model.id},' if model.known else ''} read {about}{usage.read:,} tokens and wrote "
        f"{about}{usage.written:,}{gap}. It could have read {about}{usage.read + miss.paid_again:,}.",
        *(how_often(one._replace(event=public(one.event))) for one in finding.triggers),
        _BASES[miss.basis],
        *_likely_fix(miss),
    ]
    return "\n- ".join(lines)


def _likely_fix(miss: Verdict) -> Iterator[str]:
    """The advice that the author of any other application would get."""
    if miss.basis != "inferred":
        yield f"A likely fix: {explain(replace(miss, client=''), trigger='').advice}"
