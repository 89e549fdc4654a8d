"""When a regression was over. Silence is no proof: calls must have had the chance to miss, and not have."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from math import log, sqrt
from typing import NamedTuple

from inspector.engine.cache.lookup import LIFETIME
from inspector.engine.calls.call import RELEASE_LABEL
from inspector.engine.causes.expired import Expired
from inspector.engine.causes.history_lost import HistoryLost
from inspector.engine.causes.prefix_lost import PrefixLost
from inspector.engine.causes.unread_write import UnreadWrite
from inspector.engine.regressions.beginning import EVIDENCE, WEEK, Rise, RiseSearch
from inspector.engine.regressions.history import Count, History, Series, dispersion, total
from inspector.engine.regressions.labels import SetApart, set_apart
from inspector.engine.regressions.traffic import Tally
from inspector.engine.reports.monthly import HOUR
from inspector.engine.verdict import Verdict

_LEAST_QUIET_HOURS = 2
_DAILY = 26  # Hours. What has come back within these may be a daily job, so it must stay away for as long.
_MOST_CALLS, _MANY_RUNS = 0.5, 15
_GUESSED = (PrefixLost.name, HistoryLost.name, UnreadWrite.name)
_RECENT_RUNS = 10
_SUREST = 0.8  # No rate is trusted to be higher.
_CALLS_READ = 300


class Episode(NamedTuple):
    history: History
    rise: Rise
    last: int  # Its last hour with misses.
    over: int | None  # The hour that proved it over.

    @property
    def hours(self) -> range:
        return range(self.rise.first, self.last + 1)

    @property
    def missed(self) -> list[Tally]:
        return [tally for tally in self.history.product.within(self.hours) if self.holds(tally)]

    def holds(self, tally: Tally) -> bool:
        return tally.finding in self.history.findings and self.rise.first <= tally.hour <= self.last


def episodes(history: History, now: int) -> Iterator[Episode]:
    """In order. The hours of one are no part of the past that the next is held against."""
    hours, earlier = list(history.whole), None
    while hours and (rise := RiseSearch(history, hours, now).first_after(earlier.last if earlier else hours[0])):
        came_back = earlier is not None and rise.first - earlier.last <= _DAILY
        yield (earlier := _followed(history, rise, now, _DAILY if came_back else _LEAST_QUIET_HOURS))
        if earlier.over is None:
            return
        del hours[bisect_left(hours, rise.first) : bisect_right(hours, earlier.last)]


def _followed(history: History, rise: Rise, now: int, least_quiet: int) -> Episode:
    """Only whole hours can end it, so that no call of the same hour takes the end back."""
    whole, usual = history.whole, total(history.whole, rise.past).rate
    last, quiet, so_far = rise.raised, Count(), total(whole, range(rise.first, rise.raised + 1))
    apart: SetApart | None = None
    for hour in range(rise.raised + 1, now + 1):
        count = whole.get(hour, Count())
        quiet = Count(quiet.misses + count.misses, quiet.chances + count.chances)
        if count.misses and quiet.rate > sqrt(usual * so_far.rate):
            so_far = Count(so_far.misses + quiet.misses, so_far.chances + quiet.chances)
            last, quiet, apart = hour, Count(), None
        elif hour - last >= WEEK and hour < now:
            return Episode(history, rise, last, hour)  # Its application, or the customer, has gone.
        elif count.chances and hour < now and hour - last >= least_quiet and _is_mended(whole, rise, last, hour):
            apart = apart or set_apart(history, rise, last)
            if not (apart.new or apart.only) and _is_vague(history, rise, so_far) and hour - last < _DAILY:
                continue
            # If only one customer was struck, the others' health proves nothing.
            if all(_is_mended(history.with_label(label), rise, last, hour) for label in apart.suspects):
                return Episode(history, rise, last, hour)
    return Episode(history, rise, last, None)


def _is_vague(history: History, rise: Rise, so_far: Count) -> bool:
    """Misses that are few, sparse or guessed may come from whoever is away today."""
    return so_far.misses < _MANY_RUNS * rise.run or so_far.rate < _MOST_CALLS or history.fault.cause in _GUESSED


def _is_mended(series: Series, rise: Rise, last: int, hour: int) -> bool:
    """Whether so many calls would hardly have been spared, at its whole rate or at that of its latest misses."""
    hours = range(max(rise.first, last - WEEK), last + 1)
    recent = Count()
    for one in filter(None, map(series.get, reversed(hours))):
        if recent.misses < _RECENT_RUNS * rise.run:
            recent = Count(recent.misses + one.misses, recent.chances + one.chances)
    rate, quiet = min(total(series, hours).rate, recent.rate, _SUREST), total(series, range(last + 1, hour + 1))
    evidence = -log(1 - rate) * quiet.chances
    if quiet.misses:
        spared = quiet.chances - quiet.misses
        if quiet.rate >= rate:
            return False
        evidence = quiet.misses * log(quiet.rate / rate) + spared * log((1 - quiet.rate) / (1 - rate))
    return evidence >= EVIDENCE * rise.run and evidence >= EVIDENCE * dispersion(series, hours)


def last_broken_call(episode: Episode) -> float:
    """A broken call need not miss: after a long gap there is nothing to lose. So the end may follow the last miss."""
    assert episode.over is not None
    history, product = episode.history, episode.history.product
    if not (misses := history.misses(episode.last)):
        return (episode.last + 1) * HOUR - 1
    since, until = misses[-1].started, (episode.over + 1) * HOUR
    calls = product.traffic.calls(product.applications, since, until, _CALLS_READ)
    place = next((place for place, (verdict, _) in enumerate(calls) if verdict.call == misses[-1].call), None)
    if place is None:
        return since
    (miss, labels), later = calls[place], calls[place + 1 :]
    if release := labels.get(RELEASE_LABEL):
        # A release that was replaced before it proved healthy was broken to its end.
        own = [verdict for verdict, its in later if its.get(RELEASE_LABEL) == release]
        series = history.with_label((RELEASE_LABEL, release))
        if episode.over not in series and not _is_mended(series, episode.rise, episode.last, episode.over):
            return own[-1].started or since if own else since
    return _before_health(miss, labels, later).started or since


def _before_health(
    miss: Verdict, labels: Mapping[str, str], later: Sequence[tuple[Verdict, Mapping[str, str]]]
) -> Verdict:
    """The last call that looks like the miss, before the first conversation that proves health."""
    proof = next((verdict for verdict, _ in later if _proves_health(verdict, miss)), None)
    change, found = miss.blamed_change, miss
    for verdict, its in later:
        if proof and (verdict.call == proof.call or verdict.conversation == proof.conversation):
            break
        shows_it = not change or any((one.cause, one.how) == (change.cause, change.how) for one in verdict.changes)
        if shows_it and its.get(RELEASE_LABEL) == labels.get(RELEASE_LABEL):
            found = verdict
    return found


def _proves_health(verdict: Verdict, miss: Verdict) -> bool:
    if verdict.cause or not verdict.billed.read:
        return False
    if miss.cause == Expired.name:
        return (verdict.idle or 0) > LIFETIME["5m"]
    return verdict.follows or not miss.follows
