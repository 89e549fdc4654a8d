from django.apps import AppConfig
from django.conf import settings
from django.db.models.signals import post_save


class ProjectsConfig(AppConfig):
    name = "inspector.projects"

    def ready(self) -> None:
        from inspector.projects.team import start_team

        # However an account is made, sign-in starts with it.
        post_save.connect(start_team, sender=settings.AUTH_USER_MODEL)
