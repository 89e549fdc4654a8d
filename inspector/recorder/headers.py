"""Which headers cross the recorder. Those that it does not name here pass unchanged."""

import re
from collections.abc import Mapping

from inspector.formats.labels import CALLER_HEADER, LABELS_HEADER

_HOP_BY_HOP = {"connection", "keep-alive", "te", "trailer", "trailers", "transfer-encoding", "upgrade"}
# These speak of the way to this server, or are meant for it alone.
_NOT_FOR_UPSTREAM = re.compile(
    r"host|cookie|expect|origin|referer|via|forwarded|x-forwarded-.*|x-real-ip|(cf-connecting|true-client)-ip|proxy-.*"
    f"|{LABELS_HEADER}|{CALLER_HEADER}"
)
# A client would apply these to this server's own host.
_NOT_FOR_CALLER = re.compile(r"set-cookie|strict-transport-security|alt-svc|clear-site-data|proxy-.*")
_PROJECT_TOKEN = re.compile(r"pi_[a-z]+_[0-9a-f]{8}")


def for_upstream(headers: Mapping[str, str]) -> dict[str, str]:
    """A proxy in front may have copied the address, token and all, into a header of its own."""
    passed = _without(_NOT_FOR_UPSTREAM, headers)
    return {name: value for name, value in passed.items() if value and not _PROJECT_TOKEN.search(value)}


def for_caller(headers: Mapping[str, str]) -> dict[str, str]:
    # Whatever the upstream answers comes from our origin, so a browser must never run it.
    return _without(_NOT_FOR_CALLER, headers) | {"content-security-policy": "sandbox; default-src 'none'"}


def _without(unwanted: re.Pattern[str], headers: Mapping[str, str]) -> dict[str, str]:
    lowered = {name.lower(): value for name, value in headers.items()}
    for_this_hop = _HOP_BY_HOP | {name.strip() for name in lowered.get("connection", "").lower().split(",")}
    return {name: value for name, value in lowered.items() if name not in for_this_hop and not unwanted.fullmatch(name)}
