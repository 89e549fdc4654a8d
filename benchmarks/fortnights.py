"""Seeded fortnights of three applications, with or without a regression in `support`.

All have nights, weekends, growth, harmless releases that catch conversations midway, and a customer of `agent` who has
always had a fault and whose share grows. Usage comes from a small cache of this file's own, not from the engine's.
"""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

from inspector.engine.calls.call import Call
from inspector.engine.calls.request import Request
from inspector.engine.jsondata import Json

HOUR, DAY = 3600, 86_400
START = datetime(2026, 12, 1, tzinfo=UTC).timestamp()
# Each fault, and the cause that it has where there are bodies.
FAULTS = {
    "clock": "system_changed",
    "tool order": "tools_reordered",
    "lost breakpoint": "no_breakpoint",
    "shorter TTL": "expired",
    "trimmed history": "history_trimmed",
    "model flips": "model_changed",
}
REACHES = ("everyone", "roll-out", "one customer")
_MODELS = ("claude-opus-5-5", "claude-sonnet-4-6")
_CUSTOMERS = ("alder", "birch", "cedar", "elm")
_WORDS = "order parcel refund label carrier invoice stock return address price policy days check note".split()  # noqa: SIM905


class Logged(NamedTuple):
    call: Call
    broken: bool


@dataclass
class Fortnight:
    seed: int
    fault: str = ""
    reach: str = "everyone"
    broken_days: tuple[tuple[float, float], ...] = ()  # By default one stretch, which goes on for every third seed.
    chats_a_day: int = 24
    days: int = 14
    others: bool = True  # Whether `agent` and `grader` run too.

    def __post_init__(self) -> None:
        self._random = chance = random.Random(self.seed)
        begins = chance.uniform(6, 8.5)
        self.broken_days = self.broken_days or ((begins, begins + chance.uniform(2, 3) if self.seed % 3 else 99),)
        changes = [chance.uniform(1, 3), chance.uniform(3, 5.5), *(day for days in self.broken_days for day in days)]
        self._releases = sorted(changes)
        self._hour_ttl = self.fault == "shorter TTL" or self.seed % 2 == 0
        self._texts = {app: self._words(700) for app in ("support", "agent", "grader")}
        self._tools = {app: [self._tool(f"{app}_{name}") for name in _WORDS[:4]] for app in self._texts}

    def calls(self) -> list[Logged]:
        cache: dict[int, tuple[float, int]] = {}
        made = sorted(self._traffic(), key=lambda one: one[0])
        return [Logged(_answered(at, body, labels, session, cache), bad) for at, body, labels, session, bad in made]

    def _traffic(self) -> Iterator[tuple[float, Json, dict[str, str], str, bool]]:
        chance = self._random
        for hour in range(self.days * 24):
            day = hour / 24
            busy = (1.8 if 8 <= hour % 24 < 20 else 0.2) * (0.4 if int(day) % 7 in (4, 5) else 1) * (0.7 + day / 20)
            for app, a_day, weights in (
                ("support", self.chats_a_day, (day, 5, 6, 2)),
                ("agent", self.chats_a_day / 4, (1, 1, 0.7 + 12 * (day > 8), 1)),
            )[: 1 + self.others]:
                at = hour * HOUR
                while (at := at + chance.expovariate(a_day * busy / DAY)) < (hour + 1) * HOUR:
                    yield from self._conversation(app, at, chance.choices(_CUSTOMERS, weights)[0])
            if hour % 24 == 2 and self.others:
                for item in range(6):
                    yield from self._conversation("grader", hour * HOUR + 9 * item, "")

    def _conversation(
        self, app: str, at: float, customer: str
    ) -> Iterator[tuple[float, Json, dict[str, str], str, bool]]:
        chance, history = self._random, list[Json]()
        session, lag = f"{app}-{at:.3f}", chance.random() * (self.reach == "roll-out")
        turns = 1 if app == "grader" else 1 + int(chance.expovariate(1 / (8 if app == "agent" else 3.5)))
        for _ in range(min(turns, 25)):
            day = at / DAY - lag
            release = sum(day >= one for one in self._releases)
            is_struck = app == "support" and (self.reach != "one customer" or customer == "cedar")
            fault = self.fault if is_struck and any(start <= day < end for start, end in self.broken_days) else ""
            history.append({"role": "user", "content": [{"type": "text", "text": self._words(110)}]})
            body = self._body(
                app, release, history, at, "tool order" if (app, customer) == ("agent", "cedar") else fault
            )
            labels = {"app": app, "release": f"1.{release}.0"} | ({"customer": customer} if customer else {})
            yield at, body, labels, session, bool(fault)
            history.append({"role": "assistant", "content": [{"type": "text", "text": self._words(30)}]})
            at += chance.uniform(330, 1500) if chance.random() < 0.15 else chance.uniform(8, 120)

    def _body(self, app: str, release: int, history: list[Json], at: float, fault: str) -> Json:
        ttl = {"ttl": "1h"} if self._hour_ttl and app == "support" and fault != "shorter TTL" else {}
        mark = {} if fault == "lost breakpoint" else {"cache_control": {"type": "ephemeral", **ttl}}
        system = f"You are the {app}. {self._texts[app]} Mind the {_WORDS[release]}."
        if fault == "clock":
            system += f"\nIt is {datetime.fromtimestamp(START + at, UTC):%Y-%m-%d %H:%M:%S}."
        *earlier, last = history[-3:] if fault == "trimmed history" else history
        tools = self._tools[app]
        return {
            "model": self._random.choice(_MODELS) if fault == "model flips" else _MODELS[0],
            "max_tokens": 1024,
            "tools": self._random.sample(tools, len(tools)) if fault == "tool order" else tools,
            "system": [{"type": "text", "text": system, **mark}],
            "messages": [*earlier, last | {"content": [last["content"][0] | mark]}],
        }

    def _words(self, count: int) -> str:
        return " ".join(self._random.choices(_WORDS, k=count + self._random.randrange(count)))

    def _tool(self, name: str) -> Json:
        return {"name": name, "description": self._words(40), "input_schema": {"type": "object"}}


