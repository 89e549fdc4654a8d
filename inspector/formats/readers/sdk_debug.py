"""The Python SDK's debug log: each request as a Python repr, with its status but no response body."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from inspector.engine.call import Call, Loss, Source
from inspector.engine.jsondata import as_dict, as_text
from inspector.formats import python_repr
from inspector.formats.containers import lines
from inspector.formats.exchange import CallBuilder, Exchange
from inspector.formats.reader import Outcome, Upload, attempt
from inspector.formats.times import moment

NAME = "Python SDK debug log"
SIGN = re.compile(rb"(?m)^[^{\n]{0,300}Request options: (?=\{')")

_RESPONSE = re.compile(rb'HTTP Response: \w+ (\S+) "(\d{3})[^"]*"(?: Headers\((.*)\))?')
_TIME = re.compile(rb"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)?")


@dataclass
class _Attempt:
    source: Source
    prefix: bytes
    options: bytes
    responses: list[re.Match[bytes]] = field(default_factory=list)


def read(chunks: Iterator[bytes], file: str, upload: Upload) -> Iterator[Outcome]:
    current: _Attempt | None = None
    for number, line in enumerate(lines(chunks), 1):
        if found := SIGN.match(line):
            if current:
                yield attempt(current.source, _call, current, upload.builder)
            current = _Attempt(Source(file, number), found[0], line[found.end() :])
        elif current and (found := _RESPONSE.search(line)):
            current.responses.append(found)
    if current:
        yield attempt(current.source, _call, current, upload.builder)


def _call(logged: _Attempt, builder: CallBuilder) -> Call | None:
    options = as_dict(python_repr.load(logged.options.decode()))
    # Nothing ties a response to its request, so when calls overlap, none is believed.
    response = logged.responses[0] if len(logged.responses) == 1 else None
    url = as_text(options.get("url"))
    if response and response[1].decode().endswith(url):
        url = response[1].decode()
    else:
        response = None
    time = _TIME.search(logged.prefix)
    exchange = Exchange(
        url=url,
        method=as_text(options.get("method")) or "POST",
        request_headers=options.get("headers"),
        request_body=as_dict(options.get("json_data")) | as_dict(options.get("extra_json")),
        status=int(response[2]) if response else None,
        response_headers=python_repr.load(response[3].decode()) if response and response[3] else None,
        started=moment(time[0].decode()) if time else None,
        lost=frozenset({Loss.TIMES}),
        source=logged.source,
    )
    return builder.from_exchange(exchange)
