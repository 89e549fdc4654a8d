"""Everything that the database holds, unpacked, to look for words in."""

import contextlib

import msgspec
import zstandard
from django.apps import apps

from inspector.conversations.storage.verdict_blobs import decode_verdict


def tables_holding(words):
    """The names of the columns in which these words stand, however they are packed."""
    return {
        f"{model.__name__}.{name}"
        for model in apps.get_models()
        for row in model._base_manager.values()
        for name, value in row.items()
        if words.encode() in _unpacked(value)
    }


def _unpacked(value):
    if isinstance(value, dict | list):
        return b" ".join(map(_unpacked, [*value, *(value.values() if isinstance(value, dict) else ())]))
    if not isinstance(value, bytes | memoryview):
        return str(value).encode(errors="replace")
    data = bytes(value)
    for unpack in (zstandard.decompress, lambda data: repr(decode_verdict(data)), msgspec.msgpack.decode):
        with contextlib.suppress(ValueError, TypeError, zstandard.ZstdError, msgspec.DecodeError):
            return data + _unpacked(unpack(data))
    return data
