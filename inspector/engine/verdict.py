"""What the analysis says about one call."""

from decimal import Decimal
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct, field

from inspector.engine.cache.lookup import Entry
from inspector.engine.cache.sizes import Anchor
from inspector.engine.calls.request import Ttl
from inspector.engine.calls.usage import Usage
from inspector.engine.jsondata import key_of
from inspector.engine.validation import Problem

_label_key = lru_cache(maxsize=1024)(key_of)


class ChangeKind(StrEnum):
    """What differs between two requests. The cause of the same name answers for it."""

    MODEL_CHANGED = "model_changed"
    SETTING_CHANGED = "setting_changed"
    TOOLS_CHANGED = "tools_changed"
    TOOLS_REORDERED = "tools_reordered"
    KEY_ORDER_CHANGED = "key_order_changed"
    SYSTEM_CHANGED = "system_changed"
    MESSAGES_CHANGED = "messages_changed"
    MESSAGES_REORDERED = "messages_reordered"
    HISTORY_TRIMMED = "history_trimmed"
    THINKING_DROPPED = "thinking_dropped"


class Note(StrEnum):
    FIRST_USE = "first_use"
    COMPACTION = "compaction"
    SERVER_TOOLS = "server_tools"
    WARM_BEFORE_LOG = "warm_before_log"


class How(StrEnum):
    EDITED = "edited"
    ADDED = "added"
    REMOVED = "removed"
    MOVED = "moved"
    VOLATILE = "volatile"  # Only a time, an id or the like differs.
    GREW = "grew"  # Text was appended to `system`.
    HOISTED = "hoisted"  # A system message left `messages` for `system`.
    RETURNED = "returned"  # A tool that had left came back.
    FORKED = "forked"  # The same history under other tools and another system prompt.
    SUMMARISED = "summarised"
    BY_GATEWAY = "by_gateway"  # A gateway keeps the billing line that the API would have dropped.
    BY_SERVER = "by_server"  # The request is intact; the API cleared part of it.


class Change(Struct, frozen=True, omit_defaults=True):
    """One difference from the reference call."""

    cause: ChangeKind
    path: str
    how: How = How.EDITED
    slot: int = -1  # Where it takes effect in this call.
    earlier_slot: int = -1  # Its counterpart in the reference call, if it has one.
    subject: str = ""  # The tool's name, or the kind of volatile value.
    field: str = ""  # Where in the block, such as `input_schema.properties`.
    character: int | None = None  # From 0, in that field's text.
    before: str = ""
    after: str = ""
    hashed: bool = False  # What differs is digests. Then nothing is quoted, and `character` is only about right.
    line: int = 0  # From 1, in hashed text.

    @property
    def position(self) -> str:
        """Such as "character 12", or "line 3" in hashed text. Empty if there is none to give."""
        if self.hashed:
            return f"line {self.line:,}" if self.line else ""
        return "" if self.character is None else f"character {self.character + 1:,}"


class TokenPositions(Struct, frozen=True, omit_defaults=True):
    """Places along a call's row of the prefix map, in tokens."""

    tools_end: int = 0
    system_end: int = 0
    breakpoints: tuple[tuple[int, Ttl], ...] = ()
    change: int | None = None
    events: tuple[tuple[int, str], ...] = ()  # Mid-conversation changes that arrive with this call.


class Revision(Struct, frozen=True, omit_defaults=True):
    """What a later call shows about an earlier one. It takes the place of any cause that the earlier one had."""

    call: int  # The earlier one.
    avoidable: Decimal | None = None
    tokens: int = 0  # Paid for again.
    place: str | None = None
    withdraws: bool = False  # The call is not to blame for this cause, whatever other revisions say.
    cause: str = ""  # Filled in with the name of the cause that returned it,
    by: tuple[float, int] = (0, 0)  # and with the later call's `order`.


class Stretch(Struct, frozen=True, omit_defaults=True):
    """Blocks of a prompt, or a part of one block's text, that stand behind a change. The first three are slots."""

    changed: int
    first: int
    last: int
    start: int = 0  # Characters.
    end: int = 0  # 0 for whole blocks.


class RepeatedText(Struct, frozen=True, omit_defaults=True):
    """A long text that an earlier call also sent, behind something else."""

    earlier: int
    stretch: Stretch
    tokens: int
    first_words: str
    calls: int  # How many have sent it, counted only as far as that matters.
    after_a_gap: bool = False  # Only a TTL of an hour would have kept it, at some time in this run of calls.
    waiting: tuple[Revision, ...] = ()  # Their misses, until there are enough of them to blame.


class WriteTally(Struct, frozen=True, omit_defaults=True):
    """Whether the writes of first calls that begin alike are ever read."""

    key: int
    excused: int = 0  # How many more may go unread.
    unread: tuple[Revision, ...] = ()  # The latest of the others.
    shared: int = 0  # Of the call that wrote: how many slots it has in common with earlier ones,
    tokens: int = 0  # and what it wrote after them.
    of_strangers: bool = False  # Its calls have nothing in common but their model and `max_tokens`.


class Blame(Struct, frozen=True):
    """The fields of a verdict that a revision replaces."""

    cause: str | None
    place: str | None
    paid_again: int
    avoidable: Decimal | None


class Write(NamedTuple):
    tokens: int
    started: float
    lifetime: float


class ColdRun(Struct, frozen=True, omit_defaults=True):
    """The calls up to one that wrote and read nothing, since the last that read. See `misses/cold_runs.py`."""

    length: int
    began: float | None
    after_reads: bool = False
    recent: tuple[Write, ...] = ()
    cause: str = ""  # Once it has gone on for long enough.


