from inspector.engine.examples import Example, call, history
from inspector.engine.jsondata import as_dict, as_list
from inspector.engine.misses.cause import Order, Pattern, Wording, check
from inspector.engine.misses.content import ContentCause
from inspector.engine.misses.evidence import Evidence, Miss
from inspector.engine.verdict import How, Verdict


class ThinkingDropped(ContentCause):
    name = "thinking_dropped"
    wording = Wording("Earlier thinking blocks were left out.", "Send thinking blocks back untouched.")
    for_example = "You store only the text of each reply, and send that back."
    why_no_fix = "Whether the model should see its earlier thinking is your choice."

    @check(Order.REPORTED + 10)
    def dropped_by_the_api(self, evidence: Evidence) -> Miss | None:
        done = as_list(evidence.call.reply.get("input_transformations"))
        return evidence.lost_to(None) if any(as_dict(one).get("type") == "thinking_dropped" for one in done) else None

    def word(self, verdict: Verdict, pattern: Pattern) -> Wording:
        if (change := verdict.blamed_change) and change.how is How.BY_SERVER:
            return Wording(
                "The API stripped earlier thinking at a new user turn.",
                'Add `{"type": "clear_thinking_20251015", "keep": "all"}` to `context_management.edits` and send the '
                "beta `context-management-2025-06-27`, from the first call on. Or use a model that keeps its thinking.",
            )
        return self.wording

    def example(self) -> Example:
        kept = history(3)
        kept[1]["content"].insert(0, {"type": "thinking", "thinking": "Let me see. " * 80, "signature": "c2lnbmVk"})
        return [call(3, messages=kept), call(4)]
