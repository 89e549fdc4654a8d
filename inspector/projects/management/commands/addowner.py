import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError
from django.db import transaction

from inspector.projects.forms import SignUpForm
from inspector.projects.members import ownerless_projects, set_role
from inspector.projects.models import Role
from inspector.projects.option import project_named


class Command(BaseCommand):
    help = (
        "Make someone an owner, and turn sign-in on for good. "
        "A new account's password is asked for, or read from standard input."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--project", metavar="SLUG", help="Default: every project that has no owner.")

    def handle(self, *args: Any, username: str, project: str | None, **options: Any) -> None:
        projects = [project_named(project)] if project else list(ownerless_projects())
        if not projects:
            raise CommandError("every project has an owner. Name one with --project.")
        user = User.objects.filter(username=username).first() or _new_account(username)
        with transaction.atomic():
            user.save()
            for owned in projects:
                set_role(owned, user, Role.OWNER, actor=None)
        self.stdout.write(f"{user} is an owner of {', '.join(owned.name for owned in projects)}.")


def _new_account(username: str) -> User:
    if sys.stdin.isatty():
        first, second = getpass("Password: "), getpass("Password again: ")
    else:
        first = second = sys.stdin.readline().rstrip("\r\n")
    if not first:
        raise CommandError("a new account needs a password.")
    form = SignUpForm({"username": username, "password1": first, "password2": second})
    if not form.is_valid():
        raise CommandError(" ".join(str(error) for errors in form.errors.values() for error in errors))
    user: User = form.save(commit=False)
    return user
