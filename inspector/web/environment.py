"""Read and check the environment variables that configure the server. Nothing here imports Django or writes."""

import os
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from urllib.parse import urlsplit


class SettingError(ValueError):
    """A setting cannot be used. The message names it, and never repeats a value that may hold a password."""


def data_dir() -> Path:
    from platformdirs import user_data_path

    named = os.environ.get("INSPECTOR_DATA_DIR")
    return Path(named).expanduser().absolute() if named else user_data_path("prefix-inspector", appauthor=False)


def url(variable: str, *schemes: str, default: str = "") -> str:
    value = os.environ.get(variable, "").strip().rstrip("/") or default
    if not value:
        return ""
    try:
        parts = urlsplit(value)
        _ = parts.port  # Reading it checks it.
    except ValueError:
        raise SettingError(f"{variable} is not a valid URL. Percent-encode special characters in it.") from None
    if parts.scheme not in schemes or (parts.scheme.startswith("http") and not parts.hostname):
        raise SettingError(f"{variable} must be a URL that starts with {' or '.join(f'{s}://' for s in schemes)}.")
    return value


def origin(variable: str) -> str:
    """A web address without a path, spelled as a browser spells it in `Origin`."""
    value = url(variable, "https", "http")
    parts = urlsplit(value)
    if parts.path or parts.query or parts.fragment or parts.username:
        raise SettingError(f"{variable} must be only a scheme and a host, such as https://inspector.example.com.")
    return value.lower().removesuffix(":443" if parts.scheme == "https" else ":80")


def positive_integer(variable: str, default: int) -> int:
    value = os.environ.get(variable, "").strip() or str(default)
    if not value.isdecimal() or int(value) == 0:
        raise SettingError(f"{variable} must be a whole number above 0, not {value!r}.")
    return int(value)


def words(variable: str) -> list[str]:
    return os.environ.get(variable, "").split()


def networks(variable: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(word, strict=False) for word in os.environ.get(variable, "").replace(",", " ").split()]
    except ValueError:
        raise SettingError(f"{variable} must be addresses or networks, such as 127.0.0.1 10.0.0.0/8.") from None
