from inspector.experiments import traffic
from inspector.experiments.drafts import open_draft
from inspector.experiments.resending import resend_simulated


def samples(project):
    """On the calls that the conversations' samples have stored."""
    draft = open_draft(project, project.calls.latest("pk").pk, "")
    variant = draft.variants.get()
    return {
        "experiment": draft.pk,
        "variant": variant.pk,
        "run": resend_simulated(draft, variant).pk,
        "change-variants:experiment": traffic.start(project, "All traffic", None, "").pk,
    }
