from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from inspector.jobs.worker import THREADS, Worker
from inspector.web.lifetime import run_until_stopped


class Command(BaseCommand):
    help = "Run background jobs from Redis. Start as many workers as you need."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queue", action="append", choices=list(THREADS), help="Default: every queue.")

    def handle(self, *args: Any, queue: list[str] | None, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("a separate worker needs REDIS_URL. Without it, `serve` runs the jobs itself.")
        queues = set(queue or THREADS)
        if "imports" in queues:  # Whoever stores logs stores recorded calls and sends alerts too, in other threads.
            queues |= {"recorder", "alerts"}
        worker = Worker(queues).start()
        run_until_stopped(worker, f"The worker is running: {', '.join(worker.queues)}")
