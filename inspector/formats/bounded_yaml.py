"""Load YAML as plain data, after measuring what it would grow to."""

from typing import Any

import yaml

from inspector.formats import limits


class _Loader(yaml.CSafeLoader):
    pass


_Loader.add_constructor("!binary", _Loader.yaml_constructors["tag:yaml.org,2002:binary"])  # Ruby's spelling.


def load(text: bytes) -> Any:
    try:
        _measure(text)
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        if "nesting depth" in str(getattr(error, "problem", "")):  # The scanner looks ahead, and has its own bound.
            raise limits.NESTING.refusal() from None
        # The error's own text quotes the file, perhaps a key.
        mark = getattr(error, "problem_mark", None)
        place = f" near line {mark.line + 1}" if mark else ""
        raise ValueError(f"The YAML is damaged{place}, or holds more than plain data.") from None


def _measure(text: bytes) -> None:
    """Walk the events, which builds nothing. The loader itself would overflow the C stack on deep nesting."""
    values = size = 0
    anchors: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = 1, len(event.value)
            values, size = values + 1, size + len(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            anchors.pop(event.anchor, None)
            opened.append((event.anchor, values, size))
            values += 1
            limits.NESTING.check(len(opened))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, size_before = opened.pop()
            anchors[anchor] = values - values_before, size - size_before
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise ValueError("A YAML alias refers to itself or to nothing.")
            values, size = values + anchors[event.anchor][0], size + anchors[event.anchor][1]
        limits.YAML_VALUES.check(values)
        limits.ALIASES.check(size)
