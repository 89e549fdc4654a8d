"""Labels among the fields, metadata and tags that other tools log.

Those also hold ids of sessions and requests, times and pieces of prompts, none of which says whose call it is. So a
field is a label only if its name is well known, or if it was set as metadata and looks like a category.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from inspector.engine.calls.call import APP_LABEL
from inspector.engine.calls.implied_labels import client_labels, user_of
from inspector.engine.jsondata import Json, as_dict, as_list, as_text
from inspector.formats.counts import first_of, plain_name
from inspector.formats.labels import CALLER_HEADER, LABELS_HEADER, Labels, joined
from inspector.formats.limits import embedded

# In lower case and without punctuation. Of two spellings in one record, the earlier here wins.
_SPELLINGS = {
    APP_LABEL: "app application appname applicationname servicename service",
    "release": "release appversion serviceversion langfuserelease tracerelease revisionid",
    "customer": "customer customername customerid",
    "user": "useraccountuuid enduser enduserid externaluser userid user username requestuserid heliconeuserid "
    "langfuseuserid traceuserid userapikeyenduserid userapikeyuserid",
    "environment": "environment env deploymentenvironmentname deploymentenvironment langfuseenvironment",
    "tenant": "tenant tenantname tenantid",
    "account": "accountid",
    "org": "org orgname orgid",
    "team": "team teamname teamalias userapikeyteamalias teamid",
    "department": "department",
    "cost_center": "costcenter",
    "key": "apikeyname keyname keyalias userapikeyalias",
    "feature": "feature",
    "function": "aitelemetryfunctionid",
    "agent": "genaiagentname",
    "version": "version langfuseversion",
    "prompt_name": "promptname heliconepromptid",
    "prompt_version": "promptversion",
}
_KNOWN = {
    spelling: (rank, name)
    for rank, (name, spelling) in enumerate((name, one) for name, many in _SPELLINGS.items() for one in many.split())
}
# What tools fill in when nobody has said.
_DEFAULTS = {
    APP_LABEL: re.compile(r"unknown_service.*|claude-code|anthropic|claude|bedrock|vertex", re.IGNORECASE),
    "user": re.compile(r"default_user_id|.*\s.*\s.*|.*[?!]", re.DOTALL),  # Or what the user wrote.
    "environment": re.compile("default"),
}
_LONGEST_KNOWN = 100
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_OF_ONE_CALL = re.compile(
    r"(id|uuid|session|thread|conversation|chat|trace|span|request|response|run|message|call|turn|step|seq|graph|map"
    r"|attempt|retry|retrie|index|count|time|timestamp|date|at|ts|nonce|hash|token|cost|usage|ip|email|url|path"
    r"|prompt|input|output|query|question|answer|text|content|title|summary|subject|name"
    # What libraries note about themselves and about the request.
    r"|ls|lc|langsmith|langgraph|checkpoint|helicone|model|day|provider|stream|streaming|stop|reason|speed|geo)s?"
)
_CATEGORY = re.compile(r"(?!.*(\d{4}|\d:\d\d|(?=[a-f]*\d)[\da-f]{8}))(?=.*([^\W\d]|\d\.\d+\.\d))[\w./+-]+( [\w./+-]+)?")
_LONGEST_CATEGORY = 40
_TAG = re.compile(r"([^:=]+)[:=](.*)", re.DOTALL)
_METADATA_ATTRIBUTE = re.compile(
    r"(?:ai\.telemetry\.metadata|traceloop\.association\.properties|lang(?:fuse\.trace|smith)\.metadata|metadata)\.(.+)"
)
_TAG_ATTRIBUTES = ("tag.tags", "langfuse.trace.tags", "langsmith.span.tags", "ai.telemetry.metadata.tags")
_GATEWAY_HEADERS = ("x-title", "helicone-user-id", "x-litellm-tags")
_PROPERTY_HEADER = "helicone-property-"


def logged_labels(fields: Json, metadata: Any = None, tags: Any = None) -> Labels:
    """`fields` are a record's own. `metadata` and `tags` are what its application added, perhaps as JSON text."""
    added = as_dict(embedded(metadata))
    named, bare = _tags(embedded(tags or added.get("tags")))
    added = named | added
    categories = {
        label: value
        for name, value in added.items()
        if _is_category(value) and len(name) <= _LONGEST_CATEGORY and (label := _category_name(name))
    }
    user_agent = as_text(first_of(added, "User-Agent", "user_agent") or fields.get("user_agent"))[:200]
    return joined(_known(added), _known(fields), {"tags": bare} if bare else {}, categories, client_labels(user_agent))


def attribute_labels(attributes: Json) -> Labels:
    """Of an OpenTelemetry span or event, together with those of its resource."""
    if attributes.get("service.name") == "claude-code":  # Its version is the client's, and no release of the user's.
        attributes = attributes | {"service.version": None}
    metadata = {found[1]: value for name, value in attributes.items() if (found := _METADATA_ATTRIBUTE.match(name))}
    fields = attributes | {"user_agent": first_of(attributes, "user_agent.original", "ai.request.headers.user-agent")}
    metadata |= as_dict(embedded(attributes.get("metadata")))
    return logged_labels(fields, metadata, first_of(attributes, *_TAG_ATTRIBUTES))


def gateway_labels(headers: Mapping[str, str]) -> Labels:
    """What a request's headers tell Helicone, LiteLLM or OpenRouter."""
    properties = {
        name.removeprefix(_PROPERTY_HEADER): value
        for name, value in headers.items()
        if name.startswith(_PROPERTY_HEADER)
    }
    app, user, tags = (headers.get(name, "") for name in _GATEWAY_HEADERS)
    is_told = properties or app or user or tags
    return logged_labels({"app": app, "user": user}, properties, tags.split(",")) if is_told else {}


def is_label_header(name: str) -> bool:
    return name in (LABELS_HEADER, CALLER_HEADER, *_GATEWAY_HEADERS) or name.startswith(_PROPERTY_HEADER)


def _known(fields: Json) -> Labels:
    labels: Labels = {}
    for (_, name), value in sorted(_with_known_names(fields)):
        value = user_of(value[:1000]) if name == "user" else value
        if 0 < len(value) <= _LONGEST_KNOWN and not (name in _DEFAULTS and _DEFAULTS[name].fullmatch(value)):
            labels.setdefault(name, value)
    return labels


def _with_known_names(fields: Json) -> Iterator[tuple[tuple[int, str], str]]:
    for name, value in fields.items():
        if type(value) in (str, int, float) and (known := _KNOWN.get(plain_name(name))):
            yield known, str(value).strip()


def _tags(given: Any) -> tuple[Json, str]:
    """Those like `team:search` by name, and the others as one value."""
    tags = sorted({as_text(tag).strip() for tag in (given.split(",") if isinstance(given, str) else as_list(given))})
    named = {found[1].strip(): found[2].strip() for tag in tags if (found := _TAG.fullmatch(tag))}
    return named, ",".join(filter(_is_category, tags))


def _is_category(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= _LONGEST_CATEGORY and bool(_CATEGORY.fullmatch(value))


@lru_cache(maxsize=1024)
def _category_name(name: str) -> str:
    """`Billing-Plan` is the label `billing_plan`. Empty for a name that is no category, or is well known."""
    words = [word.lower() for word in _BETWEEN_WORDS.split(name) if word]
    if not words or name.startswith("_") or "".join(words) in (*_KNOWN, "tags", "useragent"):
        return ""
    is_named_thing = len(words) > 1 and words[-1] == "name"
    return "" if any(map(_OF_ONE_CALL.fullmatch, words[:-1] if is_named_thing else words)) else "_".join(words)
