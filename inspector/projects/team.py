"""Whether this server is one person's or a team's. A team's requires sign-in, and never stops requiring it."""

from django.conf import settings
from django.http import HttpRequest

from inspector.projects.models import TeamMode


def is_team() -> bool:
    return bool(settings.PUBLIC_URL) or TeamMode.objects.exists()


def start_team(**signal_arguments: object) -> None:
    TeamMode.objects.get_or_create(pk=1)


def address_of(request: HttpRequest, path: str) -> str:
    """The full address of a page, as another person or a program should be given it."""
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
