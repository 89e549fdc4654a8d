import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from inspector.web.backups import BackupError
from inspector.web.backups.contents import contents
from inspector.web.backups.reading import Backup
from inspector.web.backups.restoring import restore


class Command(BaseCommand):
    help = "Fill an empty database from a file that `backup` wrote."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="- is standard input")
        parser.add_argument(
            "--key-lost",
            action="store_true",
            help="go on without the old secret key: API keys and uploads not yet read are lost",
        )

    def handle(self, *, file: str, key_lost: bool, **options: Any) -> None:
        try:
            with sys.stdin.buffer if file == "-" else Path(file).open("rb") as source:
                restore(Backup(source), key_lost=key_lost)
        except OSError as error:
            raise CommandError(f"cannot read {file}: {error.strerror}.") from error
        except BackupError as error:
            raise CommandError(str(error)) from error
        self.stdout.write(f"Restored {contents()}.")
