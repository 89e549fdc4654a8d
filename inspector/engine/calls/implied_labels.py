"""Labels that a call tells by itself. They are never stored, so calls of any release have them."""

import re
from functools import lru_cache

from inspector.engine.jsondata import printable

LONGEST_VALUE = 200
SAMPLED_LABEL = "sampled"

_PRODUCT = re.compile(r"([A-Za-z@][\w.@/-]{0,60}?)(?:[/ ]v?(\d[\w.+-]{0,30}))?(?:$|[\s;(,])")
# One program under two names.
_CLIENTS = {"claude-cli": "claude-code", "asyncanthropic/python": "anthropic/python"}
# Claude Code spells out its device, account and session: as JSON, and earlier with underscores.
_IN_JSON = [re.compile(rf'"{name}": ?"([^"]+)"') for name in ("user_id", "account_uuid", "device_id")]
_WITH_UNDERSCORES = re.compile(r"user_([^_]*)_account_([^_]*)_session_")
_SESSION = re.compile(r"(^|[_:|/-])(session|sess|conversation|request|req)[_:=-].*", re.IGNORECASE)


@lru_cache(maxsize=1024)
def client_labels(user_agent: str) -> dict[str, str]:
    """`Anthropic/Python 1.2.0` is the client `anthropic/python` in version 1.2.0."""
    if not (found := _PRODUCT.match(user_agent)):
        return {}
    name = found[1].lower()
    return {"client": _CLIENTS.get(name, name)} | ({"client_version": found[2]} if found[2] else {})


@lru_cache(maxsize=1024)
def user_of(user_id: str) -> str:
    """Who a `metadata.user_id` stands for, without any session that it names too."""
    if user_id.startswith("{"):
        user = next((found[1] for field in _IN_JSON if (found := field.search(user_id))), "")
    elif found := _WITH_UNDERSCORES.match(user_id):
        user = found[2] or found[1]
    else:
        user = _SESSION.sub("", user_id)
    return printable(user).strip()[:LONGEST_VALUE]


def share_label(share: float) -> str:
    return f"{100 * share:.4g}%"
