"""Verdicts, and what they add up to: by hour, by conversation and by group."""

from decimal import Decimal

from django.db import models

from inspector.conversations.models.calls import StoredCall
from inspector.engine.reports.sums import NANO
from inspector.projects.models import Project

# The start of a call without a time. It comes before every real one, and unlike null it sorts alike in all databases.
NO_TIME = -3600 * 10.0**8
# The conditions of partial indexes. A query uses such an index only if it repeats the condition.
HAS_FINDING = models.Q(finding__gt="")
HAS_EVENTS = models.Q(events__gt="")
IN_TIME_INDEX = models.Q(started__gte=NO_TIME)
# The list's usual order, with unpriced conversations last. SQLite cannot index `NULLS LAST`, nor a parameter.
MOST_AVOIDABLE_FIRST = models.Func("avoidable_nano", template="COALESCE(%(expressions)s, -9000000000000000000)").desc()


def to_nano(amount: Decimal | None) -> int | None:
    """Money is kept in whole billionths of a dollar, since SQLite would add decimals as floats."""
    return None if amount is None else round(amount * NANO)


def from_nano(amount: int | None) -> Decimal | None:
    return None if amount is None else Decimal(amount) / NANO


class Summed(models.Model):
    """A column for each field of the engine's `Sums`. Only `storage/verdicts.py` writes to these tables."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    calls = models.IntegerField()
    misses = models.IntegerField()
    errors = models.IntegerField()
    billed = models.IntegerField()
    priced = models.IntegerField()
    unpriced = models.IntegerField()
    estimated = models.IntegerField()
    with_bodies = models.IntegerField()
    follows = models.IntegerField()
    flips_back = models.IntegerField()
    other_misses = models.IntegerField()
    uncached = models.BigIntegerField()
    read = models.BigIntegerField()
    written = models.BigIntegerField()
    written_1h = models.BigIntegerField()
    output = models.BigIntegerField()
    paid_again = models.BigIntegerField()
    written_again = models.BigIntegerField()
    uncached_again = models.BigIntegerField()
    cost_nano = models.BigIntegerField()
    avoidable_nano = models.BigIntegerField()
    hour_offset_nano = models.BigIntegerField()
    read_nano = models.BigIntegerField()
    first_written_nano = models.BigIntegerField()
    again_nano = models.BigIntegerField()
    new_uncached_nano = models.BigIntegerField()
    output_nano = models.BigIntegerField()
    hour_saves_nano = models.BigIntegerField()
    hour_adds_nano = models.BigIntegerField()
    hour_paid_nano = models.BigIntegerField()
    hour_kept_nano = models.BigIntegerField()
    gaps_1m = models.IntegerField()
    gaps_5m = models.IntegerField()
    gaps_15m = models.IntegerField()
    gaps_1h = models.IntegerField()
    gaps_longer = models.IntegerField()
    expiries_1m = models.IntegerField()
    expiries_5m = models.IntegerField()
    expiries_15m = models.IntegerField()
    expiries_1h = models.IntegerField()
    expiries_longer = models.IntegerField()

    class Meta:
        abstract = True


class SummedByKind(Summed):
    """What sums of calls are kept apart by."""

    model = models.CharField(max_length=200)
    finding = models.CharField(max_length=120, blank=True)
    application = models.BigIntegerField(default=0)
    labels = models.BigIntegerField()  # The id of a set of labels, or 0 for none. See `labels.py`.

    class Meta:
        abstract = True


class StoredVerdict(SummedByKind):
    """Derived: one call's verdict, and what it adds to the sums."""

    call = models.OneToOneField(StoredCall, models.CASCADE, primary_key=True, related_name="verdict")
    conversation = models.BigIntegerField()
    started = models.FloatField()  # In seconds since 1970, or `NO_TIME`.
    hour = models.IntegerField()
    outcome = models.CharField(max_length=1)
    events = models.CharField(max_length=500, default="")  # With a space between two.
    data = models.BinaryField()

    class Meta:
        indexes = [
            models.Index(fields=["conversation"], name="verdicts_by_conversation"),
            # Partial, or SQLite would walk all of it for any query that sorts a few of a project's verdicts by time.
            models.Index(fields=["project", "started", "call"], condition=IN_TIME_INDEX, name="verdicts_in_order"),
            models.Index(
                fields=["project", "finding", "started", "call"], condition=HAS_FINDING, name="misses_in_order"
            ),
            models.Index(
                fields=["project", "finding", "-avoidable_nano", "started", "call"],
                condition=HAS_FINDING,
                name="dearest_misses",
            ),
            models.Index(
                fields=["project", "finding", "application", "events"],
                condition=HAS_EVENTS,
                name="verdicts_after_events",
            ),
        ]

    def __str__(self) -> str:
        return f"Verdict on call {self.call_id}"


