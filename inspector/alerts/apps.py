from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "inspector.alerts"

    def ready(self) -> None:
        from inspector.alerts.destinations import pause_those_of
        from inspector.projects.members import owner_stepped_down

        owner_stepped_down.connect(pause_those_of)
