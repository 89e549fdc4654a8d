"""What a run sends, fixed before it starts. It is stored as JSON, so only add to it."""

from decimal import Decimal

from msgspec import Struct

SENT_TWICE = (
    "No earlier call is like this one, so it is sent twice. "
    "That shows whether it is cached, but not what its next turn reads."
)


class Side(Struct, frozen=True, omit_defaults=True):
    """The original, or a variant as it stood."""

    name: str
    variant: int | None = None
    version: int = 0
    steps: tuple[str, ...] = ()


class Send(Struct, frozen=True):
    trial: int
    side: int
    turn: int  # 0 is the call that warms the cache.
    call_id: int
    most_tokens: int = 0
    most_cost: Decimal | None = None


class Plan(Struct, frozen=True, omit_defaults=True):
    sides: tuple[Side, ...]
    sends: tuple[Send, ...]  # In order, and one for each of the run's calls.
    notes: tuple[str, ...] = ()  # How the calls differ from the logged ones.
    cautions: tuple[str, ...] = ()  # What may cost more, fail, or not show.
    refusal: str = ""  # Why the API would refuse a simulated edit.
    outlasting: tuple[int, ...] = ()  # The sides with a longer TTL, where the log has a pause that the run has not.

    @property
    def trials(self) -> int:
        return self.sends[-1].trial + 1

    @property
    def turns(self) -> int:
        """How many calls follow the warming one."""
        return self.sends[-1].turn

    @property
    def most_tokens(self) -> int:
        return sum(send.most_tokens for send in self.sends)

    @property
    def most_cost(self) -> Decimal | None:
        costs = [send.most_cost for send in self.sends if send.most_cost is not None]
        return sum(costs, Decimal(0)) if len(costs) == len(self.sends) else None
