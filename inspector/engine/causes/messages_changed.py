from inspector.engine.diff.volatile import URL_SIGNATURE
from inspector.engine.examples import Example, call, history, message
from inspector.engine.jsondata import as_dict
from inspector.engine.misses.cause import Order, Pattern, Wording, check
from inspector.engine.misses.content import ContentCause, volatile_summary
from inspector.engine.misses.evidence import Evidence, Miss
from inspector.engine.verdict import How, Verdict

_CLEARED = Wording(
    "The API cleared old content, as `context_management` asks.",
    "Each clearing rewrites the cache. Raise its trigger and `clear_at_least`, so that it clears rarely and much.",
)
_SIGNED_ANEW = Wording(
    "A URL in an earlier message was signed anew.",
    "Sign it once, for as long as a conversation lasts, and send that same URL again. "
    "Or send the file itself, as base64 or by its `file_id`.",
)


class MessagesChanged(ContentCause):
    name = "messages_changed"
    label = "history edited"
    wording = Wording("History that was already sent was edited.", "Store what was sent and send it again unchanged.")
    for_example = "You shorten an old tool result to save tokens."
    why_no_fix = "Undoing the edit would change what the model is told, and only you know if it was meant."
    in_diagnostics = True

    @check(Order.REPORTED)
    def cleared_by_the_api(self, evidence: Evidence) -> Miss | None:
        cleared = as_dict(evidence.call.reply.get("context_management")).get("applied_edits")
        return evidence.lost_to(None) if cleared else None

    def word(self, verdict: Verdict, pattern: Pattern) -> Wording:
        change, advice = verdict.blamed_change, self.wording.advice
        if change is None:
            # A change that the request does not show was the server's doing.
            return _CLEARED if verdict.predicted else self.wording
        match change.how:
            case How.VOLATILE if change.subject == URL_SIGNATURE:
                return _SIGNED_ANEW
            case How.VOLATILE:
                return Wording(volatile_summary(change, "an earlier message", verdict, pattern), advice)
            case How.REMOVED:
                return Wording("A block was removed from the history.", advice)
            case How.ADDED:
                return Wording("A block was inserted into the history.", f"Only append. {advice}")
        return self.wording

    def example(self) -> Example:
        edited = history(4)
        edited[1] = message("assistant", "Shortened.")
        return [call(3), call(4, messages=edited)]
