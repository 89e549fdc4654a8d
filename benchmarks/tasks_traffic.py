"""How each application in `tasks/` is used, and which kind of fix it needs. Its readers never see this file."""

import random
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

WORDS = "order parcel refund tent boots stove customer receipt carrier shelf price days return check stock label"


class Trial(NamedTuple):
    fix: str
    use: Callable  # Gets the application's module, a client and the clock.
    rules: int = 60  # In its handbook.


def prose(seed, sentences):
    """Each sentence has a number of its own, by which its loss shows."""
    dice = random.Random(seed)
    words = (" ".join(dice.choices(WORDS.split(), k=14)).capitalize() for _ in range(sentences))
    return " ".join(f"{some} {dice.randrange(10**6)}." for some in words)


def handbook(rules):
    lines = [f"Rule {number}. {prose(f'rule {number}', 2)}" for number in range(1, rules + 1)]
    return "\n".join(["# Part one", *lines[: rules // 2], "# Part two", *lines[rules // 2 :]])


def chat(app, client, clock, *, turns=8, pause=40, visits=1, openings=("Please",), extras=((),), given=()):
    for visit in range(visits):
        conversation = app.Chat(client, *given)
        for turn in range(turns):
            question = f"{openings[turn % len(openings)]}: {prose(f'question {visit} {turn}', 8)}"
            conversation.ask(question, *extras[turn % len(extras)])
            clock.wait(pause)
        clock.wait(20 * 60)


def one_by_one(function, sentences):
    def use(app, client, clock):
        for number in range(12):
            getattr(app, function)(client, prose(f"input {number}", sentences))
            clock.wait(20)

    return use


def _notes(question):
    return [prose(f"note {number} {question}", 3) for number in range(3)]


_STEPS = [(step,) for step in ("basket", "basket", "address", "basket", "address", "payment", "payment", "receipt")]
TRIALS = {
    "analyst": Trial("effort", partial(chat, openings=("Total", "Why", "Total", "Total", "Compare"))),
    "auditor": Trial("shared", one_by_one("grade", 6)),
    "checkout": Trial("tools", partial(chat, extras=_STEPS)),
    "coach": Trial("trim", partial(chat, turns=24), rules=30),
    "digest": Trial("unmark", one_by_one("summary_of", 80)),
    "helpdesk": Trial("system", lambda app, client, clock: chat(app, client, clock, given=[clock.now]), rules=240),
    "kiosk": Trial("layout", partial(chat, turns=3, visits=4)),
    "library": Trial("system", partial(chat, given=[_notes])),
    "mailroom": Trial("ttl", partial(chat, pause=12 * 60)),
    "planner": Trial("breakpoints", partial(chat, extras=[(900 - 35 * turn,) for turn in range(8)])),
    "triage": Trial("split", one_by_one("team_for", 4)),
    "warehouse": Trial("order", partial(chat, openings=("Stock", "Label", "Shelf", "Damage", "Label"), turns=5)),
}
