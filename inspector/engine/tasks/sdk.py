"""The language that an application is written in."""

import re
from enum import StrEnum

from inspector.engine.calls.call import Call

_SCRIPT_FILE = re.compile(r"\.[cm]?[jt]sx?(:\d+)*\)?$")
_PYTHON_FILE = re.compile(r"\.(py|ipynb)(:\d+)*$")
_SCRIPT_CLIENT = re.compile(r"/js\b|\b(node|deno|bun|undici|axios|ai-sdk|typescript|javascript)\b|@anthropic-ai/", re.I)


class Language(StrEnum):
    PYTHON = "python"
    TYPESCRIPT = "typescript"


def language_of(call: Call) -> Language:
    """Python unless the log says otherwise. The calling line knows best, since a gateway has its own user agent."""
    if _PYTHON_FILE.search(call.caller):
        return Language.PYTHON
    client = " ".join([call.headers.get("user-agent", ""), call.client, call.labels.get("client", "")])
    is_script = _SCRIPT_FILE.search(call.caller) or _SCRIPT_CLIENT.search(client)
    return Language.TYPESCRIPT if is_script or call.headers.get("x-stainless-lang") == "js" else Language.PYTHON
