from typing import Any

from kombu.transport import redis

WAKE_SECONDS = 0.05


class PromptRedis(redis.Transport):
    """Celery's blocking loop sees that a thread is free only between waits of two seconds. This shortens the waits."""

    def drain_events(self, connection: Any, timeout: float | None = None, **options: Any) -> None:
        super().drain_events(connection, timeout=WAKE_SECONDS)
