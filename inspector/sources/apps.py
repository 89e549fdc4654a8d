from django.apps import AppConfig


class SourcesConfig(AppConfig):
    name = "inspector.sources"

    def ready(self) -> None:
        from inspector.conversations.ingest.saving import calls_saved
        from inspector.sources.activity import note_calls

        calls_saved.connect(note_calls)
