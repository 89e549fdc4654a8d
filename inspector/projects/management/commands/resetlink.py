from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError

from inspector.projects.links import reset_path


class Command(BaseCommand):
    help = "Print a link that lets someone choose a new password. It works once, within a day."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        if not (user := User.objects.filter(username=username).first()):
            raise CommandError(f"there is no account {username!r}.")
        self.stdout.write(settings.PUBLIC_URL + reset_path(user, made_by=None))
        if not settings.PUBLIC_URL:
            self.stderr.write("Put the server's address in front of this path.")
