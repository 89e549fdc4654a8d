from inspector.engine.cache.context import starts_with_billing_line
from inspector.engine.diff.changes import excerpt
from inspector.engine.examples import LONG, MARKER, Example, call, text
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Order, Pattern, Wording, check
from inspector.engine.misses.content import ContentCause, volatile_summary
from inspector.engine.misses.evidence import Evidence, Miss
from inspector.engine.verdict import Change, ChangeKind, How, Verdict


class SystemChanged(ContentCause):
    name = "system_changed"
    wording = Wording(
        "The system prompt changed.",
        f"{advice.KEEP_SYSTEM}{advice.SYSTEM_MESSAGE} {advice.SENT_ONCE}",
        f"{advice.KEEP_SYSTEM}{advice.USER_MESSAGE} {advice.SENT_ONCE}",
    )
    for_example = "`system` says `Current time: 09:00:05`, and next `Current time: 09:00:41`."
    in_diagnostics = True

    @check(Order.INFERRED)
    def billing_line(self, evidence: Evidence) -> Miss | None:
        """Only the Claude API itself drops Claude Code's billing line. Behind a gateway it may be hashed."""
        miss, prompts, url = evidence.shortfall, evidence.prompts, evidence.call.url
        if not (miss and prompts and url) or "//api.anthropic.com" in url:
            return None
        lines = [
            excerpt(prefix.request.system[0].blocks[0].value["text"])
            for prefix in (prompts.earlier, prompts.later)
            if starts_with_billing_line(prefix.request)
        ]
        if len(set(lines)) < 2:
            return None
        slot = prompts.later.levels["system"].start
        change = Change(ChangeKind.SYSTEM_CHANGED, "system[0]", How.BY_GATEWAY, slot, before=lines[0], after=lines[1])
        return miss._replace(place=change.path, change=change)

    def word(self, verdict: Verdict, pattern: Pattern) -> Wording:
        change = verdict.blamed_change
        if change and change.how is How.VOLATILE:
            start = f"Take the {change.subject} out of `system`. {advice.KEEP_SYSTEM}"
            summary = volatile_summary(change, "the system prompt", verdict, pattern)
            return Wording(summary, start + advice.SYSTEM_MESSAGE, start + advice.USER_MESSAGE)
        if verdict.predicted and not verdict.follows:
            return Wording(
                "Part of the system prompt differs between conversations.",
                "End the shared text with its own block and breakpoint, and put what differs after it.",
            )
        match change and change.how:
            case How.GREW:
                return self.wording._replace(
                    summary="The system prompt grew.",
                    advice=f"{self.wording.advice} "
                    "If you already append them, a gateway or SDK is hoisting your system messages into `system`.",
                )
            case How.HOISTED:
                return self.wording._replace(
                    summary="A system message was hoisted into the system prompt.",
                    advice="Leave system messages where they stand. "
                    "If a gateway or SDK moves them, send them as user text in place.",
                )
            case How.BY_GATEWAY:
                return Wording(
                    "Claude Code's billing line changed, and a gateway seems to keep it.",
                    "The API drops it only as the first item of a `system` array. "
                    "Have the gateway pass `system` on as it is.",
                )
        return self.wording

    def example(self) -> Example:
        return [call(3), call(4, system=[text(f"Be brief. {LONG}") | MARKER])]
