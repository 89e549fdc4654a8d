"""Two weeks of three applications, up to now. A release of `support` adds a clock, and the next takes it out."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count

from inspector.conversations.demo import scenarios, shop
from inspector.conversations.demo.chat import Chat, as_log

_DAYS = 14
_CUSTOMERS = {"alder": 4, "birch": 3, "cedar": 2, "elm": 1}
_SUPPORT = {
    scenarios.size_swap: 4,
    scenarios.delayed_parcel: 4,
    scenarios.late_for_a_trip: 1,
    scenarios.winter_tent: 1,
}
# Each release, and when it went out: days before today, and the time.
_RELEASES = {
    "support": {
        "1.1.0": timedelta(days=-_DAYS),
        "1.2.0": timedelta(days=-11, hours=10),
        "1.3.0": timedelta(days=-8, hours=16),
        "1.4.0": timedelta(days=-6, hours=14),
        "1.5.0": timedelta(days=-3, hours=11),
    },
    "purchasing": {"0.8.2": timedelta(days=-_DAYS), "0.9.0": timedelta(days=-9, hours=9)},
    "grader": {"2.0": timedelta(days=-_DAYS)},
}
_WITH_A_CLOCK = "1.4.0"
_CALLERS = {"support": "shop/chat.py:88", "purchasing": "stock/agent.py:41", "grader": "quality/grade.py:17"}
# The hours at which customers write, a few of them at a time.
_BUSY_HOURS, _WEEKEND_HOURS = (8, 11, 14, 19), (11, 14)


def demo_log(now: datetime | None = None) -> bytes:
    now = now or datetime.now(UTC)
    chats = _chats(now.replace(hour=0, minute=0, second=0, microsecond=0))
    return as_log(call for chat in chats for call in chat.calls if call.started and call.started <= now)


def _chats(today: datetime) -> Iterator[Chat]:
    chance, orders = random.Random(0), count(4100, 7)

    def begin(app: str, at: datetime, **labels: str) -> Chat:
        chat = Chat(str(next(orders)), at)
        released = [release for release, offset in _RELEASES[app].items() if today + offset <= at]
        chat.labels, chat.caller = {"app": app, "release": released[-1], **labels}, _CALLERS[app]
        chat.status, chat.shows_the_time = shop.STATUSES[len(released) - 1], released[-1] == _WITH_A_CLOCK
        return chat

    for day in (today - timedelta(days=back) for back in range(_DAYS, -1, -1)):
        for item in range(6):
            scenarios.grading(chat := begin("grader", day + timedelta(hours=2, seconds=45 * item)))
            yield chat
        for hour in _BUSY_HOURS if day.weekday() < 5 else _WEEKEND_HOURS:
            for minute in range(4, 4 + 2 * chance.choice((2, 2, 3)), 2):
                [customer] = chance.choices(list(_CUSTOMERS), list(_CUSTOMERS.values()))
                [scenario] = chance.choices(list(_SUPPORT), list(_SUPPORT.values()))
                scenario(chat := begin("support", day + timedelta(hours=hour, minutes=minute), customer=customer))
                yield chat
        for hour in (6, 16):
            scenarios.restocking(chat := begin("purchasing", day + timedelta(hours=hour, minutes=chance.randrange(60))))
            yield chat
