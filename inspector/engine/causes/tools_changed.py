from inspector.engine.calls.hashed import has_digests
from inspector.engine.examples import Example, call, tool
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Pattern, Wording
from inspector.engine.misses.content import ContentCause, volatile_summary
from inspector.engine.misses.quoting import one_line
from inspector.engine.verdict import How, Verdict

_VERBS = {How.ADDED: "was added", How.REMOVED: "was removed", How.RETURNED: "left and came back"}


class ToolsChanged(ContentCause):
    name = "tools_changed"
    wording = Wording(
        "The tools changed.",
        advice.DECLARE_TOOLS,
        "Send the same `tools` on every call, since this model cannot change them mid-conversation. To say which "
        f"apply now, append a user message after the latest user turn. {advice.STAYS}",
    )
    for_example = "A `refund` tool is added once the customer signs in."
    in_diagnostics = True

    def word(self, verdict: Verdict, pattern: Pattern) -> Wording:
        if (change := verdict.blamed_change) is None:
            return self.wording
        subject = change.path if has_digests(change.subject) else one_line(change.subject)
        match How.RETURNED if pattern.flips_back and change.how is How.REMOVED else change.how:
            case how if how in _VERBS:
                return self.wording._replace(summary=f"The tool `{subject}` {_VERBS[how]}.")
            case How.EDITED:
                return self.wording._replace(
                    summary=f"The definition of the tool `{subject}` changed.",
                    advice=advice.REDEFINE_TOOL,
                )
            case How.VOLATILE:
                start = f"Take the {subject} out of the definition. To give its value, "
                summary = volatile_summary(change, "a tool definition", verdict, pattern)
                return Wording(summary, start + advice.SYSTEM_MESSAGE, start + advice.USER_MESSAGE)
            case How.FORKED:
                return Wording(
                    "A side call repeated the history under other tools and another system prompt.",
                    "Send the parent's tools and `system` unchanged, and append the side task as the last message.",
                )
        return self.wording

    def example(self) -> Example:
        return [call(3), call(4, tools=[tool("track"), tool("weigh"), tool("stamp")])]
