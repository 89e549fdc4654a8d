"""A log's regressions: one for each fault that began or grew, however many findings it shows as."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from itertools import islice, pairwise

from inspector.engine.analysis import Analysis
from inspector.engine.applications.names import Application, id_of
from inspector.engine.calls.call import APP_LABEL
from inspector.engine.causes.expired import Expired
from inspector.engine.misses.quoting import one_line
from inspector.engine.regressions.beginning import LEAST_PAST_HOURS
from inspector.engine.regressions.ending import Episode, episodes, last_broken_call
from inspector.engine.regressions.history import Product, total
from inspector.engine.regressions.labels import set_apart
from inspector.engine.regressions.logged import LoggedTraffic
from inspector.engine.regressions.regression import Regression
from inspector.engine.regressions.traffic import HOUR, Missed, Tally, Traffic
from inspector.engine.regressions.wording import in_words, summary
from inspector.engine.reports.monthly import hour_of
from inspector.engine.reports.selection import EVERYTHING, Selection
from inspector.engine.reports.sums import NANO

_DAY = 24 * HOUR
_TOGETHER_HOURS = 6
_MISSES_READ = 50  # For the place and the calling line.


def regressions(analysis: Analysis, selection: Selection = EVERYTHING) -> list[Regression]:
    starts = [verdict.started for verdict in analysis.verdicts if verdict.started is not None]
    if not starts or hour_of(starts[-1]) - hour_of(starts[0]) < LEAST_PAST_HOURS:
        return []
    return regressions_in(LoggedTraffic.of(analysis), selection)


def regressions_in(traffic: Traffic, selection: Selection = EVERYTHING) -> list[Regression]:
    """Those that go on, then the latest first. A selection picks among them, and changes no figure."""
    if not (tallies := sorted(traffic.tallies())):
        return []
    now = tallies[-1].hour
    latest = max(traffic.latest() or 0, now * HOUR)
    found = []
    for product in _products(traffic, tallies):
        if selection.application in ("", product.label, *map(id_of, product.applications)):
            for group in _by_fault([one for history in product.histories() for one in episodes(history, now)]):
                if _is_selected(group, selection) and _overlaps(one := _described(group, latest), selection):
                    found.append(one)
    return sorted(found, key=lambda one: (one.ended is not None, -one.started.timestamp(), one.finding))


def _products(traffic: Traffic, tallies: list[Tally]) -> Iterator[Product]:
    labels = traffic.app_labels()
    grouped: defaultdict[str | int, list[Tally]] = defaultdict(list)
    for tally in tallies:
        grouped[labels.get(tally.application) or tally.application].append(tally)
    for key, own in grouped.items():
        if own[-1].hour - own[0].hour >= LEAST_PAST_HOURS:
            yield Product(traffic, key if isinstance(key, str) else "", own)


def _by_fault(found: list[Episode]) -> list[list[Episode]]:
    """Episodes that come and go together are one fault. The dearest of each leads."""
    groups: list[list[Episode]] = []
    for episode in sorted(found, key=lambda one: -sum(tally.avoidable_nano for tally in _missed([one]))):
        if group := next((group for group in groups if _goes_with(episode, group[0])), None):
            group.append(episode)
        else:
            groups.append([episode])
    return groups


def _goes_with(episode: Episode, leader: Episode) -> bool:
    if episode.history is leader.history or episode.rise.first > leader.last + _TOGETHER_HOURS:
        return False
    if leader.over is not None and episode.last > max(leader.over, leader.last + _TOGETHER_HOURS):
        return False
    if episode.last < leader.rise.first - _TOGETHER_HOURS:
        return False
    if episode.history.findings == leader.history.findings:
        return True
    # The rarer one may be slow to show.
    earlier, later = sorted((episode, leader), key=lambda one: one.rise.first)
    struck = sorted({tally.hour for tally in _missed([later])})
    slack = max([_TOGETHER_HOURS, *(after - before for before, after in pairwise(struck))])
    if later.rise.first - earlier.rise.first <= _TOGETHER_HOURS:
        return True
    own, others = (set_apart(one.history, one.rise, one.last).new for one in (later, earlier))
    return own == others if own else later.rise.first - earlier.rise.first <= slack


def _missed(group: Sequence[Episode], tallies: Sequence[Tally] | None = None) -> list[Tally]:
    return [
        tally
        for tally in (group[0].history.product.tallies if tallies is None else tallies)
        if any(tally.finding in one.history.findings and tally.hour in one.hours for one in group)
    ]


def _described(group: list[Episode], latest: float) -> Regression:
    leader = group[0]
    history, product = leader.history, leader.history.product
    by_finding: Counter[tuple[str, int]] = Counter()
    for tally in _missed([leader]):
        by_finding[tally.finding, tally.application] += tally.billed
    [((finding, application), _)] = by_finding.most_common(1)
    first = list(islice(_misses(leader), _MISSES_READ))
    started, ended = min(map(_first_miss, group)), None if leader.over is None else last_broken_call(leader)
    callers = Counter(filter(None, product.traffic.callers([miss.call for miss in first])))
    apart = set_apart(history, leader.rise, leader.last)
    avoidable = _avoidable(group)
    grew = total(history.whole, leader.rise.past).rate > 0.1 * total(history.whole, leader.hours).rate
    regression = Regression(
        finding=finding,
        application=application,
        application_name=Application(application, one_line(product.label), "").public_name,
        cause=history.fault.cause,
        path=_path(product.traffic, first, finding),
        started=datetime.fromtimestamp(started, UTC),
        ended=None if ended is None else datetime.fromtimestamp(ended, UTC),
        labels=dict([(APP_LABEL, product.label)] * bool(product.label) + apart.new + apart.only),
        caller=min(callers, key=lambda caller: (-callers[caller], caller), default=""),
        calls=sum(tally.billed for tally in _missed(group)),
        avoidable=avoidable,
        monthly=avoidable and avoidable * Decimal(30 * _DAY / _lasted(leader, started, ended or latest)),
        summary="",
        fault=in_words(history.fault) + " more often" * grew,
    )
    return replace(regression, summary=summary(regression))


def _misses(episode: Episode) -> Iterator[Missed]:
    history = episode.history
    hours = (hour for hour in episode.hours if hour in history.whole and history.whole[hour].misses)
    return (miss for hour in islice(hours, _MISSES_READ) for miss in history.misses(hour))


def _first_miss(episode: Episode) -> float:
    """Where calls of its first hour have been deleted, the start of that hour."""
    hour, history = episode.rise.first, episode.history
    misses = history.misses(hour)
    return misses[0].started if len(misses) >= history.whole[hour].misses else hour * HOUR


def _path(traffic: Traffic, first: list[Missed], finding: str) -> str | None:
    if first and (verdict := traffic.verdict(first[0].call)):
        return verdict.place
    return finding.partition("/")[0].partition(":")[2] or None


def _avoidable(group: list[Episode]) -> Decimal | None:
    """What its misses cost, less the share that the application's past would have had anyway."""
    if not any(tally.priced for tally in _missed(group)):
        return None
    nano = 0.0
    for episode in group:
        history = episode.history
        if episode is not group[0] and history.findings == group[0].history.findings:
            continue
        own = sum(tally.avoidable_nano for tally in _missed([episode]))
        if history.fault.cause == Expired.name:
            own -= sum(tally.hour_offset_nano for tally in history.product.tallies if tally.hour in episode.hours)
        usual, struck = (total(history.whole, hours).rate for hours in (episode.rise.past, episode.hours))
        nano += max(0, own) * max(0, 1 - usual / struck)
    return Decimal(round(nano)) / NANO


def _lasted(episode: Episode, started: float, until: float) -> float:
    """In seconds. A few hours say little about a day, so they count for as long as their calls usually take."""
    if until - started >= _DAY:
        return until - started
    since, first = episode.rise.past[0], episode.rise.first
    tallies = episode.history.product.tallies
    before = sum(tally.billed for tally in tallies if since <= tally.hour < first)
    during = sum(tally.billed for tally in tallies if first <= tally.hour <= hour_of(until))
    return during / before * (first - since) * HOUR


def _overlaps(regression: Regression, selection: Selection) -> bool:
    too_late = selection.until and regression.started >= selection.until
    return not (too_late or (selection.since and regression.ended and regression.ended < selection.since))


def _is_selected(group: list[Episode], selection: Selection) -> bool:
    """Some of its misses have the model, and some have each of the labels."""

    def struck(tallies: Sequence[Tally] | None) -> bool:
        return any(selection.model in ("", tally.model) for tally in _missed(group, tallies))

    labelled = group[0].history.product.tallies_with
    wanted = selection.values_by_label.items()
    return struck(None) and all(any(struck(labelled((name, one))) for one in values) for name, values in wanted)
