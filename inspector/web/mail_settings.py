"""Read the mail server from the environment. Nothing here imports Django."""

import os
from email.utils import parseaddr
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from inspector.web.environment import SettingError, url

_PORTS = {"smtp+starttls": 587, "smtps": 465, "smtp": 25}


class MailServer(NamedTuple):
    scheme: str = ""
    host: str = ""
    port: int = 0
    user: str = ""
    password: str = ""
    sender: str = ""


def mail_server() -> MailServer:
    if not (address := url("INSPECTOR_EMAIL_URL", *_PORTS)):
        return MailServer()
    parts, sender = urlsplit(address), os.environ.get("INSPECTOR_EMAIL_FROM", "").strip()
    if not parts.hostname or parts.path or parts.query or parts.fragment:
        raise SettingError("INSPECTOR_EMAIL_URL must end with a host or a port. Percent-encode its password.")
    if parts.password and parts.scheme == "smtp":
        raise SettingError("INSPECTOR_EMAIL_URL would send its password unencrypted. Use smtp+starttls:// or smtps://.")
    if "@" not in parseaddr(sender)[1] or not sender.isprintable():
        raise SettingError("INSPECTOR_EMAIL_URL needs INSPECTOR_EMAIL_FROM, such as inspector@example.com.")
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    return MailServer(parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme], user, password, sender)
