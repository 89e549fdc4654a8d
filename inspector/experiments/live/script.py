"""A run as a script, for people to send with their own credentials."""

import json
from collections.abc import Iterator
from importlib.resources import files

from inspector.engine.calls.request import SECTIONS
from inspector.engine.figures import dollars
from inspector.engine.jsondata import Json
from inspector.experiments.live import sending
from inspector.experiments.live.addressing import headers_and_body
from inspector.experiments.models import Run
from inspector.experiments.packing import unpack
from inspector.experiments.plan import Plan


def script_of(run: Run) -> str:
    """Logged text is only ever inside string literals that Python itself has spelled."""
    code = files(__package__).joinpath("before_and_after.py").read_text(encoding="utf-8")
    literals = "".join(f"    {line!a}\n" for line in data_of(run).splitlines(keepends=True))
    return code.replace('DATA = ""', f"DATA = (\n{literals})", 1)


def data_of(run: Run) -> str:
    """Always the same for one run, since a result's checksum is keyed with it."""
    plan, parts = run.plan, dict[str, int]()
    variants: list[Json] = [
        {"name": variant.name, "prefix": prefix, "calls": []}
        for variant, prefix in zip(plan.variants, plan.prefixes, strict=True)
    ]
    for send, call in zip(plan.sends, unpack(run.calls), strict=True):
        if send.trial == 0:
            headers, body = headers_and_body(call, plan.place.platform, send.model)
            listed = {name: body.pop(name) for name in SECTIONS if isinstance(body.get(name), list)}
            own = {name: [parts.setdefault(json.dumps(one), len(parts)) for one in its] for name, its in listed.items()}
            body.pop("stream", None)
            variants[send.variant]["calls"].append({"headers": headers, "settings": body, "parts": own})
    head = {
        "run": run.pk,
        "script": plan.script_id,
        "platform": plan.place.platform,
        "trials": plan.trials,
        "pause": sending.READABLE_AFTER_SECONDS,
        "before_sending": list(_before_sending(plan)),
    }
    fields = [f'"{name}": {json.dumps(value)}' for name, value in head.items()]
    for name, items in (("variants", map(json.dumps, variants)), ("parts", parts)):
        fields.append(f'"{name}": [\n' + ",\n".join(items) + "]")
    return "{" + ",\n".join(fields) + "}"


def _before_sending(plan: Plan) -> Iterator[str]:
    most = f"{plan.most_tokens:,} tokens" if plan.most_cost is None else dollars(plan.most_cost)
    yield f"The highest cost is {most}, at list prices. {plan.allowance}".strip()
    yield from (f"Warning: {warning}" for warning in (*plan.objections, *plan.warnings))
