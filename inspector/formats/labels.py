"""A call's labels: their limits, and how people type them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any
from urllib.parse import unquote

from inspector.engine.calls.call import APP_LABEL, Call
from inspector.engine.calls.implied_labels import LONGEST_VALUE
from inspector.engine.jsondata import as_dict, dumps, printable
from inspector.engine.reports.selection import BY_APPLICATION, BY_DAY, BY_MODEL
from inspector.formats.masking import mask_label, mask_value

MOST_LABELS = 16
LONGEST_NAME = 64
LABELS_HEADER, CALLER_HEADER = "x-prefix-labels", "x-prefix-caller"

Labels = dict[str, str]


class LabelError(ValueError):
    """Its message is fit for a user."""


def labels_of(given: Any) -> Labels:
    """Masked, and within the limits. Numbers and booleans become text; other values and empty ones are dropped."""
    usable = {
        name: text
        for name, value in as_dict(given).items()
        if name and isinstance(value, str | int | float) and (text := _text(value))
    }
    if BY_APPLICATION in usable:  # Filters take both names for one.
        usable.setdefault(APP_LABEL, usable.pop(BY_APPLICATION))
    # Masked as one object, since a name such as `api_key` tells that its value is a secret.
    masked = mask_value(joined(usable))
    return {_cut(name, LONGEST_NAME): _cut(value, LONGEST_VALUE) for name, value in masked.items()}


def joined(*ranked: Mapping[str, str]) -> Labels:
    """An earlier one wins a name, and the room under the limit. There is always room for `app`."""
    labels: Labels = {}
    for one in ranked:
        labels |= {name: value for name, value in one.items() if name not in labels}
    return dict(islice(sorted(labels.items(), key=lambda label: label[0] != APP_LABEL), MOST_LABELS))


def labelled(call: Call, given: Mapping[str, str]) -> Call:
    """What a person gives wins over what a log holds. Gives `call` itself if it has them all."""
    return call if given.items() <= call.labels.items() else replace(call, labels=joined(given, call.labels))


def typed_labels(texts: Iterable[str]) -> Labels:
    """From texts like `release=1.4.0`, masked. Raises LabelError rather than drop or cut anything."""
    labels: Labels = {}
    for text in texts:
        _add(labels, text)
    return labels_of(labels)


def listed_labels(text: str) -> tuple[Labels, str]:
    """From a list like `app=shop, customer=Smith%2C Inc`: the usable ones, and what is wrong with any other."""
    labels: Labels = {}
    problem = ""
    for item in filter(str.strip, text.split(",")):
        try:
            _add(labels, unquote(item))
        except LabelError as error:
            problem = problem or str(error)
    return labels_of(labels), problem


def header_labels(headers: Mapping[str, str]) -> tuple[Labels, str]:
    """As `listed_labels`, for headers with lower-case names."""
    return listed_labels(headers[LABELS_HEADER]) if LABELS_HEADER in headers else ({}, "")


def caller_of(text: str) -> str:
    """Masked. Of a long path, the end says most."""
    return mask_label(text)[-LONGEST_VALUE:]


def _add(labels: Labels, text: str) -> None:
    name, _, value = map(str.strip, text.partition("="))
    name = APP_LABEL if name == BY_APPLICATION else name
    if not (name and value):
        raise LabelError(f"The label {_quoted(text)} is not KEY=VALUE, as in release=1.4.0.")
    if len(name) > LONGEST_NAME:
        raise LabelError(f"The label name {_quoted(name)} is longer than {LONGEST_NAME} characters.")
    if len(value) > LONGEST_VALUE:
        raise LabelError(f"The value of the label {_quoted(name)} is longer than {LONGEST_VALUE} characters.")
    if name in (BY_MODEL, BY_DAY):
        raise LabelError(f"Calls are already filtered by their own {name}. Give that label another name.")
    if labels.get(name, value) != value:
        raise LabelError(f"The label {_quoted(name)} is given twice. A call has one value for it.")
    if len(labels.keys() | {name}) > MOST_LABELS:
        raise LabelError(f"A call may have at most {MOST_LABELS} labels.")
    labels[name] = value


def _quoted(text: str) -> str:
    return f"“{mask_label(text.strip())[:40]}”"


def _text(value: str | float) -> str:
    return value.strip() if isinstance(value, str) else dumps(value).decode()


def _cut(text: str, longest: int) -> str:
    """Without spaces around it, which no filter could spell."""
    return printable(text).strip()[:longest].rstrip()
