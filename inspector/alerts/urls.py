from django.urls import include, path

from inspector.alerts.views import destinations, listing, metrics

_destinations = [
    path("", destinations.manage, name="destinations"),
    path("states/", destinations.states, name="destination-states"),
    path("<int:destination>/test/", destinations.send_test, name="test-destination"),
    path("<int:destination>/resume/", destinations.resume, name="resume-destination"),
    path("<int:destination>/remove/", destinations.remove, name="remove-destination"),
]

urlpatterns = [
    path("metrics", metrics.metrics, name="metrics"),
    path("p/<slug:project>/alerts/", listing.alerts, name="alerts"),
    path("p/<slug:project>/alerts/destinations/", include(_destinations)),
]
