import os
import socket
from ipaddress import ip_network

import pytest

from inspector.alerts import destinations
from inspector.alerts.models import Destination
from tests.alerts.receivers import MailServer, Receiver

SITE = "http://localhost:8000"


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """No name is looked up and no proxy asked, whatever the code under test does."""
    look_up = socket.getaddrinfo

    def refuse_others(host, *arguments, **options):
        assert host in ("127.0.0.1", "localhost"), f"{host} was looked up."
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", refuse_others)
    monkeypatch.setattr(socket, "getfqdn", lambda name="": "localhost")
    for name in [name for name in os.environ if name.lower() in ("https_proxy", "http_proxy", "all_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def loopback_allowed(settings, monkeypatch):
    settings.ALERT_NETWORKS = [ip_network("127.0.0.1")]
    monkeypatch.setenv("INSPECTOR_ALERT_NETWORKS", "127.0.0.1")


@pytest.fixture
def receiver(loopback_allowed):
    with Receiver() as server:
        yield server


@pytest.fixture
def webhook(project, receiver):
    return add_webhook(project, receiver)


@pytest.fixture
def mail_server(settings):
    with MailServer() as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.server_address
        settings.DEFAULT_FROM_EMAIL = "Prefix Inspector <inspector@example.com>"
        yield server


def add_webhook(project, receiver, name="On call", owner=None):
    return destinations.add(project, Destination.Kind.WEBHOOK, name, receiver.url, SITE, owner)[0]


def add_address(project, address="team@example.com", owner=None):
    return destinations.add(project, Destination.Kind.EMAIL, address, address, SITE, owner)[0]
