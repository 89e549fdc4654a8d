"""What a call cost, and how much of that was avoidable."""

from decimal import Decimal

from inspector.engine.cache import LIFETIME
from inspector.engine.call import Call
from inspector.engine.causes import Miss
from inspector.engine.pricing import call_cost, hour_surcharge, input_cost, prices_for, saving_if_read
from inspector.engine.verdict import Cause, Verdict


def charge(verdict: Verdict, call: Call, miss: Miss | None) -> None:
    """Enter the miss and the money in a verdict whose `billed` is known."""
    usage = verdict.billed
    if miss:
        verdict.cause, verdict.place, verdict.paid_again = miss.cause, miss.place, miss.tokens
        verdict.idle = verdict.idle if miss.idle is None else miss.idle
    verdict.hour_paid = min(verdict.hour_paid, usage.read + verdict.paid_again)
    if (prices := prices_for(call, usage.prompt)) is None:
        return
    verdict.cost, verdict.input_cost = call_cost(call, usage), input_cost(usage, prices)
    verdict.predicted_input_cost = input_cost(verdict.predicted, prices) if verdict.predicted else None
    verdict.avoidable = Decimal(0)
    # Nothing could have cached too short a prefix, or kept one for more than an hour.
    if miss is None or miss.cause is Cause.BELOW_MINIMUM or (miss.idle or 0) > LIFETIME["1h"]:
        return
    saving = saving_if_read(miss.tokens, usage, prices)
    if miss.too_late:
        # A longer lifetime would have made every write since the last expiry dearer.
        held = max(usage.cached, usage.read + miss.tokens)
        saving -= hour_surcharge(max(0, held - verdict.hour_paid), prices)
        verdict.hour_paid = held
    verdict.avoidable = max(Decimal(0), saving)
