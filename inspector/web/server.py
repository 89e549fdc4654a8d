"""Waitress, set up for long streams and large uploads."""

import logging
import socket
import sys
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from waitress.buffers import FileBasedBuffer, OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.utilities import Error

from inspector.jobs.disk import disk_is_full
from inspector.projects.network import KEEP_ALIVE
from inspector.web.encrypted_file import EncryptedFile

logger = logging.getLogger(__name__)

# Each open recorder stream holds a thread, and an idle thread costs next to nothing.
THREADS = 160
# A request gives up the interpreter many times, and by default waits 5 ms each time while an import runs beside it.
_SWITCH_SECONDS = 0.0002


def web_server(listener: socket.socket) -> Any:
    sys.setswitchinterval(_SWITCH_SECONDS)
    server: Any = create_server(
        WSGIHandler(),
        sockets=[listener],
        threads=THREADS,
        connection_limit=500,
        asyncore_use_poll=True,
        recv_bytes=256 * 1024,  # A whole request in one read, since each read waits for its turn again.
        max_request_body_size=settings.MAX_REQUEST_BYTES,
        clear_untrusted_proxy_headers=False,  # Our middleware must see them, to refuse them.
        channel_request_lookahead=1,  # Go on reading during a request, or nobody notices that its caller has left.
        ident=None,
    )
    server.adj.socket_options = [*server.adj.socket_options, *KEEP_ALIVE]  # Finds callers that left without a word.
    server.channel_class = _Channel
    return server


class _NoRoom(Error):
    code, reason = 507, "Insufficient Storage"


class _Body(OverflowableBuffer):
    """Without room it drops the rest. Waitress would hang up, and a browser that is still sending shows no reason."""

    buf: Any
    dropped = False

    def append(self, data: bytes) -> None:
        try:
            if not self.dropped:
                super().append(data)
        except OSError as error:
            if not disk_is_full(error):
                raise
            logger.error("A request was refused, because the disk with the temporary folder is full.")
            self.dropped = True
            with suppress(OSError):  # Closing tries the write again.
                self.close()
            self.buf = None

    def _set_large_buffer(self) -> None:
        file: Any = EncryptedFile()
        self.buf, self.overflowed = FileBasedBuffer(file, self.buf), True


class _Parser(HTTPRequestParser):
    _body: _Body | None = None

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self._body = self.body_rcv.buf = _Body(self.adj.inbuf_overflow)

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        if self._body is not None and self._body.dropped:
            self.error = _NoRoom("The server's disk is full. Make room in its temporary folder, then try again.")
        return consumed


class _Channel(HTTPChannel):
    parser_class = _Parser
