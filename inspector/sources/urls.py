from django.urls import path

from inspector.sources import endpoints, views

urlpatterns = [
    path("v1/calls", endpoints.calls, name="send-calls"),
    path("v1/traces", endpoints.traces, name="send-traces"),
    path("v1/logs", endpoints.logs, name="send-logs"),
    path("p/<slug:project>/logs/sources/", views.source_list, name="sources"),
]
