"""Which addresses a webhook may reach. Otherwise any project's owner could call into the server's own network."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2
from django.conf import settings

from inspector.alerts.sending import NotDelivered

Address = IPv4Address | IPv6Address

# IPv6 addresses that stand for the IPv4 address in their last 32 bits: mapped, and translated by NAT64.
_HOLDING_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))
_GLOBAL_IPV6 = ip_network("2000::/3")
# `is_global` passes these in some versions of Python: special assignments, 6to4, and Azure's own platform address.
_NOT_PUBLIC = tuple(map(ip_network, ("192.0.0.0/24", "2001::/23", "2002::/16", "168.63.129.16/32")))
_SETTING = "Whoever runs the server can allow it with INSPECTOR_ALERT_NETWORKS."


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def checked_addresses(url: httpx2.URL) -> list[Address]:
    """Connect to one of these and never by name, since a second look-up may give another answer."""
    try:
        addresses = list(dict.fromkeys(map(ip_address, resolve(url.raw_host.decode()))))
    except (OSError, ValueError):
        raise NotDelivered("Its host name was not found.") from None
    for address in map(_unwrapped, addresses):
        if any(address in network for network in settings.ALERT_NETWORKS):
            continue
        if not is_public(address):
            raise NotDelivered(f"It leads to a private address. {_SETTING}", final=True)
        if url.scheme != "https":
            raise NotDelivered("A public address needs https://, or anyone on the way could read it.", final=True)
    return addresses


def is_public(address: Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_IPV6:
        return False
    return address.is_global and not address.is_multicast and not any(address in one for one in _NOT_PUBLIC)


def _unwrapped(address: Address) -> Address:
    return IPv4Address(address.packed[-4:]) if any(address in one for one in _HOLDING_IPV4) else address
