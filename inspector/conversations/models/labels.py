"""The labels of verdicts. All is derived, and only `storage/labels.py` writes it.

Labels with few values, such as a release, make up a call's *set*, which sums are kept apart by. Those with many, such
as a customer, are noted *per call*. A set's id and a label's are hashes of what they hold.
"""

from django.db import models

from inspector.conversations.models.verdicts import StoredVerdict, Summed
from inspector.projects.models import Project


class LabelName(models.Model):
    """A name that sets hold, or held until it had too many values. Any other is noted per call."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    name = models.TextField()
    in_sets = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_row_per_label_name")]

    def __str__(self) -> str:
        return self.name


class SetLabel(models.Model):
    """One label of a set. It lives while any `HourSums` has that set."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    label_set = models.BigIntegerField()
    name = models.TextField()
    value = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["label_set", "name"], name="one_value_per_name")]
        indexes = [models.Index(fields=["project", "name", "value"], name="sets_by_label")]

    def __str__(self) -> str:
        return f"{self.name}={self.value}"


class LabelSums(Summed):
    """A label that is noted per call, with the sums of its calls. It goes with the last of them."""

    id = models.BigIntegerField(primary_key=True)
    name = models.TextField()
    value = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["project", "name", "value"], name="sums_by_label")]

    def __str__(self) -> str:
        return f"{self.name}={self.value}"


class CallLabel(models.Model):
    pk = models.CompositePrimaryKey("verdict", "label")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False, db_constraint=False)
    verdict = models.ForeignKey(
        StoredVerdict, models.DO_NOTHING, related_name="own_labels", db_index=False, db_constraint=False
    )
    label = models.ForeignKey(LabelSums, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)

    class Meta:
        indexes = [models.Index(fields=["label", "verdict"], name="calls_by_label")]

    def __str__(self) -> str:
        return f"A label of call {self.verdict_id}"
