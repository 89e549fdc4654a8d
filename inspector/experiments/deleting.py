from django.contrib.auth.models import User
from django.db import transaction

from inspector.engine.edits import EditError
from inspector.experiments.models import Attempt, Experiment, Run
from inspector.projects.activity import ActivityKind, record_activity


@transaction.atomic
def delete_experiment(experiment: Experiment, user: User | None) -> None:
    """Of its live calls only the cost is kept, for the monthly cap."""
    runs = Run.objects.filter(experiment=experiment, live=True).defer("calls").select_for_update()
    if any(run.is_active for run in runs):
        raise EditError("A live run is under way. Cancel it first.")
    Attempt.objects.filter(run__experiment=experiment).update(response=None, verdict=None, problem="")
    record_activity(experiment.project, user, ActivityKind.DELETION, f"Deleted experiment {experiment.pk}")
    experiment.delete()
