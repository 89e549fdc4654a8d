"""What a run sends, fixed before it starts. It is stored as JSON, so only add to it."""

from decimal import Decimal

from msgspec import Struct

from inspector.engine.calls.platforms import CLAUDE_API

BEDROCK, MANTLE, VERTEX, FOUNDRY = "bedrock_runtime", "bedrock_mantle", "google_vertex", "foundry"
PLATFORMS = {
    CLAUDE_API: "the Claude API",
    BEDROCK: "Amazon Bedrock",
    MANTLE: "Amazon Bedrock Mantle",
    VERTEX: "Google Vertex AI",
    FOUNDRY: "Microsoft Foundry",
}

# Raise this when live runs get a new safeguard. A run that was prepared without it is then no longer sent.
CHECKS = 1

SENT_TWICE = (
    "No earlier call is like this one, so it is sent twice. "
    "That shows whether it is cached, but not what its next turn reads."
)
NO_PINGS = (
    "A live run neither waits nor sends keep-alive pings. It shows that the API takes these breakpoints and reads "
    "from them. Only the simulation shows what the pings cost and save."
)


class Place(Struct, frozen=True, omit_defaults=True):
    """Where a run goes. A script's place is only a platform, since the rest comes with its user's credentials."""

    platform: str = CLAUDE_API
    region: str = ""
    project_id: str = ""
    resource: str = ""

    @property
    def name(self) -> str:
        return PLATFORMS[self.platform] + (f" ({self.region})" if self.region else "")


class RunVariant(Struct, frozen=True, omit_defaults=True, rename={"id": "variant"}):
    """The original, or a variant as it stood."""

    name: str
    id: int | None = None
    version: int = 0
    steps: tuple[str, ...] = ()
    keeps_alive: bool = False


class Send(Struct, frozen=True, rename={"variant": "side"}):
    trial: int
    variant: int  # Among the plan's variants.
    turn: int  # 0 is the call that warms the cache.
    call_id: int
    most_tokens: int = 0
    most_cost: Decimal | None = None
    model: str = ""  # As a cloud spells it.


_STORED_AS = {"variants": "sides", "warnings": "cautions", "with_longer_ttl": "outlasting"}


class Plan(Struct, frozen=True, omit_defaults=True, rename=_STORED_AS):
    variants: tuple[RunVariant, ...]
    sends: tuple[Send, ...]  # In order, and one for each of the run's calls.
    notes: tuple[str, ...] = ()  # How the calls differ from the logged ones.
    warnings: tuple[str, ...] = ()  # What may cost more, fail, or not show.
    refusal: str = ""  # Why the API would refuse the edit, where the run cannot find that out.
    with_longer_ttl: tuple[int, ...] = ()  # Among the variants, where the log has a pause that the run has not.
    objections: tuple[str, ...] = ()  # Why a live run should not be sent. Only an explicit override sends it.
    allowance: str = ""  # What the highest cost assumes of server tools.
    workspace: str = ""
    checks: int = 0  # The `CHECKS` that a live run has passed.
    place: Place = Place()
    # For a script: what tells its result from any other, and the random name that begins each variant's prompts.
    script_id: str = ""
    prefixes: tuple[str, ...] = ()

    @property
    def models(self) -> list[str]:
        return sorted({send.model for send in self.sends if send.model})

    @property
    def trials(self) -> int:
        return self.sends[-1].trial + 1

    @property
    def turns(self) -> int:
        """How many calls follow the warming one."""
        return self.sends[-1].turn

    @property
    def calls_each(self) -> int:
        """Of one variant in one trial."""
        return self.turns + 1

    @property
    def most_tokens(self) -> int:
        return sum(send.most_tokens for send in self.sends)

    @property
    def most_cost(self) -> Decimal | None:
        costs = [send.most_cost for send in self.sends if send.most_cost is not None]
        return sum(costs, Decimal(0)) if len(costs) == len(self.sends) else None
