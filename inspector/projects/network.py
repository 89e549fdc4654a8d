"""How calls reach the upstream from inside a company's network: by its proxy, and trusting its certificates."""

import socket
import ssl
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2

# The API works on a request for up to about an hour, and says nothing meanwhile unless it streams.
SILENCE_SECONDS = 65 * 60
CONNECT_SECONDS = 10

# Without traffic for that long, a firewall would forget the connection.
KEEP_ALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), 60)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL")
    if hasattr(socket, name)
]

# With any of these, no request has left.
NOT_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


def transport_to(
    url: str, certificates: Callable[[], ssl.SSLContext] = httpx2.create_ssl_context
) -> httpx2.HTTPTransport:
    """It obeys HTTPS_PROXY, NO_PROXY and SSL_CERT_FILE, and raises `httpx2.ConnectError` if they are unusable."""
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=32)
    try:
        return _KeptAlive(verify=certificates(), proxy=_proxy_for(url), limits=limits)
    except OSError:
        raise _SettingError("SSL_CERT_FILE does not name a readable file of PEM certificates.") from None
    except (ValueError, ImportError, httpx2.InvalidURL):
        raise _SettingError("HTTPS_PROXY is not the address of an HTTP proxy.") from None


def has_untrusted_certificate(error: BaseException) -> bool:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    return cause is not None


def why_not_connected(error: BaseException, url: str, variable: str = "INSPECTOR_UPSTREAM_URL") -> str:
    """What to check after one of `NOT_CONNECTED`. A library's own text is left out, since it may quote a password."""
    if isinstance(error, _SettingError):
        return str(error)
    if isinstance(error, httpx2.ProxyError):
        return "The proxy refused the connection. Check HTTPS_PROXY, and that it allows the upstream."
    if has_untrusted_certificate(error):
        return "The certificate is not trusted. If your company signs its own, set SSL_CERT_FILE to its PEM bundle."
    return f"Check {variable}{' and HTTPS_PROXY' if _proxy_for(url) else ''}."


class _KeptAlive(httpx2.HTTPTransport):
    """The library's own `socket_options` do not reach a proxy's tunnel."""

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        callers_trace = request.extensions.get("trace")

        def trace(event: str, details: dict[str, Any]) -> None:
            if event.endswith(".connect_tcp.complete"):
                for option in KEEP_ALIVE:
                    details["return_value"].get_extra_info("socket").setsockopt(*option)
            if callers_trace:
                callers_trace(event, details)

        request.extensions = {**request.extensions, "trace": trace}
        return super().handle_request(request)


class _SettingError(httpx2.ConnectError):
    pass


def _proxy_for(url: str) -> str | None:
    """Plain HTTP always goes direct, since a proxy could read the key."""
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get("https") or proxies.get("all")
    if not proxy or parts.scheme != "https" or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
