"""Read a Python repr as data, by respelling it as JSON. Nothing in it is ever run."""

import ast
import json
import re
import warnings
from typing import Any

from inspector.formats.limits import LimitPassed, parse

# `|(?!)` never matches. Without it, early releases of Python 3.11 match too much in a group that ends in `*+`.
STRING = r"""(?:'(?:[^'\\]++|\\.|(?!))*+'|"(?:[^"\\]++|\\.|(?!))*+")"""
_TOKEN = re.compile(
    rf"(?P<text>b?{STRING}(?:\s+{STRING})*)"  # pprint breaks a long string into several.
    r"|(?P<object><[^<>]{0,300}(?:<[^<>]{0,300}>[^<>]{0,300}){0,5}>)"  # Such as <function f at 0x7f>.
    r"|(?P<number>-?\d[\d.e+-]*+)"
    r"|(?P<name>[A-Za-z_][\w.]*+)(?P<use>[=(])?"
    r"|(?P<mark>[()\[\]{}])"
    r"""|(?P<cut>['"])"""
)
_JSON_OBJECT = re.compile(r'[\s\[]*\{\s*"')
_CONSTANTS = {"True": "true", "False": "false", "nan": "NaN", "inf": "Infinity"}
_CLOSERS = {"(": "]", "[": "]", "{": "}"}


def load(text: str) -> Any:
    """An object printed as `Name(field=value)` becomes a dict, and one that shows no data becomes None."""
    closers: list[str] = []
    try:
        with warnings.catch_warnings(action="ignore"):  # About odd escapes in the log's strings.
            return parse(_TOKEN.sub(lambda token: _as_json(token, closers), text))
    except LimitPassed:
        raise
    except (ValueError, SyntaxError, IndexError):
        raise ValueError("The line is cut off, or holds an object that does not print as data.") from None


def data_in(text: str) -> Any:
    """For text that may be JSON or a repr."""
    try:
        return parse(text)
    except LimitPassed:
        raise
    except ValueError:
        if _JSON_OBJECT.match(text):
            raise
        return load(text)


def _as_json(token: re.Match[str], closers: list[str]) -> str:
    if token["text"]:
        return json.dumps(ast.literal_eval(f"({token['text'].removeprefix('b')})"))
    if token["use"] == "=":
        return f'"{token["name"]}":'
    if token["use"] == "(":
        has_fields = re.compile(r"\s*\w+=|\)").match(token.string, token.end())
        closers.append("}" if has_fields else "]")
        return "{" if has_fields else "["
    if token["mark"] in _CLOSERS:
        closers.append(_CLOSERS[token["mark"]])
        return token["mark"].replace("(", "[")
    if token["mark"]:
        return closers.pop()
    if token["cut"]:
        raise ValueError("A string has no end.")
    return token["number"] or _CONSTANTS.get(token["name"], "null")
