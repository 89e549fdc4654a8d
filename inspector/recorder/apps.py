from django.apps import AppConfig
from django.core.signals import request_started


class RecorderConfig(AppConfig):
    name = "inspector.recorder"

    def ready(self) -> None:
        from inspector.recorder import courier

        request_started.connect(courier.resume)
