"""A line of the native log without its text: only structure, sizes and keyed digests.

Whatever is not known to be the API's own word is hashed, so a new field or block type is safe before it is listed.
"""

import hashlib
import json
import logging
import re
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from prefix_capture import hashing_words as known
from prefix_capture.hashing_sizes import measures_of
from prefix_capture.hashing_text import Context, TextHasher

Json = dict[str, Any]

_SHORTEST_KEY = 16
_FEWEST_DISTINCT = 5
_STRETCHING = 50_000  # Rounds, which every guess at a key then costs too.
# What the user gives on purpose, and what only says when, where and how a call was made.
_KEPT = frozenset({"timestamp", "dropped_until", "labels", "caller", "client", "request_id", "scope", "region", "lost"})
_HEADERS = frozenset({"anthropic-version", "anthropic-beta", "user-agent", "x-app", "x-stainless-retry-count"})
_RESPONSE_HEADERS = frozenset({"request-id", "x-amzn-requestid", "anthropic-organization-id", "anthropic-workspace-id"})
_BILLING_LINE = "x-anthropic-billing-header:"  # The API drops a block that begins so.
_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_MESSAGE_ID = re.compile(r"msg_[\w-]{1,64}", re.ASCII)
_DATED = re.compile(r"[a-z\d-]{1,60}-20\d\d-\d\d-\d\d")
_CLAUDE = re.compile(r"claude(-[a-z]+)?(-\d+)+")
# Settings and parts of a response that stay if they have their usual form.
_FORMS = {
    "model": re.compile(r"[\w.:/@\[\]-]{1,300}", re.ASCII),
    "id": _MESSAGE_ID,
    "previous_message_id": _MESSAGE_ID,
    "anthropic_version": _DATED,
    "anthropic_beta": _DATED,
    "betas": _DATED,
}
_PROSE, _NAME = Context(), Context("name", "name")


def check_key(key: str) -> None:
    """An empty key is a setting that went missing. A weak one is no reason to stop the user's program."""
    advice = "Make one with: python -c 'import secrets; print(secrets.token_hex())'"
    if not (isinstance(key, str) and key):
        raise ValueError(f"hash_key must be a secret string. {advice}")
    if len(key) < _SHORTEST_KEY or len(set(key)) < _FEWEST_DISTINCT:
        logging.getLogger("prefix_capture").warning("hash_key could be guessed, and with it short texts. %s", advice)


def without_text(line: Json, key: str) -> Json:
    """A new line. Equal content and an equal key give equal digests, in any process."""
    return _hasher(key).line(line)


@lru_cache(maxsize=4)
def _hasher(key: str) -> "_Hasher":
    return _Hasher(hashlib.pbkdf2_hmac("sha256", key.encode(errors="surrogatepass"), b"prefix-capture", _STRETCHING))


