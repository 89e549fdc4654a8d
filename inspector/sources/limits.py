"""How much senders may ask of the server. docs/sending.md states these."""

from datetime import timedelta

BATCH_BYTES = 64 * 2**20  # As sent, and again once decompressed.
BATCH_LINES = 50_000
SOURCES = 200  # In a project.
WAITING_BYTES = 2**30  # In a project. They pile up only while workers are away or behind.
READ_AT_ONCE = 4  # Batches, by one server. Each is whole in memory.
REMEMBERED_FOR = timedelta(minutes=30)  # A batch's id, and the parts of a call.


class Refused(Exception):
    """The message is for the sender. It tries again after 429 and 503, and after no other status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
