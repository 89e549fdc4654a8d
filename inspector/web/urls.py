from django.urls import include, path

from inspector.conversations.views import uploads
from inspector.web import deletion, health, project_deletion, retention_setting

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("start/<secret>/", uploads.starter_link, name="starter-link"),
    path("", include("inspector.projects.urls")),
    path("", include("inspector.recorder.urls")),
    path("", include("inspector.sources.urls")),
    path("", include("inspector.experiments.urls")),
    path("", include("inspector.alerts.urls")),
    path("", include("inspector.api.urls")),
    path("p/<slug:project>/", include("inspector.conversations.urls")),
    path("p/<slug:project>/", include("inspector.reviews.urls")),
    path("p/<slug:project>/usage/", include("inspector.usage.urls")),
    path("p/<slug:project>/gateway/", include("inspector.gateway.urls")),
    path("p/<slug:project>/logs/<int:upload>/delete/", deletion.delete_upload, name="delete-upload"),
    path("p/<slug:project>/conversations/<int:call>/delete/", deletion.delete_conversation, name="delete-conversation"),
    path("p/<slug:project>/settings/retention/", retention_setting.set_retention, name="set-retention"),
    path("p/<slug:project>/settings/delete/", project_deletion.delete_project, name="delete-project"),
]

handler500 = "inspector.web.errors.server_error"