class _Hasher:
    def __init__(self, key: bytes) -> None:
        self._hasher = TextHasher(key)
        self._key_name = self._hasher.letters("key")

    def line(self, line: Json) -> Json:
        return {name: self._of_line(name, value) for name, value in line.items()} | {"hashed_with": self._key_name}

    def _of_line(self, name: str, value: Any) -> Any:
        if name in ("request", "response", "said"):
            return self._protocol("", value, in_prompt=name == "said")
        if name in _KEPT or isinstance(value, int | float | None):
            return value
        if name in ("headers", "response_headers") and isinstance(value, dict):
            kept = _HEADERS if name == "headers" else _RESPONSE_HEADERS
            return {header: its for header, its in value.items() if header.lower() in kept}
        if name == "url" and isinstance(value, str):
            url = urlsplit(value)
            query = "beta=true" if "beta=true" in url.query.split("&") else ""
            return url._replace(netloc=url.netloc.rpartition("@")[2], query=query, fragment="").geturl()
        return self._data(value, _NAME)

    def _protocol(self, name: str, value: Any, *, in_prompt: bool) -> Any:
        """The value of one of the API's fields."""
        if isinstance(value, str):
            return self._string(name, value, in_prompt=in_prompt)
        if isinstance(value, dict):
            return dict([self._field(value, its, in_prompt=in_prompt) for its in value])
        if isinstance(value, list | tuple):
            if in_prompt and name not in known.CHOICES and not all(isinstance(item, dict) for item in value):
                return self._data(value, _PROSE)
            return [self._protocol(name, item, in_prompt=in_prompt) for item in value]
        is_setting = isinstance(value, int | float) and name in known.NUMBERS and not in_prompt
        return value if is_setting or isinstance(value, bool | None) else self._data(value, _PROSE)

    def _field(self, holder: Json, name: str, *, in_prompt: bool) -> tuple[str, Any]:
        value = holder[name]
        if name not in known.FIELDS:
            return self._entry(name, value)
        if name in known.DATA:
            return name, self._data(value, _PROSE)
        if name in known.SCHEMAS:
            return name, self._schema(value)
        if name == "metadata" and isinstance(value, dict):
            return name, {
                its if its == "user_id" else self._name(its): self._data(item, _NAME) for its, item in value.items()
            }
        if name == "configs" and isinstance(value, dict):
            return name, {self._name(its): self._protocol("", item, in_prompt=True) for its, item in value.items()}
        if name in known.OPAQUE and isinstance(value, str) and holder.get("type") != "text":
            return name, self._hasher.opaque(value, measures_of if holder.get("type") == "base64" else None)
        return name, self._protocol(name, value, in_prompt=in_prompt or name in known.PROMPT)

    def _string(self, name: str, text: str, *, in_prompt: bool) -> str:
        if name in known.CHOICES and (text in known.WORDS or known.BUILT_IN_TYPE.fullmatch(text)):
            return text
        if name in known.NAMES:
            return self._name(text)
        form = (_CLAUDE if name == "model" else None) if in_prompt else _FORMS.get(name)
        if form and form.fullmatch(text):
            return text
        if text.startswith(_BILLING_LINE):
            return _BILLING_LINE + self._hasher.text(text.removeprefix(_BILLING_LINE), _PROSE)[0]
        return self._hasher.text(text, _PROSE)[0]

    def _name(self, name: object) -> str:
        """One that no tool may have ends in a space, so that no tool may have its digest either."""
        name = str(name)
        digest = self._hasher.text(name, _NAME)[0]
        return digest if not name or _TOOL_NAME.fullmatch(name) else f"{digest} "

    def _schema(self, schema: Any) -> Any:
        if isinstance(schema, list | tuple):
            return [self._schema(item) for item in schema]
        if isinstance(schema, dict):
            return dict([self._keyword(*entry) for entry in schema.items()])
        return schema if isinstance(schema, bool) else self._data(schema, _PROSE)

    def _keyword(self, name: str, value: Any) -> tuple[str, Any]:
        if name in known.SUBSCHEMAS:
            return name, self._schema(value)
        if name in known.NAMED_SCHEMAS and isinstance(value, dict):
            return name, {self._name(its): self._schema(item) for its, item in value.items()}
        types = value if isinstance(value, list) else [value]
        if name == "type" and all(isinstance(one, str) and one in known.SCHEMA_TYPES for one in types):
            return name, value
        return (name, self._data(value, _NAME)) if name in known.SCHEMA_KEYWORDS else self._entry(name, value)

    def _entry(self, name: object, value: Any) -> tuple[str, Any]:
        return self._name(name), self._data(value, Context(str(name), str(name)))

    def _data(self, value: Any, context: Context) -> Any:
        """The user's own JSON, of which only the nesting and the order stay."""
        return self._item(value, context)[0]

    def _item(self, value: Any, context: Context) -> tuple[Any, Context]:
        if isinstance(value, str):
            return self._hasher.text(value, context)
        if isinstance(value, dict):
            return dict([self._entry(*entry) for entry in value.items()]), context
        if isinstance(value, list | tuple):
            items = []
            for item in value:  # Each in the context of the one before, since a list may hold a text word by word.
                hashed, context = self._item(item, context)
                items.append(hashed)
            return items, context
        # In a context of its own, since 5 is not "5".
        return self._hasher.text(json.dumps(value, default=repr), context.then("=", "="))
