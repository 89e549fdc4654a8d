"""Keep five-minute entries alive with calls that generate nothing."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from math import inf
from typing import NamedTuple

from inspector.engine.analysis import Analysis
from inspector.engine.cache.lookup import LIFETIME
from inspector.engine.calls.call import Call
from inspector.engine.calls.usage import Usage
from inspector.engine.figures import duration
from inspector.engine.fixing.bill import Bill
from inspector.engine.jsondata import as_dict
from inspector.engine.policies.costs import Send, billed, policy_bills, usages
from inspector.engine.policies.places import Places
from inspector.engine.policies.search import USUAL
from inspector.engine.pricing.prices import input_cost, prices_for, saving_if_read
from inspector.engine.rewrite.groups import applications_of

INTERVAL = 270
# Enough to bridge an hour.
MOST_REPEATS = 13


class _Pause(NamedTuple):
    call: int  # The one before it.
    seconds: float
    resend: Decimal  # What one keep-alive call costs.
    rewrite: Decimal  # What an expiry costs.

    def calls(self, most: int) -> int:
        return int(min(most, self.seconds / INTERVAL))

    def gain(self, most: int) -> Decimal:
        """Roughly, to choose the number of repeats. The bill comes from the cache model."""
        bridged = LIFETIME["5m"] < self.seconds <= most * INTERVAL + LIFETIME["5m"]
        return (self.rewrite if bridged else 0) - self.resend * self.calls(most)


def keep_alive(simulation: Analysis, places: Places) -> tuple[int, Bill]:
    """How many times in a row an idle prompt is best resent, and the bill with those calls in it.

    The sender cannot know that a conversation is over, so it pays for them after the last call too.
    """
    pauses = list(_pauses(simulation, places))
    repeats = max(range(1, MOST_REPEATS + 1), key=lambda most: sum(pause.gain(most) for pause in pauses))
    extra = _pings(pauses, repeats)
    sends = sorted([*billed(simulation), *extra], key=lambda s: (simulation.verdicts[s.call].started or 0) + s.delay)
    return repeats, policy_bills(simulation, places, [USUAL], sends)[USUAL]


def pings(simulation: Analysis, places: Places, repeats: int) -> list[Send]:
    return _pings(_pauses(simulation, places), repeats)


def has_thinking_budget(call: Call) -> bool:
    """The API then refuses `max_tokens: 0`, and each keep-alive call would pay for its thinking."""
    return as_dict(call.settings.get("thinking")).get("type") == "enabled"


def keep_alive_rule(repeats: int) -> str:
    often = "once" if repeats == 1 else f"up to {repeats} times in a row"
    return f"After {duration(INTERVAL)} without a call, resend the last one with `max_tokens: 0`, {often}."


def _pings(pauses: Iterable[_Pause], repeats: int) -> list[Send]:
    return [Send(pause.call, INTERVAL * (number + 1)) for pause in pauses for number in range(pause.calls(repeats))]


def _pauses(simulation: Analysis, places: Places) -> Iterator[_Pause]:
    idle = dict(_idle_times(simulation, places))
    sends = [send for send in billed(simulation) if idle.get(send.call, 0) > INTERVAL]
    for (index, _), (_, call, usage) in zip(sends, usages(simulation, places, [USUAL], sends), strict=True):
        if usage.cached and not has_thinking_budget(call) and (prices := prices_for(call, usage.prompt)):
            resend = input_cost(Usage(uncached=usage.uncached, read=usage.cached), prices)
            yield _Pause(index, idle[index], resend, saving_if_read(usage.cached, Usage(written=usage.cached), prices))


def _idle_times(simulation: Analysis, places: Places) -> Iterator[tuple[int, float]]:
    """From each call to the next of its conversation, or of its application where each call stands alone."""
    for application in applications_of(simulation):
        following: dict[int, float] = {}
        for verdict in (simulation.verdicts[index] for index in reversed(application)):
            stream = verdict.conversation if places.converses(verdict.call) else -1
            if verdict.started and not verdict.failed:
                yield verdict.call, following.get(stream, inf) - verdict.started
                following[stream] = verdict.started
