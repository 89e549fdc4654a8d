from django.urls import include, path

from inspector.experiments.views import editor, export, listing, runs, traffic

_routes = [
    path("", listing.experiments, name="experiments"),
    path("draft/<int:call>/", listing.draft_call, name="draft-call"),
    path("try-fix/", listing.try_fix, name="try-fix"),
    path("best-layout/", listing.best_layout, name="best-layout"),
    path("<int:experiment>/", listing.show, name="experiment"),
    path("<int:experiment>/delete/", listing.delete, name="delete-experiment"),
    path("<int:experiment>/blocks/", editor.blocks, name="draft-blocks"),
    path("<int:experiment>/block/", editor.block, name="draft-block"),
    path("<int:experiment>/edit/", editor.edit, name="edit-draft"),
    path("<int:experiment>/apply-to-all/", editor.apply_to_all_calls, name="apply-to-all"),
    path("<int:experiment>/variants/", traffic.change, name="change-variants"),
    path("<int:experiment>/simulate/", runs.simulate, name="resend-simulated"),
    path("<int:experiment>/live/", runs.prepare, name="prepare-run"),
    path("<int:experiment>/script/", runs.prepare_script, name="prepare-script"),
    path("variants/<int:variant>/", export.page, name="take-home"),
    path("variants/<int:variant>/resend.py", export.python, name="download-python"),
    path("variants/<int:variant>/resend.sh", export.curl, name="download-curl"),
    path("variants/<int:variant>/fixed.jsonl", export.log, name="download-fixed-log"),
    path("runs/<int:run>/", runs.show, name="run"),
    path("runs/<int:run>/confirm/", runs.confirm, name="confirm-run"),
    path("runs/<int:run>/script.py", runs.script, name="download-script"),
    path("runs/<int:run>/result/", runs.take_result, name="import-result"),
    path("runs/<int:run>/cancel/", runs.cancel, name="cancel-run"),
    path("runs/<int:run>/go-on/", runs.go_on, name="go-on-with-run"),
]

urlpatterns = [path("p/<slug:project>/experiments/", include(_routes))]
