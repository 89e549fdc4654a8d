"""What a regression has cost, and what it would in a month."""

from decimal import Decimal

from inspector.engine.causes.expired import Expired
from inspector.engine.regressions.ending import Episode
from inspector.engine.regressions.history import total
from inspector.engine.regressions.joining import missed_in
from inspector.engine.reports.monthly import HOUR, hour_of
from inspector.engine.reports.sums import NANO

_DAY = 24 * HOUR


def avoidable_in(group: list[Episode]) -> Decimal | None:
    """What its misses cost, less the share that the application's past would have had anyway."""
    if not any(tally.priced for tally in missed_in(group)):
        return None
    leader, *others = group
    apart = (one for one in others if one.history.findings != leader.history.findings)
    return Decimal(round(sum(map(_added_nano, (leader, *apart))))) / NANO


def monthly(amount: Decimal, episode: Episode, started: float, until: float) -> Decimal:
    """A few hours say little about a day, so they count for as long as so many calls usually take."""
    lasted = until - started
    if lasted < _DAY:
        past, hours = range(episode.rise.past[0], episode.rise.first), range(episode.rise.first, hour_of(until) + 1)
        before, during = (sum(tally.billed for tally in episode.history.product.within(one)) for one in (past, hours))
        lasted = during / before * len(past) * HOUR
    return round(amount * Decimal(30 * _DAY / lasted), 9)


def _added_nano(episode: Episode) -> float:
    history = episode.history
    nano = sum(tally.avoidable_nano for tally in episode.missed)
    if history.fault.cause == Expired.name:
        nano -= sum(tally.hour_offset_nano for tally in history.product.within(episode.hours))
    usual, struck = (total(history.whole, hours).rate for hours in (episode.rise.past, episode.hours))
    return max(0, nano) * max(0, 1 - usual / struck)
