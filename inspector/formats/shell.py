"""Split a shell command into words without expanding anything. `shlex` knows neither `$'...'` nor here-documents."""

import re
from typing import NamedTuple

# For `|(?!)`, see `python_repr.STRING`.
_PIECE = re.compile(
    rb"""(?P<space>[ \t]++|\\[ \t]*+\n(?:[ \t]*+\n)*+)"""
    rb"""|(?P<substitution>"\$\(cat[ \t]*+)?<<-?[ \t]*+['"\\]?(?P<delimiter>\w++)['"]?"""
    rb"""|'(?P<single>[^']*+)'"""
    rb"""|\$'(?P<ansi>(?:[^'\\]++|\\.|(?!))*+)'"""
    rb"""|"(?P<double>(?:[^"\\]++|\\.|(?!))*+)\""""
    rb"""|\\(?P<escaped>.)"""
    rb"""|(?P<plain>[^ \t\n'"\\;|&<$]++|[$<])""",
    re.DOTALL,
)
_ANSI_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U000[0-9a-fA-F]{5}|[0-3]?[0-7]{1,2}|.)", re.DOTALL)
_ANSI_LETTERS = dict(zip(b"abefnrtv\\'\"?", b"\a\b\x1b\f\n\r\t\v\\'\"?", strict=True))
_DOUBLE_ESCAPE = re.compile(rb'\\(?:\n|([$`"\\]))')
_BARE_ESCAPE = re.compile(rb"\\(?:\n|([$`\\]))")


class Command(NamedTuple):
    words: list[bytes]
    here_document: bytes | None
    end: int


def command_at(text: bytes, at: int) -> Command:
    """Raises ValueError if a quote or a here-document never ends."""
    words: list[list[bytes]] = [[]]
    opening = None
    while piece := _PIECE.match(text, at):
        at = piece.end()
        if piece["space"]:
            words.append([])
        elif piece["delimiter"]:
            opening = piece
            words[-1] += [b"$(cat)"] if piece["substitution"] else []
        else:
            words[-1].append(_unquoted(piece))
    if text.startswith((b"'", b'"'), at):
        raise ValueError("The command has a quote that never ends.")
    document, end = _here_document(text, at, opening) if opening else (None, at)
    return Command([b"".join(word) for word in words if word], document, end)


def _here_document(text: bytes, at: int, opening: re.Match[bytes]) -> tuple[bytes, int]:
    start = text.find(b"\n", at) + 1
    closing = re.compile(rb"(?m)^[ \t]*" + opening["delimiter"] + rb"[ \t]*$").search(text, start)
    if not (start and closing):
        raise ValueError("The command has a here-document that never ends.")
    document = text[start : closing.start()]
    is_quoted = re.search(rb"""['"\\]\w+['"]?$""", opening[0])
    return document if is_quoted else _BARE_ESCAPE.sub(rb"\1", document), closing.end()


def _unquoted(piece: re.Match[bytes]) -> bytes:
    if piece["ansi"] is not None:
        return _ANSI_ESCAPE.sub(_unescaped, piece["ansi"])
    if piece["double"] is not None:
        return _DOUBLE_ESCAPE.sub(rb"\1", piece["double"])
    return piece["single"] or piece["escaped"] or piece["plain"] or b""


def _unescaped(escape: re.Match[bytes]) -> bytes:
    kind, digits = escape[1][:1], escape[1][1:]
    if kind == b"x" and digits:
        return bytes([int(digits, 16)])
    if digits and kind in b"uU":
        return chr(int(digits, 16)).encode(errors="backslashreplace")
    if kind in b"01234567":
        return bytes([int(escape[1], 8)])
    return bytes([_ANSI_LETTERS[kind[0]]]) if kind[0] in _ANSI_LETTERS else escape[0]
