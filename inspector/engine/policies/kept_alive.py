"""A simulation with keep-alive calls in it, told by the logged calls alone, so that it can stand beside others."""

from copy import copy
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from msgspec import structs

from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Call
from inspector.engine.figures import counted, dollars
from inspector.engine.policies.costs import Send
from inspector.engine.policies.keep_alive import has_thinking_budget, pings
from inspector.engine.policies.places import places_in
from inspector.engine.verdict import Verdict

# What a warmer cache changes in a verdict. The rest says where the call stands among the logged ones.
_FROM_THE_CACHE = (
    *("predicted", "billed", "read_through", "slots_read", "positions", "entries", "notes"),
    *("changes", "cause", "place", "paid_again", "idle", "refreshed", "revised", "by_hindsight", "own_blame"),
    *("cost", "input_cost", "predicted_input_cost", "avoidable", "cold_cost", "hour_offset"),
)


class KeptAlive(NamedTuple):
    simulation: Analysis  # The input cost of each call includes that of the pings which repeat it.
    repeated: int  # Calls.
    notes: list[str]


def kept_alive(simulation: Analysis, repeats: int) -> KeptAlive:
    extra = pings(simulation, places_in(simulation), repeats)
    sends = [*map(Send, range(len(simulation.calls))), *extra]
    sends.sort(key=lambda send: (simulation.verdicts[send.call].started or 0) + send.delay)
    replayed = simulation.simulate(_sent(simulation.calls[send.call], send.delay) for send in sends)
    verdicts, spent = list(simulation.verdicts), Decimal(0)
    for send, verdict in zip(sends, replayed.verdicts, strict=True):
        own = verdicts[send.call]
        if not send.delay:
            verdicts[send.call] = _warmed(own, verdict)
        elif verdict.input_cost and own.input_cost is not None:
            verdicts[send.call] = structs.replace(own, input_cost=own.input_cost + verdict.input_cost)
            spent += verdict.input_cost
    result = copy(simulation)
    result.verdicts = verdicts
    cost = f" for ≈ {dollars(spent)}, which the input cost includes" if spent else ""
    notes = [f"It sends {counted(len(extra), 'ping')}{cost}. The map shows only the logged calls."]
    if thinking := sum(map(has_thinking_budget, simulation.calls)):
        notes.append(f"{counted(thinking, 'call')}: not repeated, since a thinking budget rules out `max_tokens: 0`.")
    return KeptAlive(result, len({send.call for send in extra}), notes)


def _sent(call: Call, delay: int) -> Call:
    return replace(call, started=call.started + timedelta(seconds=delay)) if delay and call.started else call


def _warmed(own: Verdict, replayed: Verdict) -> Verdict:
    if replayed.billed == own.billed:
        return own
    return structs.replace(own, **{name: getattr(replayed, name) for name in _FROM_THE_CACHE})