class Verdict(Struct, omit_defaults=True):
    """Calls are named by ids that the caller of the replay chooses.

    It is stored under its fields' names, as are the structs in it: add fields with defaults, and rename none.
    """

    call: int
    conversation: int  # The id of its first call.
    turn: int = 0  # How many calls of its line of descent came before.
    started: float | None = None
    model: str = ""
    failed: bool = False  # Before anything was billed.
    error: str = ""  # What it ended with, if it failed or broke off later.
    reference: int | None = None  # The call it should have reused.
    follows: bool = False  # The reference is an earlier turn, not just a call with a like beginning.
    continues: int | None = None  # The call whose `thread` this one continues.
    app: str = ""  # Its `app` label.
    prompt: int = 0  # Equal for calls with like tools and system prompts. 0 without a request. See `applications/`.
    new_prompts: int = 0  # How many prompts of its sort in a row, up to its own, had not been sent before.
    prompt_is_guess: bool = False

    observed: Usage | None = None
    predicted: Usage | None = None
    billed: Usage = Usage()  # What the map draws: the first pass as reported, or else the prediction.
    read_through: str | None = None  # Predicted.
    slots_read: int = 0  # As reported, where there is usage.
    markers_ignored: bool = False  # Its breakpoints should have cached something, and nothing was read or written.

    changes: tuple[Change, ...] = ()  # In cache order: the first breaks the cache, the rest would once it is mended.
    cause: str | None = None  # The name of one of `engine/causes`.
    place: str | None = None  # The path that the cause is about.
    paid_again: int = 0
    idle: float | None = None  # Seconds since the lost entry, or else the reference, was last used.
    refreshed: int = 0  # After over five idle minutes: the tokens read that other calls had used within the last five.
    cold_cost: Decimal | None = None  # After an expiry: what the call cost more than it would have with a warm cache.
    events: tuple[str, ...] = ()  # Since its reference, the most specific first. See `misses/triggers.py`.
    client: str = ""  # The finished agent that made it, if any. See `finished_agents/`.
    diagnosed: bool = False  # The API's diagnostics name its cause.
    notes: tuple[Note, ...] = ()
    assumptions: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    positions: TokenPositions = field(default=TokenPositions(), name="bar")

    # Dollars; None for a model without prices. Without usage they are estimates, and leave out the output.
    cost: Decimal | None = None
    input_cost: Decimal | None = None
    predicted_input_cost: Decimal | None = None
    avoidable: Decimal | None = None
    hour_offset: Decimal = Decimal(0)  # What this call's writes take back from earlier expiries' avoidable money.

    # What later calls need to know of this one.
    anchors: tuple[Anchor, ...] = ()
    entries: tuple[Entry, ...] = ()
    ttl: Ttl = "5m"  # Of its last breakpoint.
    hour_balance: Decimal = Decimal(0)  # What a 1h TTL would have saved its conversation so far.
    shortest_prompt: int = 0  # Without bodies: of its conversation's earlier calls.
    cold_run: ColdRun | None = None
    departed_tools: tuple[str, ...] = ()
    repeated: RepeatedText | None = None
    first_write: WriteTally | None = None  # With this call's write counted.
    excuses: tuple[WriteTally, ...] = ()  # Those with a write that this call came back to.
    has_split_caches: bool = False  # Its conversation has shown that.
    unexplained: tuple[tuple[int, Revision], ...] = ()  # Its conversation's, each with the size of the missed entry.
    late_reads: int = 0  # Without bodies: how many of those entries were read after all.
    opening: int = 0  # How many messages its conversation began with, if more than one.
    beside: tuple[int, ...] = ()  # Other applications' conversations that were sent the same input.
    side_prompts: tuple[int, ...] = ()  # Keys that it leaves. See `threading/side_calls.py`.

    # See `misses/releases.py`.
    edits: int = 0  # How many conversations in a row have begun with an edited prompt.
    held_back: Revision | None = None
    may_be_release: bool = False

    # See `hindsight.py`.
    revises: tuple[Revision, ...] = ()
    revised: tuple[Revision, ...] = ()
    by_hindsight: bool = False  # Its cause comes from one of those,
    own_blame: Blame | None = None  # in place of this.

    @property
    def order(self) -> tuple[float, int]:
        """Sorts calls as they were replayed."""
        return self.started or 0, self.call

    @property
    def application(self) -> int:
        """The key of its application: 60 bits, and the same in every process."""
        own = self.prompt or (_label_key(f"by {self.client.partition('/')[0]}") if self.client else 0)
        return own ^ _label_key(self.app) if self.app else own

    @property
    def net_avoidable(self) -> Decimal | None:
        """The figure to add up."""
        return None if self.avoidable is None else self.avoidable - self.hour_offset

    @property
    def basis(self) -> str:
        """What its cause rests on."""
        return "seen" if self.predicted else "reported" if self.diagnosed else "inferred"

    @property
    def diverges_at(self) -> str | None:
        return self.changes[0].path if self.changes else None

    @property
    def change(self) -> Change | None:
        """The change that the cause is about, if it is about one."""
        return next((change for change in self.changes if change.path == self.place), None) if self.cause else None

    @property
    def blamed_change(self) -> Change | None:
        """That change, if it is itself the cause."""
        return change if (change := self.change) and change.cause == self.cause else None

    @property
    def mispredicted(self) -> bool:
        """The API read more or less than predicted, by over 2% of the prompt."""
        if self.observed is None or self.predicted is None:
            return False
        return abs(self.billed.read - self.predicted.read) > 0.02 * self.billed.prompt
