from django.urls import path

from inspector.sources import endpoints

urlpatterns = [
    path("v1/calls", endpoints.calls, name="send-calls"),
]
