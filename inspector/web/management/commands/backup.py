import os
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from inspector.web.backups.contents import contents
from inspector.web.backups.writing import write_backup


class Command(BaseCommand):
    help = "Write the whole database to a file that `restore` reads into SQLite or PostgreSQL. The server may run."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="a new file; - is standard output")

    def handle(self, *, file: str, **options: Any) -> None:
        try:
            if file == "-":
                write_backup(sys.stdout.buffer)
                sys.stdout.buffer.flush()
            else:
                _write_file(Path(file))
        except OSError as error:
            raise CommandError(f"cannot write {file}: {error.strerror}.") from error
        key = "INSPECTOR_SECRET_KEY" if os.environ.get("INSPECTOR_SECRET_KEY") else settings.DATA_DIR / "secret-key"
        print(
            f"Backed up {contents()}. The secret key is not in the backup: keep a copy of {key} elsewhere.",
            file=sys.stderr if file == "-" else sys.stdout,
        )


def _write_file(path: Path) -> None:
    """It gets its name only once it is whole."""
    if path.exists():
        raise CommandError(f"{path} exists. Name a new file.")
    with TemporaryDirectory(prefix=".unfinished-backup-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        with draft.open("wb") as out:
            write_backup(out)
            out.flush()
            os.fsync(out.fileno())
        draft.rename(path)
