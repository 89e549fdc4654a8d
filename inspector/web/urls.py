from django.urls import include, path

from inspector.web import deletion, health

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("", include("inspector.projects.urls")),
    path("", include("inspector.experiments.urls")),
    path("p/<slug:project>/", include("inspector.conversations.urls")),
    path("p/<slug:project>/", include("inspector.reviews.urls")),
    path("p/<slug:project>/logs/<int:upload>/delete/", deletion.delete_upload, name="delete-upload"),
    path("p/<slug:project>/conversations/<int:call>/delete/", deletion.delete_conversation, name="delete-conversation"),
]

handler500 = "inspector.web.errors.server_error"
