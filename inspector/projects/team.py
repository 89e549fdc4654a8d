"""Whether this server is one person's or a team's. A team's requires sign-in, and never stops requiring it."""

from django.conf import settings

from inspector.projects.models import TeamMode


def is_team() -> bool:
    return bool(settings.PUBLIC_URL) or TeamMode.objects.exists()


def start_team(**signal_arguments: object) -> None:
    TeamMode.objects.get_or_create(pk=1)