def stripped(call: Call, *, labels: bool, bodies: bool) -> Call:
    """A log without bodies still names its sessions, as agents' transcripts do."""
    call = replace(call, session_id="") if bodies else replace(call, request=None)
    return call if labels else replace(call, labels={})


def _answered(at: float, body: Json, labels: dict[str, str], session: str, cache: dict[int, tuple[float, int]]) -> Call:
    """`cache` has the last use and the lifetime of each prefix."""
    blocks = [*body["tools"], *body["system"], *(message["content"][0] for message in body["messages"])]
    key, size, read, written, lifetime = hash(body["model"]), 0, 0, 0, 0
    marked = []
    for block in blocks:
        text = block.get("text") or json.dumps(block)
        key, size = hash((key, text)), size + len(text) // 4
        used, lasts = cache.get(key, (0, -1))
        if at - used <= lasts and "cache_control" in body["system"][0]:
            read, cache[key] = size, (at, lasts)
        if marker := block.get("cache_control"):
            written, lifetime = size, HOUR if marker.get("ttl") else 300
            marked.append((key, size))
    cache |= {key: (at, lifetime) for key, tokens in marked if tokens > read}
    by_ttl = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0}
    by_ttl[f"ephemeral_{'1h' if lifetime == HOUR else '5m'}_input_tokens"] = written - read
    usage = {
        "input_tokens": size - written + 3,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written - read,
        "cache_creation": by_ttl,
        "output_tokens": 60,
    }
    response = {"type": "message", "model": body["model"], "usage": usage}
    started, caller = datetime.fromtimestamp(START + at, UTC), f"shop/{labels['app']}.py:88"
    return Call(Request.from_json(body), response, 200, started, session_id=session, labels=labels, caller=caller)
