"""Where lines go: a file, or a Prefix Inspector server."""

import gzip
import os
import re
import stat
import sys
import urllib.request
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, urlsplit

import httpx2

if sys.platform != "win32":
    import fcntl

TOKEN_VARIABLE = "PREFIX_CAPTURE_TOKEN"
_TIMEOUT = 30
_CHECK_ADDRESS = "Check the address."
_ADVICE = {
    401: f"Give a recording token as `token` or {TOKEN_VARIABLE}.",
    413: "Let any proxy in front of it take larger requests.",
    422: "The project may have too many sources.",
}
_ADDRESS_PATH = re.compile(r"(?P<base>.*?)(/record/(?P<token>[^/]+))?(/v1/calls)?/*")
_MISTYPED_ADDRESS = re.compile(r"https?:.*|[\w.-]{2,}:\d{2,5}(/.*)?")


class Unavailable(Exception):
    """The batch may be taken later. The message holds no secret."""


class Refused(Exception):
    """The batch will never be taken. The message holds no secret."""


class TooLarge(Refused):
    """Its parts may be taken."""


@dataclass(frozen=True)
class Batch:
    lines: bytes = field(repr=False)
    dropped: int  # Since the last batch that was taken.
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class File:
    path: Path

    def deliver(self, batch: Batch) -> None:
        """The file is opened anew each time, so it may be rotated or deleted."""
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(self.path, "a+b", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    self._append(file, batch.lines)
                else:
                    _write(file, batch.lines)
        except OSError as error:
            raise Unavailable(f"Cannot write to {self.path}: {error.strerror}.") from None

    def _append(self, file: BinaryIO, lines: bytes) -> None:
        if sys.platform != "win32":
            fcntl.lockf(file, fcntl.LOCK_EX)  # Unlike `flock`, a forked child does not inherit it.
            if os.fstat(file.fileno()).st_mode & stat.S_IRWXO:
                with suppress(PermissionError):
                    os.fchmod(file.fileno(), 0o600)
        if end := file.seek(0, os.SEEK_END):
            file.seek(end - 1)
            if file.read(1) != b"\n":  # A writer was killed in mid-line.
                lines = b"\n" + lines
        try:
            _write(file, lines)
        except OSError:
            file.truncate(end)
            raise


def _write(file: BinaryIO, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


@dataclass(frozen=True)
class Server:
    url: str
    token: str = field(repr=False)
    source: str

    def deliver(self, batch: Batch) -> None:
        headers = {
            "Content-Type": "application/x-ndjson",
            "Content-Encoding": "gzip",
            "User-Agent": "prefix-capture",
            "X-Prefix-Source": quote(self.source, safe="", errors="replace"),
            "X-Prefix-Dropped": str(batch.dropped),
            "X-Prefix-Batch": batch.id,
        } | ({"Authorization": f"Bearer {self.token}"} if self.token else {})
        request = urllib.request.Request(self.url, gzip.compress(batch.lines, compresslevel=1), headers)
        try:
            with _opener(secure=self.url.startswith("https:")).open(request, timeout=_TIMEOUT) as response:
                status = response.status
        except (OSError, HTTPException) as error:
            reason = type(getattr(error, "reason", error)).__name__
            raise Unavailable(f"Cannot reach {self.url} ({reason}).") from None
        if status == 429 or status >= 500:
            raise Unavailable(f"{self.url} answered {status}.")
        if status >= 300:
            refusal = TooLarge if status == 413 else Refused
            raise refusal(f"{self.url} answered {status}. {_ADVICE.get(status, _CHECK_ADDRESS)}")


@cache
def _opener(*, secure: bool) -> urllib.request.OpenerDirector:
    """It follows no redirect and keeps no connection that a fork could share. Nor is it traced as httpx is."""
    opener = urllib.request.OpenerDirector()
    if secure:
        opener.add_handler(urllib.request.ProxyHandler(urllib.request.getproxies_environment()))
        opener.add_handler(urllib.request.HTTPSHandler(context=httpx2.create_ssl_context()))
    else:
        opener.add_handler(urllib.request.HTTPHandler())  # Never through a proxy, which could read the token.
    return opener


def destination_of(target: str | os.PathLike[str], token: str | None, source: str) -> File | Server:
    # Taken for a file, `host:8000` would quietly put prompts on this disk and none on the server.
    if not (isinstance(target, str) and ("://" in target or _MISTYPED_ADDRESS.fullmatch(target))):
        if not os.fspath(target) or Path(target).is_dir():
            raise ValueError("Capture needs the name of a file, or the server's address.")
        return File(Path(target).expanduser().absolute())
    address = urlsplit(target.strip())
    path = _ADDRESS_PATH.fullmatch(address.path)
    if address.scheme not in ("http", "https") or not (address.hostname and path) or address.port == 0:
        raise ValueError("The server's address must look like http://host:8000 or https://host.")
    token = (token or path["token"] or os.environ.get(TOKEN_VARIABLE, "")).strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise ValueError("The recording token holds a space or a character that is not ASCII.")
    return Server(f"{address.scheme}://{address.netloc.rpartition('@')[2]}{path['base']}/v1/calls", token, source)
