from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.urls import reverse

from inspector.conversations.ingest.importing import import_logs, upload_name
from inspector.conversations.models import Upload
from inspector.conversations.watch import running
from inspector.engine.figures import counted
from inspector.formats.labels import LabelError, Labels, typed_labels
from inspector.formats.reading import Skipped, log_files, unread_warning
from inspector.projects.option import add_project_option, project_to_fill

_SKIPS_SHOWN = 20


class Command(BaseCommand):
    help = "Store and analyse log files or folders. It returns when they can be browsed."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", metavar="PATH", help="log files or folders; - is standard input")
        parser.add_argument("--watch", action="store_true", help="go on to store what is added to them, until stopped")
        parser.add_argument(
            "--label",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="give every call this label, such as app=support, also those imported before; may be repeated",
        )
        add_project_option(parser)

    def handle(self, *, paths: list[str], project: str, watch: bool, label: list[str], **options: Any) -> None:
        try:
            labels = typed_labels(label)
        except LabelError as error:
            raise CommandError(f"argument --label: {error}") from None
        if watch:
            self._watch(paths, project, labels)
            return
        files = log_files(paths)
        upload = Upload.objects.create(
            project=project_to_fill(project), name=upload_name([f.name for f in files] or paths), labels=labels
        )
        import_logs(upload, files)
        if upload.unread:
            self.stderr.write(unread_warning(len(upload.unread)))
        for unread in upload.unread[:_SKIPS_SHOWN]:
            self.stderr.write(f"   {Skipped(**unread)}")
        for skipped in [one for one in upload.skipped if one not in upload.unread][:_SKIPS_SHOWN]:
            self.stderr.write(f"Skipped {Skipped(**skipped)}")
        if upload.report_rows:
            page = reverse("usage", args=[upload.project.slug])
            rows = counted(upload.report_rows, "row")
            self.stdout.write(f"Read {rows} of usage reports. `prefix-inspector serve` shows them at {page}.")
            if not upload.calls_read:
                self.stdout.write(f"They hold sums, not calls. Skipped {upload.skipped_count:,}.")
                return
        if not upload.calls_read:
            upload.delete()
            raise CommandError("no calls to the Messages API could be read.")
        fates = f"{upload.added:,} new, {upload.merged:,} merged with another log, {upload.repeated:,} imported before"
        self.stdout.write(f"Read {counted(upload.calls_read, 'call')}: {fates}. Skipped {upload.skipped_count:,}.")

    def _watch(self, paths: list[str], project: str, labels: Labels) -> None:
        def say(text: str) -> None:
            self.stdout.write(text)
            self.stdout.flush()

        for path in map(Path, paths):
            if str(path) == "-" or path.is_fifo():
                raise CommandError("--watch follows files and folders, not pipes.")
            if not path.exists():
                self.stderr.write(f"{path} does not exist yet.")
        try:
            running.watch(project_to_fill(project), paths, labels, say, lambda one: self.stderr.write(f"Skipped {one}"))
        except running.WatchEnded as reason:
            raise CommandError(str(reason)) from None
