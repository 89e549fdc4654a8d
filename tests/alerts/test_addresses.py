"""The guard alone. Its resolver is replaced, and nothing here connects."""

from ipaddress import ip_address, ip_network

import httpx2
import pytest

from inspector.alerts.sending import NotDelivered, addresses
from inspector.web.environment import SettingError, networks

PUBLIC = "11.22.33.44"
PRIVATE = """
    127.0.0.1 127.8.9.10 0.0.0.0 10.1.2.3 172.16.5.5 192.168.7.7 169.254.10.10 100.64.3.3 192.0.0.99 198.18.0.1
    224.0.0.9 240.0.0.1 255.255.255.255 :: ::1 fe80::1234 fe80::1234%2 fd12::1 fec0::1 ff0e::1 ::ffff:10.1.2.3
    ::ffff:100.64.3.3 ::10.1.2.3 64:ff9b::10.1.2.3 64:ff9b:1::1 2002:a01:203:: 2001::1
"""


@pytest.fixture
def check(monkeypatch):
    def check(*found, scheme="https"):
        monkeypatch.setattr(addresses, "resolve", lambda host: list(found))
        return addresses.checked_addresses(httpx2.URL(f"{scheme}://hook.invalid/x"))

    return check


def test_a_name_with_any_private_address_is_refused_for_good(check):
    for address in PRIVATE.split():
        with pytest.raises(NotDelivered, match="INSPECTOR_ALERT_NETWORKS") as refusal:
            check(PUBLIC, address)
        assert refusal.value.final


@pytest.mark.parametrize("address", [PUBLIC, "2a00:1::1", f"64:ff9b::{PUBLIC}"])
def test_a_public_address_passes_but_only_with_tls(check, address):
    assert check(address) == [ip_address(address)]
    with pytest.raises(NotDelivered, match="needs https"):
        check(address, scheme="http")


def test_the_operator_s_setting_opens_only_the_networks_that_it_names(check, settings):
    settings.ALERT_NETWORKS = [ip_network("10.1.0.0/16")]
    assert check("10.1.2.3", "::ffff:10.1.2.4", scheme="http")
    with pytest.raises(NotDelivered):
        check("10.2.0.1")


def test_a_name_that_is_not_found_may_be_tried_again(monkeypatch):
    def fail(host):
        raise OSError(f"{host} is unknown")

    monkeypatch.setattr(addresses, "resolve", fail)
    with pytest.raises(NotDelivered, match=r"^Its host name was not found\.$") as refusal:
        addresses.checked_addresses(httpx2.URL("https://hook.invalid/"))
    assert not refusal.value.final


def test_the_setting_is_a_list_of_networks(monkeypatch):
    monkeypatch.setenv("NETWORKS", "127.0.0.1, 10.0.0.0/8 fd00::/8")
    assert list(map(str, networks("NETWORKS"))) == ["127.0.0.1/32", "10.0.0.0/8", "fd00::/8"]
    monkeypatch.setenv("NETWORKS", "true")
    with pytest.raises(SettingError, match="such as"):
        networks("NETWORKS")
