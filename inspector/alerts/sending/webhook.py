"""Post a message as JSON that Slack accepts, signed as the Standard Webhooks specification says."""

import base64
import hmac
import re
import secrets
import socket
import threading
import time
from contextlib import ExitStack, suppress
from typing import Any

import httpx2
import msgspec

from inspector.alerts.messages import Message
from inspector.alerts.sending import NotDelivered
from inspector.alerts.sending.addresses import Address, checked_addresses
from inspector.projects.network import has_untrusted_certificate, transport_to
from inspector.projects.views.fields import whole_number

SECONDS = 10.0  # From connecting until the answer's headers have come.
CONNECT_SECONDS = 4.0  # For each address, so that one without a route leaves time for the next.
_SECRET_PREFIX = "whsec_"
# Chat programs make mentions of @ and #, and links of whatever looks like an address. `chat.py:88` stays fit to copy.
_BEGINS_A_LINK = re.compile(r"[@#]|:(?=//)|\.(?=[^\W\d_]{2})(?!(?:py|[cm]?[jt]sx?):\d+(?![\w/?#]))")
_WORD_JOINER = "\u2060"


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(24)).decode()


def signature(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    key = base64.b64decode(secret.removeprefix(_SECRET_PREFIX))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def for_slack(text: str) -> str:
    """Text that mentions nobody and links nowhere, and looks the same."""
    inert = _BEGINS_A_LINK.sub(lambda match: match[0] + _WORD_JOINER, text)
    return inert.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def body_of(message: Message) -> bytes:
    lines = [*map(for_slack, [message["title"], *message["lines"]]), f"<{message['url']}|{message['link']}>"]
    fields = {"type": message["type"], "timestamp": message["timestamp"], "data": message["data"]}
    return msgspec.json.encode({"text": "\n".join(lines), "unfurl_links": False} | fields, order="sorted")


def post(address: str, secret: str, message_id: str, message: Message) -> None:
    url, body, now = httpx2.URL(address), body_of(message), str(int(time.time()))
    headers = {
        "host": url.netloc.decode(),
        "content-type": "application/json",
        "user-agent": "prefix-inspector",
        "webhook-id": message_id,
        "webhook-timestamp": now,
        "webhook-signature": signature(secret, message_id, now, body),
    }
    addresses = checked_addresses(url)
    with _Deadline() as deadline:
        try:
            answer = _post_to_any(addresses, url, headers, body, deadline)
        except httpx2.HTTPError as error:
            raise NotDelivered(_problem(error, deadline)) from None
    status = answer.status_code
    if 300 <= status < 400:
        raise NotDelivered(f"It answered {status}, a redirect, which is not followed.", final=True)
    if not answer.is_success:
        asked = whole_number(answer.headers.get("retry-after", ""), 0)
        raise NotDelivered(f"It answered {status}.", final=status == 410, retry_after=asked)


class _Deadline(ExitStack):
    """Cuts the connection when time is up. The library's timeouts begin anew with each byte that a receiver sends."""

    def __init__(self) -> None:
        super().__init__()
        self._end = time.monotonic() + SECONDS

    @property
    def left(self) -> float:
        return max(0, self._end - time.monotonic())

    def trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(".connect_tcp.complete"):
            # A copy, since TLS takes the original over.
            connection = self.enter_context(details["return_value"].get_extra_info("socket").dup())
            timer = threading.Timer(self.left, self._cut, [connection])
            self.callback(timer.cancel)
            timer.start()

    @staticmethod
    def _cut(connection: socket.socket) -> None:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


def _post_to_any(
    addresses: list[Address], url: httpx2.URL, headers: dict[str, str], body: bytes, deadline: _Deadline
) -> httpx2.Response:
    """A bare transport follows no redirect, logs no URL, and leaves the answer's body unread."""
    extensions = {
        "sni_hostname": url.raw_host.decode(),
        "timeout": httpx2.Timeout(SECONDS, connect=CONNECT_SECONDS).as_dict(),
        "trace": deadline.trace,
    }
    with transport_to(str(url)) as transport:
        for address in addresses:
            pinned = url.copy_with(host=str(address))
            try:
                return transport.handle_request(
                    httpx2.Request("POST", pinned, headers=headers, content=body, extensions=extensions)
                )
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if address == addresses[-1] or not deadline.left:
                    raise
    raise NotDelivered("Its host name has no address.")


def _problem(error: httpx2.HTTPError, deadline: _Deadline) -> str:
    if isinstance(error, httpx2.TimeoutException) or not deadline.left:
        return "It did not answer in time."
    if isinstance(error, httpx2.ProxyError):
        return "The proxy refused the connection. Check HTTPS_PROXY."
    if has_untrusted_certificate(error):
        return "Its certificate is not trusted. If your company signs its own, set SSL_CERT_FILE."
    return "No connection could be made." if isinstance(error, httpx2.ConnectError) else "It gave no valid answer."
