from inspector.experiments import traffic
from inspector.experiments.drafts import open_draft
from inspector.experiments.live.planning import plan_run
from inspector.experiments.resending import resend_simulated
from inspector.experiments.variant_calls import calls_by_variant


def samples(project):
    """On the calls that the conversations' samples have stored."""
    draft = open_draft(project, project.calls.latest("pk").pk, "")
    variant = draft.variants.get()
    script = plan_run(
        draft, draft.call_ids, calls_by_variant(draft, [variant], [0, 1]), trials=1, cheap=False, elsewhere=True
    )
    return {
        "download-script:run": script.pk,
        "import-result:run": script.pk,
        "experiment": draft.pk,
        "variant": variant.pk,
        "run": resend_simulated(draft, variant).pk,
        "change-variants:experiment": traffic.start(project, "All traffic", None, "").pk,
    }
