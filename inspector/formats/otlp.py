"""OpenTelemetry's JSON encoding, which spans and log events share."""

from collections.abc import Iterator
from typing import Any

from inspector.engine.jsondata import Json, as_dict, as_list, as_text

RESOURCE = "resource"


def items(export: Json, resources: str, scopes: str, kind: str) -> Iterator[tuple[Json, Json]]:
    """Each span or log record of an export, with its attributes. Those of its resource are under `RESOURCE`."""
    for resource in map(as_dict, as_list(export.get(resources))):
        shared = _attributes(as_dict(resource.get("resource")).get("attributes"))
        for scope in map(as_dict, as_list(resource.get(scopes))):
            for item in map(as_dict, as_list(scope.get(kind))):
                yield item, _attributes(item.get("attributes")) | {RESOURCE: shared}


def with_resource(attributes: Json) -> Json:
    return as_dict(attributes.get(RESOURCE)) | attributes


def _attributes(pairs: Any) -> Json:
    return {as_text(pair.get("key")): value_of(pair.get("value")) for pair in map(as_dict, as_list(pairs))}


def value_of(tagged: Any) -> Any:
    match tagged:
        case {"intValue": str(digits)} if digits.isdecimal() and len(digits) < 20:
            return int(digits)
        case {"arrayValue": array}:
            return [value_of(item) for item in as_list(as_dict(array).get("values"))]
        case {"kvlistValue": pairs}:
            return _attributes(as_dict(pairs).get("values"))
    return next(iter(as_dict(tagged).values()), None)


def encoded(attributes: dict[str, str | int]) -> list[Json]:
    return [
        {"key": key, "value": {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}}
        for key, value in attributes.items()
    ]