class HourSums(SummedByKind):
    """The calls that started in one hour. They outlive retention, so this table can never be made anew."""

    hour = models.IntegerField()  # Since 1970. Calls without a time have the hour of `NO_TIME`.

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "hour", "model", "finding", "application", "labels"], name="one_sum_per_hour"
            )
        ]
        indexes = [models.Index(fields=["labels"], condition=models.Q(labels__gt=0), name="hours_by_labels")]

    def __str__(self) -> str:
        return f"Hour {self.hour}"


class ExpiredHour(models.Model):
    """An application's hour whose calls retention has begun to delete.

    Nothing is left by which to know those calls again. So that a log that is imported twice does not count twice, the
    hour's sums keep no call that was stored after this.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    hour = models.IntegerField()
    application = models.BigIntegerField()
    last_call = models.BigIntegerField()
    is_demo = models.BooleanField(default=False)  # Its sums go when the demo does.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "hour", "application"], name="an_hour_expires_once")]

    def __str__(self) -> str:
        return f"Hour {self.hour}, expired"


class ConversationSums(SummedByKind):
    """Derived: the calls of one conversation."""

    conversation = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["conversation", "model", "finding", "application", "labels", "project"],
                name="one_sum_per_conversation",
            )
        ]
        indexes = [
            models.Index(fields=["project", "finding", "conversation"], condition=HAS_FINDING, name="with_finding")
        ]

    def __str__(self) -> str:
        return f"Sums of conversation {self.conversation}"


class GroupSums(Summed):
    """Derived: the calls to one model in all conversations that the list's filters cannot tell apart.

    A conversation counts under the empty `finding`, and again, with all its calls, under each finding that it has.
    """

    finding = models.CharField(max_length=120, blank=True)
    first_model = models.CharField(max_length=200)
    has_misses = models.BooleanField()
    has_errors = models.BooleanField()
    has_several = models.BooleanField()
    synthetic = models.BooleanField()
    model = models.CharField(max_length=200)
    conversations = models.IntegerField()  # Each is counted in the row of its first model.

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=[
                    *("project", "finding", "first_model", "has_misses", "has_errors", "has_several"),
                    *("synthetic", "model"),
                ],
                name="one_sum_per_group",
            )
        ]

    def __str__(self) -> str:
        return f"Sums of {self.conversations} conversations"


class Conversation(models.Model):
    """Derived. Its id is that of its first call, even once that is deleted. Its URL takes any of its calls' ids too."""

    id = models.BigIntegerField(primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="conversations", db_index=False)
    calls = models.PositiveIntegerField()
    misses = models.PositiveIntegerField()
    errors = models.PositiveIntegerField()
    unpriced = models.PositiveIntegerField()
    prompt = models.BigIntegerField()
    read = models.BigIntegerField()
    paid_again = models.BigIntegerField()
    cost_nano = models.BigIntegerField(null=True)
    avoidable_nano = models.BigIntegerField(null=True)
    estimated = models.BooleanField()
    started = models.DateTimeField(null=True)
    ended = models.DateTimeField(null=True)
    outcomes = models.CharField(max_length=60)  # A letter a call, or for a run of calls. See `Outcome`.
    last_call_id = models.BigIntegerField()
    # The first call that is left, and what it tells.
    first_call_id = models.BigIntegerField()
    synthetic = models.BooleanField()
    model = models.CharField(max_length=200)
    timeline = models.CharField(max_length=64, blank=True)
    file = models.CharField(max_length=200)
    title = models.CharField(max_length=700)

    class Meta:
        indexes = [
            models.Index(fields=["project", "started", "ended"], name="conversations_in_order"),
            models.Index(
                "project",
                MOST_AVOIDABLE_FIRST,
                models.F("calls").desc(),
                models.F("id").desc(),
                name="dearest_conversations",
            ),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def cost(self) -> Decimal | None:
        return from_nano(self.cost_nano)

    @property
    def avoidable(self) -> Decimal | None:
        return from_nano(self.avoidable_nano)
