from django.urls import include, path

from inspector.web import health

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("", include("inspector.projects.urls")),
]
