"""A log's regressions: one for each fault that began or grew, however many findings it shows as."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

from inspector.engine.analysis import Analysis
from inspector.engine.applications.names import Application, id_of
from inspector.engine.calls.call import APP_LABEL
from inspector.engine.misses.quoting import one_line
from inspector.engine.regressions.beginning import LEAST_PAST_HOURS
from inspector.engine.regressions.ending import Episode, episodes, last_broken_call
from inspector.engine.regressions.history import Product, faults_of, total
from inspector.engine.regressions.joining import by_fault, missed_in
from inspector.engine.regressions.labels import set_apart
from inspector.engine.regressions.logged import LoggedTraffic
from inspector.engine.regressions.price import avoidable_in, monthly
from inspector.engine.regressions.regression import Regression
from inspector.engine.regressions.traffic import Missed, Tally, Traffic
from inspector.engine.regressions.wording import in_words, summary
from inspector.engine.reports.finding_keys import cause_and_place
from inspector.engine.reports.monthly import HOUR, hour_of
from inspector.engine.reports.selection import EVERYTHING, Selection

_MISSES_READ = 25  # For the place and the calling line.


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
            for group in by_fault([one for history in product.histories() for one in episodes(history, now)]):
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


def _described(group: list[Episode], latest: float) -> Regression:
    leader = group[0]
    history, product = leader.history, leader.history.product
    by_finding: Counter[tuple[str, int]] = Counter()
    for tally in leader.missed:
        by_finding[tally.finding, tally.application] += tally.avoidable_nano or tally.billed
    [((finding, application), _)] = by_finding.most_common(1)
    fault = history.fault if history.fault.of_pauses else faults_of(finding)[0]
    first = list(islice(_misses(leader), _MISSES_READ))
    started, ended = min(map(_first_miss, group)), None if leader.over is None else last_broken_call(leader)
    callers = Counter(filter(None, product.traffic.callers([miss.call for miss in first])))
    apart = set_apart(history, leader.rise, leader.last)
    avoidable = avoidable_in(group)
    grew = total(history.whole, leader.rise.past).rate > 0.1 * total(history.whole, leader.hours).rate
    regression = Regression(
        finding=finding,
        application=application,
        application_name=Application(application, one_line(product.label), "").public_name,
        cause=fault.cause,
        path=_path(product.traffic, first, finding),
        started=datetime.fromtimestamp(started, UTC),
        ended=None if ended is None else datetime.fromtimestamp(ended, UTC),
        labels=dict([(APP_LABEL, product.label)] * bool(product.label) + apart.new + apart.only),
        caller=min(callers, key=lambda caller: (-callers[caller], caller), default=""),
        calls=sum(tally.billed for tally in missed_in(group)),
        avoidable=avoidable,
        monthly=avoidable and monthly(avoidable, leader, started, ended or latest),
        summary="",
        fault=in_words(fault) + " more often" * grew,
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
    return cause_and_place(finding)[1] or None


def _overlaps(regression: Regression, selection: Selection) -> bool:
    too_late = selection.until and regression.started >= selection.until
    return not (too_late or (selection.since and regression.ended and regression.ended < selection.since))


def _is_selected(group: list[Episode], selection: Selection) -> bool:
    """It may reach into the dates, some of its misses have the model, and some have each of the labels."""

    def struck(tallies: Iterable[Tally]) -> bool:
        return any(selection.model in ("", tally.model) and one.holds(tally) for tally in tallies for one in group)

    if selection.since and (over := group[0].over) is not None and over < hour_of(selection.since.timestamp()):
        return False
    labelled, wanted = group[0].history.product.tallies_with, selection.values_by_label.items()
    has_labels = all(any(struck(labelled((name, one))) for one in values) for name, values in wanted)
    return has_labels and struck(missed_in(group))
