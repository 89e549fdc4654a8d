"""Fail on any connection or name lookup that is not loopback."""

import sys
from contextlib import contextmanager

_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_watching = []


def _check(event, arguments):
    if not _watching:
        return
    if event in _LOOKUPS:
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost", b"127.0.0.1"):
        _watching[-1].append(host)
        raise ConnectionRefusedError(f"{host} is not loopback")


sys.addaudithook(_check)


@contextmanager
def only_loopback():
    """An attempt is stopped before it is made, and fails the test even if the code under test swallows the error."""
    _watching.append(attempts := [])
    try:
        yield
    finally:
        _watching.pop()
        assert not attempts, f"Tried to leave the machine, for {attempts}"
