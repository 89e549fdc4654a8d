from django.db import models

from inspector.projects.models import Project

LONGEST_REASON = 500


class Acceptance(models.Model):
    """Someone's decision to live with a finding. It names the finding by its key, which a rebuild gives again."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="acceptances", db_index=False)
    finding = models.CharField(max_length=120)
    reason = models.CharField(max_length=LONGEST_REASON)
    by = models.CharField(max_length=150, blank=True)  # A name, so that it outlives the account.
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "finding"], name="one_acceptance_per_finding")]

    def __str__(self) -> str:
        return self.reason
