from inspector.engine.examples import Example, call
from inspector.engine.misses.cause import Order, Wording, check
from inspector.engine.misses.content import ContentCause
from inspector.engine.misses.evidence import Evidence, Miss


class ModelChanged(ContentCause):
    """The response's model counts, so a fallback shows."""

    name = "model_changed"
    wording = Wording(
        "The model changed.",
        "Each model has its own cache. Keep a conversation on one model, or switch when its cache is cold anyway.",
    )
    for_example = "A router sends the fourth turn to a cheaper model."
    why_no_fix = "Each model has its own cache, and which one answers is your choice."
    in_diagnostics = True

    @check(Order.CONTENT)
    def in_usage(self, evidence: Evidence) -> Miss | None:
        miss, earlier = evidence.shortfall, evidence.earlier
        if evidence.usage_only and miss and earlier and earlier.model != evidence.call.model.id:
            return miss._replace(place="model")
        return None

    def example(self) -> Example:
        return [call(3), call(4, model="claude-sonnet-4-6")]
